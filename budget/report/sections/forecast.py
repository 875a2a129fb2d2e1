"""The parts of a report that look ahead: advice, the boards that fit, and what a library costs."""

from collections.abc import Iterator

from budget.records.forecast import Advice
from budget.records.report import Report
from budget.report.blocks import Block, Facts, Lines, Table, Toned
from budget.units import format_bytes

_MOST_COSTS = 12


def advice_blocks(report: Report) -> Iterator[Block]:
    """Yield the advice, a line for each with what it saves."""
    if report.advice:
        lines = [f"{_saving(advice)}{advice.finding} {advice.change}" for advice in report.advice]
        yield Lines(lines, "Advice", title="Advice")


def fit_blocks(report: Report) -> Iterator[Block]:
    """Yield a table of the boards that fit or may fit, and a line on each that does not."""
    fits = report.fits or ()
    rows = [
        (
            *(row.board, row.core, "unknown" if row.flash is None else row.flash, row.flash_headroom),
            *(row.sram, row.sram_headroom),
            Toned("fits", "good") if row.fits else Toned(f"NOT CHECKED ({row.note})", "warning"),
        )
        for row in fits
        if row.fits is not False
    ]
    if rows:
        headers = ("Board", "Core", "Flash", "Headroom", "SRAM", "Headroom", "Result")
        yield Table(headers, "llrrrrl", rows, "Boards")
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


def _saving(advice: Advice) -> str:
    sizes = [(advice.flash or 0, "Flash"), (advice.sram, "SRAM")]
    saved = " and ".join(f"{format_bytes(size)} of {memory}" for size, memory in sizes if size > 0)
    costs = "".join(f", for {format_bytes(-size)} more {memory}" for size, memory in sizes if size < 0)
    return f"Save {'at least ' if advice.at_least else ''}{saved}{costs} ({advice.source}). " if saved else ""
