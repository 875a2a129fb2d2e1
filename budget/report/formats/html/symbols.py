"""The frame of the table of all symbols. The page's script fills it from the treemap's data."""

from collections.abc import Iterator

from budget.records.report import Report
from budget.report.formats.html.markup import Markup, tag
from budget.report.wording import MEMORY_NAMES

_SEARCH = Markup('<input type="search" placeholder="Symbol, file, component or part" aria-label="Search">')


def symbols(report: Report) -> Iterator[Markup]:
    """Yield the empty, hidden table of symbols, if the report has any."""
    if not any(report.symbols()):
        return
    columns = {"symbol": ("Symbol", "l")}
    for key, name in MEMORY_NAMES.items():
        columns[key] = name, "r"
        if report.change and report.change.symbols:
            columns[f"{key}Change"] = "Change", "r"
    columns |= {key: (key.title(), "l") for key in ("component", "part", "object")}
    head = (
        tag("th", tag("button", name, type="button"), data_key=key, class_=side)
        for key, (name, side) in columns.items()
    )
    status = tag("nav", tag("output"), " ", tag("button", "Show all", type="button", class_="all"))
    yield tag(
        "section",
        tag("div", tag("h2", "Symbols"), status, _SEARCH, class_="tools"),
        tag("table", tag("thead", tag("tr", *head)), tag("tbody", class_="group")),
        tag("button", "Show more", type="button", class_="more"),
        id="symbols",
        hidden="",
    )
