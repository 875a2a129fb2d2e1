"""What one row of a history opens to: why it failed, and what moved since the report before it."""

from collections.abc import Iterator

from budget.records.history import HistoryRow
from budget.records.report import Report
from budget.report.blocks import Block, Delta, Lines, Table
from budget.report.sections.change import model_blocks
from budget.report.sections.failure import broke, cure
from budget.report.wording import MEMORY_NAMES, unverified_text


def row_blocks(row: HistoryRow) -> Iterator[Block]:
    """Yield a report's failures and doubts, and then the change in each of its models and components."""
    failed = Report(failures=row.failures, causes=row.causes)
    yield from (block._replace(title="") for block in (*broke(failed), *cure(failed)))
    if row.doubts:
        yield Lines(list(map(unverified_text, row.doubts)), "UNVERIFIED", "warning")
    for model in row.models:
        yield from model_blocks(model)
    if row.components:
        moves = [
            (m.name, *(Delta(size) if size else None for size in (m.flash, m.sram))) for m in row.components
        ]
        yield Table(("Component", *MEMORY_NAMES.values()), "lrr", moves, f"Change since {row.against}")
