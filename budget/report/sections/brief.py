"""What a build prints of a report that has not failed."""

from collections.abc import Iterator

from budget.records.report import Report
from budget.report.blocks import Block, Lines
from budget.report.sections.change import change_summary, tensor_change
from budget.report.sections.measurement import run_in_words
from budget.report.wording import forecast_suffix, limit_title, quantity, tightest, unit_of
from budget.units import format_bytes


def brief_blocks(report: Report, file: str) -> Iterator[Block]:
    """Yield the few lines that sum up a link. `file` is where the whole report is stored, if it is."""
    total, build = report.need, report.build
    assert total
    sizes = f"{format_bytes(total.flash)} of Flash and {format_bytes(total.sram)} of SRAM"
    lines = [f"The firmware{f' for {build}' if build else ''} needs {sizes}{forecast_suffix(report)}."]
    lines += (
        f"{model.name}: the arena has {format_bytes(arena.linked or arena.size)}, and the model needs "
        f"{'at most ' if arena.at_most else ''}{format_bytes(arena.minimum)} ({arena.source})."
        for model in report.models or ()
        if (arena := model.arena)
    )
    for model in report.models or ():
        lines += run_in_words(model.name, model.startup) if model.startup else ()
    if (verdict := tightest(report.limits or ())) and verdict.headroom is not None:
        spare = quantity(verdict.headroom, unit_of(verdict))
        lines.append(f"The tightest limit is on {limit_title(verdict)}, with {spare} to spare.")
    if report.change:
        lines.append(change_summary(report.change))
        lines += (
            f"{m.name}: {': '.join(tensor_change(t))}." for m in report.change.models for t in m.tensors or ()
        )
    advice = " and advice" if report.advice else ""
    lines.append(
        f"For the full table{advice}, {f'run: budget report {file}' if file else 'leave out --brief'}"
    )
    yield Lines(lines)
    if report.forecast and report.notes:  # which say what was assumed, and how to get the real figures
        yield Lines(report.notes, "Note")
