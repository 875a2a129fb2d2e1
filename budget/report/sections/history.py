"""The change from each of several reports to the next, as blocks."""

from collections.abc import Iterator

from budget.records.report import Report
from budget.report.blocks import Block, Table


def blocks(report: Report) -> Iterator[Block]:
    if report.history:
        yield Table(("Report",), "l", [(row.label,) for row in report.history], "History")
