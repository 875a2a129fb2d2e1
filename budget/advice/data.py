"""Advice on the model arrays and the arenas."""

from collections.abc import Iterator, Sequence

from budget.footprint.result import LinkedArray
from budget.records.forecast import Advice
from budget.target import ALIGNMENT
from budget.units import KIB, format_bytes


def model_arrays(arrays: Sequence[LinkedArray], has_flash: bool) -> Iterator[Advice]:
    """Advise on each model array that is in RAM, or is not aligned.

    A firmware without Flash is loaded into RAM whole, so its model has nowhere else to be.
    """
    for array in arrays:
        generated = "or use the array that 'budget generate' writes"
        if array.memory == "sram" and has_flash:
            yield Advice(
                "model-in-ram",
                f"The model array '{array.symbol}' is in {array.region}.",
                f"Unless it is there for speed, declare it const, {generated}.",
                sram=array.size,
                action=f"declare '{array.symbol}' const",
            )
        if array.address % ALIGNMENT:
            yield Advice(
                "model-misaligned",
                f"The model array '{array.symbol}' is at {array.address:#010x}, which is not "
                f"{ALIGNMENT}-aligned as TFLM recommends.",
                f"Declare it alignas({ALIGNMENT}), {generated}.",
            )


def oversized_arena(what: str, size: int, need: int, change: str) -> Iterator[Advice]:
    """Advise making an arena smaller, if it has much more than it needs.

    `need` includes a margin. Rounding it up to the next handy figure is not worth a word.
    """
    if size - need >= max(KIB, need // 4):
        finding = f"{what} is {format_bytes(size)}, and {format_bytes(need)} would do, margin included."
        yield Advice(
            "oversized-arena",
            finding,
            change,
            sram=size - need,
            source="computed",
            action="give the arena only what it needs",
        )


def stored_arenas(arrays: Sequence[LinkedArray]) -> Iterator[Advice]:
    """Advise on each arena in SRAM whose initial bytes take Flash too."""
    for array in (a for a in arrays if a.is_stored and a.memory == "sram" and not a.pointer_only):
        yield Advice(
            "arena-in-image",
            f"The initial bytes of the arena '{array.symbol}' are stored in Flash, and TFLM needs none.",
            "Give it no initial value, and mark its section (NOLOAD) in the linker script.",
            flash=array.size,
            action=f"keep the arena '{array.symbol}' out of the Flash image",
        )
