"""The few lines that sum up a link, as a build prints them when it has not failed."""

from collections.abc import Iterator

from budget.records.forecast import large_saving
from budget.records.report import Report
from budget.report.blocks import Block, Lines
from budget.report.sections.change import change_summary, tensor_change
from budget.report.sections.forecast import saving
from budget.report.sections.measurement import run_in_words
from budget.report.wording import forecast_suffix, limit_title, quantity, tightest, unit_of
from budget.units import format_bytes


def brief_blocks(report: Report, file: str) -> Iterator[Block]:
    """Yield the few lines that sum up a link. `file` is where the whole report is stored, if it is."""
    lines = [*forecast_line(report), *need_line(report)]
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
    yield Lines([*lines, *saving_line(report), where_the_rest_is(report, file)])
    if report.forecast and report.notes:  # which say what was assumed, and how to get the real figures
        yield Lines(report.notes, "Note")


def forecast_line(report: Report) -> Iterator[str]:
    """Yield the line which says that a build has left TFLM out, if its code is forecast."""
    if forecast_suffix(report):
        yield "TFLM is not linked here, so the size of its code is a forecast."


def need_line(report: Report) -> Iterator[str]:
    """Yield the line on what the firmware needs, if there is a firmware."""
    if total := report.need:
        sizes = f"{format_bytes(total.flash)} of Flash and {format_bytes(total.sram)} of SRAM"
        build = f" for {report.build}" if report.build else ""
        yield f"The firmware{build} needs {sizes}{forecast_suffix(report)}."


def saving_line(report: Report) -> Iterator[str]:
    """Yield a line on the largest saving that is to be had, if it is large."""
    if report.need and (advice := large_saving(report.advice or (), report.need)):
        yield f"To save {saving(advice)}, {advice.action}."


def where_the_rest_is(report: Report, file: str) -> str:
    """Return the line that says how to see the whole report, which is stored in `file` if that is given."""
    what = f"table{' and advice' if report.advice else ''}" if report.total else "report"
    otherwise = "leave out --brief" if report.total else "run: budget arena"
    return f"For the full {what}, {f'run: budget report {file}' if file else otherwise}"
