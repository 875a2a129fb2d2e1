"""The symbols behind a broken limit: those that are largest, and those that grew."""

from collections.abc import Iterable

from msgspec.structs import replace

from budget.config.settings import TFLM, TFLM_COMPONENTS, TOTAL
from budget.firmware.state import Firmware
from budget.limits.judge import largest
from budget.limits.sums import is_of_op, is_sum
from budget.records.limits import Share, Verdict
from budget.records.link import PARTS, Contributor, Part
from budget.symbols import short_file, short_symbol

_BY_PARTS = (TOTAL, "kernels", "reserved")  # whose verdicts name components or parts, and no symbols


def with_culprits(verdict: Verdict, firmware: Firmware) -> Verdict:
    """Return the verdict with the largest symbols and those that grew, if a limit on a size is broken."""
    memory, name, comparison = verdict.memory, verdict.name, firmware.comparison
    is_summed = is_sum(name, firmware.config)
    if (
        verdict.ok is not False
        or not memory
        or verdict.kind in ("run", "region")
        or (is_summed and name in PARTS)
    ):
        return verdict

    def is_held(component: str, part: Part) -> bool:
        if not is_summed:
            return name in (TOTAL, component) and not part.fills
        if name == TFLM:
            return component in TFLM_COMPONENTS
        return component == "kernels" and is_of_op(part, name)

    held = [(row, part, item) for row, part, item in _symbols(firmware) if is_held(row, part)]
    has_symbols = not (is_summed or name in _BY_PARTS)
    if not (verdict.growth or has_symbols):
        sizes = (Share(_name(item.symbol, item.object), getattr(item, memory)) for _, _, item in held)
        verdict = replace(verdict, symbols=largest(sizes))
    if comparison and comparison.change and not (verdict.growth and has_symbols):
        parts = {(row, part.name) for row, part, _ in held}
        changed = (item for item in comparison.change.symbols if (item.component, item.part) in parts)
        growths = (
            Share(_name(item.symbol, item.object), max(0, getattr(item, memory).change)) for item in changed
        )
        verdict = replace(verdict, grown=largest(growths))
    return verdict


def _symbols(firmware: Firmware) -> Iterable[tuple[str, Part, Contributor]]:
    """Return the symbols of the link or the forecast, or else those of the report that is compared."""
    if firmware.whole:
        return firmware.whole.footprint.symbols()
    return firmware.comparison.new.symbols() if firmware.comparison else ()


def _name(symbol: str, file: str) -> str:
    """Return a symbol with its file, unless the file is only named after it."""
    name, where = short_symbol(symbol), short_file(file)
    return f"{name} in {where}" if file and not where.startswith(f"{name}.") else name
