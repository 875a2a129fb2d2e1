"""The parts of a report that look ahead: advice, the boards that fit, and what a library costs."""

from collections.abc import Iterator

from budget.records.forecast import Advice
from budget.records.report import Report
from budget.report.blocks import Block, Facts, Lines, Table, Toned
from budget.units import format_bytes, format_capacity

_MOST_COSTS = 12


def advice_blocks(report: Report) -> Iterator[Block]:
    """Yield the advice, a line for each with what it saves."""
    if report.advice:
        lines = [f"{_saving(advice)}{advice.finding} {advice.change}" for advice in report.advice]
        yield Lines(lines, "Advice", title="Advice")


def fit_blocks(report: Report) -> Iterator[Block]:
    """Yield a table of the boards that fit or may fit, why some differ, and a line on each that does not."""
    fits = report.fits or ()
    shown = [row for row in fits if row.fits is not False]
    rows = [
        (
            *(row.board, row.core, _size(row.flash_size), "unknown" if row.flash is None else row.flash),
            *(row.flash_headroom, _size(row.sram_size), row.sram, row.sram_headroom),
            Toned("fits", "good") if row.fits else Toned(f"NOT CHECKED ({row.note})", "warning"),
        )
        for row in shown
    ]
    if rows:
        headers = ("Board", "Core", "Flash", "Needed", "Headroom", "SRAM", "Needed", "Headroom", "Result")
        caption = "The board with the least SRAM stands first. A limit on the total lowers the headroom."
        yield Table(headers, "llrrrrrrl", rows, "Boards", caption)
    reasons = dict.fromkeys(row.differs for row in shown if row.differs)
    lines = [f"{', '.join(row.board for row in shown if row.differs == why)}: {why}" for why in reasons]
    if len({row.core for row in shown if row.flash is not None}) > 1:
        lines.insert(0, "TFLM's code has another size on each core.")
    if lines:
        yield Lines(lines, title="Why some boards differ")
    if misses := [f"{row.board}: {row.note}" for row in fits if row.fits is False]:
        yield Lines(misses, "Does not fit", "bad", "Boards that do not fit")


def cost_blocks(report: Report) -> Iterator[Block]:
    """Yield the build that a new forecast table describes, and its largest registrations."""
    if report.costs:
        count = len(report.costs) - 2
        yield Facts("Forecast table", [("build", str(report.forecast)), ("holds", f"{count} registrations")])
        rows = [(row.name, row.flash, row.sram) for row in report.costs[:_MOST_COSTS]]
        caption = "The largest, each on top of the runtime. Ops share code, so these do not add up."
        yield Table(("Registration", "Flash", "SRAM"), "lrr", rows, "Costs", caption)


def _size(size: int | None) -> str | None:
    return format_capacity(size) if size else None


def saving(advice: Advice) -> str:
    """Return what a piece of advice saves: "4,096 B of Flash, for 16 B more SRAM". Empty if not known."""
    sizes = [(advice.flash or 0, "Flash"), (advice.sram, "SRAM")]
    saved = " and ".join(f"{format_bytes(size)} of {memory}" for size, memory in sizes if size > 0)
    costs = "".join(f", for {format_bytes(-size)} more {memory}" for size, memory in sizes if size < 0)
    return f"{'at least ' if advice.at_least else ''}{saved}{costs}" if saved else ""


def _saving(advice: Advice) -> str:
    return f"Save {saved} ({advice.source}). " if (saved := saving(advice)) else ""
