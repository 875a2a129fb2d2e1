"""The report, and one renderer for each format."""

from collections.abc import Callable

from budget.errors import BudgetError, printable, suggest
from budget.report.data import Report
from budget.report.json_format import read_report, to_json
from budget.report.text_format import to_text

__all__ = ["FORMATS", "Report", "read_report", "render", "renderer"]

FORMATS: dict[str, Callable[[Report], str]] = {"text": to_text, "json": to_json}


def render(report: Report, format: str = "text") -> str:
    """The whole report, ending in a newline."""
    return renderer(format)(report)


def renderer(format: str) -> Callable[[Report], str]:
    if format not in FORMATS:
        raise BudgetError(f"unknown format '{printable(format)}'", fix=suggest(format, FORMATS))
    return FORMATS[format]
