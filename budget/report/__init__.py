"""Show a report in each format, and compare two.

`render` is the way in. `sections` turns a report into the tables and lines of `blocks`, with the phrases of
`wording`, and `formats` draws them. `faults` gathers the failures that have one cause. `changes` compares two
reports, and `first_release` makes the oldest comparable.
"""

from importlib import import_module

from budget.errors import BudgetError, printable, suggest
from budget.records.report import Report
from budget.report.formats.json import read_report

__all__ = ["Report", "read_report", "render"]

# Each has a module in `formats`, and the suffix of its files.
FORMATS = {
    "text": ".txt",
    "json": ".json",
    "markdown": ".md",
    "html": ".html",
    "junit": ".xml",
    "github": ".github.txt",
    "csv": ".csv",
}


def render(report: Report, format: str = "text", *, colour: bool = False, brief: str | None = None) -> str:
    """Return the report, ending in a newline. Only text has colour.

    With `brief`, the text on a link or on a failure is at most a screen, and names that file for the rest.
    """
    check_format(format)
    module = "html.page" if format == "html" else format
    renderer = getattr(import_module(f"{__name__}.formats.{module}"), f"to_{format}")
    text: str = renderer(report, colour, brief) if format == "text" else renderer(report)
    return text


def check_format(format: str) -> None:
    """Raise BudgetError if there is no format of this name."""
    if format not in FORMATS:
        raise BudgetError(f"unknown format '{printable(format)}'", fix=suggest(format, FORMATS))
