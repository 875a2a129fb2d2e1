"""What looks ahead: the build that a forecast assumes, advice, the boards that fit, and what ops cost."""

from collections.abc import Iterable

from msgspec import Struct

from budget.records.link import Total
from budget.target import kernel_title

RUNTIME, EVERY_OP = "(runtime)", "(every op)"
_LARGE_SHARE, _LARGE_BYTES = 0.1, 2048


class Build(Struct, frozen=True):
    """The TFLM build that a forecast table describes. Stored tables have these keys too."""

    core: str
    kernels: str
    logging: bool  # whether it keeps its error strings
    optimize: str  # "size" if its kernels were compiled for size, else "default"
    compiler: str
    tflm: str  # the version, which only the user can tell; else the start of the library's SHA-256
    c_library: str = ""  # empty if the table leaves it out
    short_enums: bool = True

    def __str__(self) -> str:
        facts = (
            f"TFLM {self.tflm} for {self.core}",
            f"{kernel_title(self.kernels)} kernels",
            f"logging {'on' if self.logging else 'off'}",
            "optimised for size" if self.optimize == "size" else "default optimisation",
            self.compiler,
            self.c_library or "no C library",
        )
        return ", ".join(filter(None, facts))


class Advice(Struct, frozen=True):
    """A change that would make the firmware smaller, and what it saves."""

    kind: str  # for scripts: "unused-kernels"
    finding: str
    change: str
    flash: int | None = 0  # the bytes saved; None if neither the map nor a table shows them
    sram: int = 0
    source: str = "map"  # of those figures: "map", "forecast" or "computed"
    at_least: bool = False  # the figures leave out whatever could not be determined
    action: str = ""  # the change in a few words that stand alone: "set 'shrink: true' under kws"


def large_saving(advice: Iterable[Advice], need: Total) -> Advice | None:
    """Return the advice that saves the largest share of a memory, if that is worth a line after a pass."""

    def share(item: Advice) -> float:
        pairs = (item.flash or 0, need.flash), (item.sram, need.sram)
        return max((saved / whole for saved, whole in pairs if whole and saved >= _LARGE_BYTES), default=0)

    large = (item for item in advice if item.action and share(item) >= _LARGE_SHARE)
    return max(large, key=share, default=None)


class FitRow(Struct, frozen=True):
    """TFLM, the models and their arenas on one board. A figure is None where it is not known."""

    board: str
    core: str | None
    fits: bool | None
    flash: int | None = None
    sram: int | None = None
    flash_headroom: int | None = None  # to the end of the memory, or to the limit on the total if lower
    sram_headroom: int | None = None
    note: str = ""  # why it does not fit, or what is not known
    flash_size: int | None = None  # of the board, as is `sram_size`
    sram_size: int | None = None
    differs: str = ""  # why it needs another amount than the other boards do, as a sentence


class CostRow(Struct, frozen=True):
    """What one registration adds to the runtime, in bytes. These do not add up: ops share code."""

    name: str
    flash: int
    sram: int
