"""A history as pictures: each figure against the reports, with its limit."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from budget.errors import printable
from budget.records.history import HistoryRow, Reading
from budget.records.measurement import RUN_UNITS
from budget.records.report import Report
from budget.report.blocks import cell_text, cell_tone
from budget.report.formats.html.bars import change_tag
from budget.report.formats.html.markup import Markup, tag, tip
from budget.report.sections import history
from budget.report.sections.whole import limit_cell
from budget.report.wording import quantity

_TICKS = 4
_MOST_DOTS = 60  # beyond that, only the newest and those over their limit have one
_FARTHEST_LIMIT = 10  # times the figure's own range. One that is farther would flatten the line
_UNITS = {**dict.fromkeys(history.FIGURES, "B"), **RUN_UNITS}  # of each figure that a row may have

_Points = Sequence[tuple[int, Reading]]


class _Scale(NamedTuple):
    """Turns reports and sizes into places in a picture.

    Places are percentages, so that a picture fits any width and its text keeps its size.
    """

    reports: int
    low: int
    high: int

    def x(self, place: float) -> float:
        """Return how far across the picture a report lies, by its place in the history."""
        return round(100 * (place + 0.5) / self.reports, 3)

    def y(self, size: int) -> float:
        """Return how far down the picture a size lies."""
        return round(100 * (self.high - size) / (self.high - self.low), 2)


def trends(report: Report) -> Iterator[Markup]:
    """Yield a section for each series of a history, with a chart for each of its figures."""
    for name, rows in history.series(report).items():
        if charts := [chart for key in _UNITS for chart in _chart(key, rows)]:
            title = tag("h2", f"Trend{name} ", tag("small", "in the order given"))
            kinds = {"level": "limit", "good": "passed", "warning": "unverified", "bad": "failed"}
            legend = (tag("span", word, class_=f"key {kind}") for kind, word in kinds.items())
            tools = tag("div", title, tag("nav"), tag("span", *legend, class_="keys"), class_="tools")
            cells = (
                tag("div", class_=f"stop {cell_tone(history.result(r))}", data_tip=_about(r)) for r in rows
            )
            results = tag("div", *cells, class_="results group")
            yield tag("section", tools, tag("div", results, *charts, class_="charts"), class_="trend")


def _chart(key: str, rows: Sequence[HistoryRow]) -> Iterator[Markup]:
    points: _Points = [(place, getattr(row, key)) for place, row in enumerate(rows) if getattr(row, key)]
    if not points:
        return
    ticks, unit = _ticks(points), _UNITS[key]
    scale, last = _Scale(len(rows), ticks[0], ticks[-1]), points[-1][1]
    labels = {scale.y(tick): tag("span", cell_text(limit_cell(tick, unit))) for tick in ticks}
    grid = (tag("div", label, class_="tick", style=f"top:{y}%") for y, label in labels.items())
    corners = Markup(" ".join(f"{scale.x(n)},{scale.y(it.bytes)}" for n, it in points))  # text would be cut
    line = tag("polyline", points=corners)
    lines = tag("svg", *_limits(points, scale), line, viewBox="0 0 100 100", preserveAspectRatio="none")
    columns = (_column(row, key, place, scale) for place, row in enumerate(rows))
    ends = (tag("span", printable(row.label, 40)) for row in (rows[0], *rows[1:][-1:]))
    changes = [each.change for _, each in points if each.change is not None]
    caption = tag(
        "figcaption",
        tag("b", f"{history.FIGURES.get(key, key.capitalize())} {quantity(last.bytes, unit)}"),
        *([change_tag(sum(changes), unit, " in all")] if changes else []),
        tag("span", _against_limit(last, unit), class_="quiet"),
    )
    plot = tag("div", *grid, lines, *columns, class_="plot group")
    yield tag("figure", caption, plot, tag("div", *ends, class_="ends"), data_figure=key)


def _ticks(points: _Points) -> range:
    """Return round figures that take in the line, and its limits if they are near."""
    sizes = [each.bytes for _, each in points]
    reach = _FARTHEST_LIMIT * (max(sizes) - min(sizes)) or math.inf
    sizes += [each.limit for _, each in points if each.limit is not None and each.limit - each.bytes <= reach]
    low, high = min(sizes), max(sizes)
    least = max(1, ((high - low) or abs(high) // 10) // _TICKS)
    step = next(size for n in (1, 2, 5, 10) if (size := n * 10 ** (len(str(least)) - 1)) >= least)
    return range(max(0, low - 1) // step * step, (max(0, high) // step + 1) * step + 1, step)


def _limits(points: _Points, scale: _Scale) -> Iterator[Markup]:
    """Yield the limit that each report had, as steps."""
    path, previous = [], None
    for place, each in points:
        limit = each.limit if each.limit is not None and scale.low <= each.limit <= scale.high else None
        if limit is not None:
            start = f"M{scale.x(place - 0.5)}," if previous is None else "V"
            path.append(f"{start}{scale.y(limit)}H{scale.x(place + 0.5)}")
        previous = limit
    if path:
        yield tag("path", d=Markup("".join(path)))


def _column(row: HistoryRow, key: str, place: int, scale: _Scale) -> Markup:
    """Return what is pointed at for one report. Its dot is red only if this figure broke its limit."""
    reading: Reading | None = getattr(row, key)
    dots, is_over = [], bool(reading and (reading.headroom or 0) < 0)
    if reading and (scale.reports <= _MOST_DOTS or place == scale.reports - 1 or is_over):
        dots.append(tag("i", class_="bad" if is_over else "plain", style=f"top:{scale.y(reading.bytes)}%"))
    about = _about(row, _against_limit(reading, _UNITS[key]) if reading else "")
    return tag("div", *dots, class_="column stop", data_tip=about)


def _about(row: HistoryRow, limit: str = "") -> Markup:
    return tip(
        f"{row.label}: {cell_text(history.result(row))}",
        ", ".join(history.figures(row)),
        limit,
        *history.movers(row),
        *(printable(failure, 200) for failure in row.failures[:1]),
    )


def _against_limit(reading: Reading, unit: str) -> str:
    if reading.limit is None:
        return ""
    room = reading.headroom
    left = (
        "" if room is None else f", {cell_text(limit_cell(abs(room), unit))} {'over' if room < 0 else 'free'}"
    )
    return f"limit {quantity(reading.limit, unit)}{left}"
