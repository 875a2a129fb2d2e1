"""What one row of a history opens to: why it failed, and what moved since the report before it."""

from collections.abc import Iterator

from msgspec.structs import replace

from budget.records.history import HistoryRow
from budget.report.blocks import Block, Delta, Lines, Table
from budget.report.sections.change import model_blocks
from budget.report.wording import MEMORY_NAMES, failure_text, unverified_text


def row_blocks(row: HistoryRow) -> Iterator[Block]:
    """Yield a report's failures and doubts, and then the change in each of its models and components."""
    if row.failures:
        # What grew follows below, by model and by component.
        brief = [failure_text(replace(cause, symbols=(), grown=())) for cause in row.causes]
        yield Lines(brief or row.failures, "FAILED", "bad")
    if row.doubts:
        yield Lines(list(map(unverified_text, row.doubts)), "UNVERIFIED", "warning")
    for model in row.models:
        yield from model_blocks(model)
    if row.components:
        moves = [
            (m.name, *(Delta(size) if size else None for size in (m.flash, m.sram))) for m in row.components
        ]
        yield Table(("Component", *MEMORY_NAMES.values()), "lrr", moves, f"Change since {row.against}")
