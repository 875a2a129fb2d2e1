"""The part of a report that says what shrinking saved."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from budget.records.models import StepRow
from budget.records.report import Report
from budget.report.blocks import Block, Cell, Delta, Lines, Nested, Table
from budget.units import format_bytes


def blocks(report: Report) -> Iterator[Block]:
    """Yield a table of what each step saved, and a line on how near the head is to its lower bound."""
    if not report.shrink or not report.shrink.steps:
        return
    steps, bound = report.shrink.steps, report.shrink.lower_bound
    first, last = steps[0], steps[-1]
    rows: list[Sequence[Cell]] = [
        ("before", *_figures(first)),
        *((Nested(step.name), *_changes(before, step)) for before, step in pairwise(steps)),
        ("after", *_figures(last)),
        ("saved", *(_saved(*pair) for pair in zip(_figures(first), _figures(last), strict=True))),
    ]
    yield Table(("Step", "Model", "Head", "Minimum arena"), "lrrr", rows, "Shrinking")
    if bound is not None and last.head is not None:
        how = "at" if report.shrink.reached else f"{format_bytes(last.head - bound)} above"
        yield Lines([f"The head is {how} its lower bound, {format_bytes(bound)}."])


def _figures(step: StepRow) -> tuple[int | None, ...]:
    return step.bytes, step.head, step.minimum


def _changes(before: StepRow, after: StepRow) -> Iterator[Cell]:
    for old, new in zip(_figures(before), _figures(after), strict=True):
        yield None if old is None or new is None else Delta(new - old)


def _saved(old: int | None, new: int | None) -> Cell:
    return "unknown" if old is None or new is None else f"{(old - new) / (old or 1):.1%}"
