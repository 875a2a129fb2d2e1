"""The totals, a bar for each limit, and a bar for each component that changed."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from budget.records.change import Figure
from budget.records.limits import Verdict
from budget.records.report import BuildRow, Report
from budget.report.blocks import Delta, cell_text
from budget.report.formats.html.blocks import cell_class
from budget.report.formats.html.markup import Markup, tag, tip
from budget.report.sections.change import change_summary, signed
from budget.report.sections.regions import region_twins
from budget.report.sections.whole import limit_cell
from budget.report.wording import MEMORY_NAMES, forecast_suffix, limit_title
from budget.units import format_bytes

_NEARLY_FULL = 0.9


def totals(report: Report) -> Iterator[Markup]:
    """Yield the header's figure for each memory, with its change if there is a baseline."""
    change = report.change.need if report.change else None
    for key, name in MEMORY_NAMES.items():
        figure: Figure | None = getattr(change, key) if change else None
        if report.total:
            size = getattr(report.need, key)
        elif figure:
            size = figure.new
        else:
            continue
        delta = [change_tag(figure.change)] if figure else []
        yield tag(
            "div",
            tag("small", name + forecast_suffix(report)),
            tag("strong", format_bytes(size)),
            *delta,
            class_="total",
        )


def change_tag(change: int, unit: str = "B", suffix: str = "") -> Markup:
    """Return a change with its sign and its unit, coloured by whether it is growth."""
    return tag("span", signed(change, unit) + suffix, class_=cell_class(Delta(change)))


def colours() -> Markup:
    """Return the line that says what red and amber mean. The styles show each only on a page that has it."""
    amber = (
        "Amber has not failed, but needs a look: it is unverified, past a warning level, "
        f"or over {_NEARLY_FULL:.0%} full."
    )
    keys = tag("span", "Red has failed.", class_="key red"), tag("span", amber, class_="key amber")
    return tag("p", *keys, class_="keys colours")


def limits(report: Report) -> Iterator[Markup]:
    """Yield the section with a bar for each limit.

    A region counts as a limit too, unless it has one of its own.
    """
    twins = {region.name: region_twins(region) for region in report.regions or ()}
    rows = list(_limits(report, "", twins))
    rows += (row for build in report.builds or () for row in _limits(build, f"{build.name}: ", {}))
    limited = {v.name for v in report.limits or () if v.kind == "region" and not v.growth}
    rows += (
        _bar(f"region {r.name}", Verdict(r.name, r.memory, r.length, r.need, None, note=twins[r.name]))
        for r in report.regions or ()
        if r.length and r.used and r.name not in limited
    )
    if rows:
        bars = tag("div", *rows, class_="bars group")
        yield tag("section", tag("h2", "Limits and regions"), bars, id="limits")


def _limits(build: Report | BuildRow, prefix: str, twins: Mapping[str, str]) -> Iterator[Markup]:
    """Yield a bar for each limit of one build. `twins` has the words on regions that share a memory.

    A warning level that is passed is a mark on its limit's bar, or else has a bar of its own.
    """
    levels = {limit_title(level): level for level in build.warnings or ()}
    for verdict in build.limits or ():
        name = limit_title(verdict)
        if verdict.ok is None or verdict.used is None or verdict.limit is None:
            unknown = tag("span", "NOT CHECKED", class_="r warning"), tag("span")
            note = tag("span", verdict.note, class_="quiet reason")
            yield tag("div", tag("span", prefix + name), note, *unknown, class_="bar")
        else:
            level = levels.pop(name, None)
            notes = verdict.note, twins.get(verdict.name) if verdict.kind == "region" else None
            noted = replace(verdict, note="; ".join(filter(None, notes)))
            yield _bar(prefix + name, noted, level.limit if level else None)
    for name, level in levels.items():
        yield _bar(f"{prefix}{name} (warning level)", level, level.limit)


def _bar(name: str, verdict: Verdict, level: int | None = None) -> Markup:
    """Return the bar of a figure against its limit.

    A bar that is over is drawn to its own scale. A line marks the limit or the `level` that it passed.
    """

    def said(figure: int, *, is_change: bool = False) -> str:
        return cell_text(limit_cell(figure, verdict.unit, is_change=is_change))

    used, allowed = verdict.used or 0, verdict.limit or 0
    scale, mark = max(used, allowed, 1), allowed if level is None else level
    over, is_near = used > allowed, used > mark or used > _NEARLY_FULL * allowed
    if over and level is None:
        tone = "bad"
    elif is_near:
        tone = "warning"
    else:
        tone = "good"
    fills = [tag("i", style=f"width:{max(0, min(used, mark)) / scale:.2%}")]
    if used > mark:
        fills.append(tag("i", class_="excess", style=f"width:{(used - mark) / scale:.2%}"))
    left = f"{said(abs(allowed - used))} {'over' if over else 'free'}"
    of_limit = tag("span", f" / {said(allowed)}", class_="quiet")
    share = f"{used / allowed:.1%} of {said(allowed)}" if allowed else ""
    return tag(
        "div",
        tag("span", name),
        tag("span", *fills, class_=f"track {tone}"),
        tag("span", said(used, is_change=verdict.growth), of_limit, class_="r"),
        tag("span", left, class_=f"r {tone if used > mark else 'quiet'}"),
        *([tag("small", verdict.note)] if verdict.note else []),
        class_="bar stop",
        data_tip=tip(name, share, "" if level is None else f"The warning level is {said(level)}"),
    )


def changes(report: Report) -> Iterator[Markup]:
    """Yield the section with a bar for each figure that changed against the baseline, if there is one."""
    change = report.change
    if not change:
        return
    figures: list[tuple[str, Figure]] = [
        (f"{row.name} {name}", getattr(row, key))
        for row in change.components
        for key, name in MEMORY_NAMES.items()
    ]
    for model in change.models:
        if not change.total:
            figures.append((f"{model.name} model", model.bytes))
        if model.arena:
            figures.append((f"{model.name} minimum arena", model.arena.minimum))
    figures = sorted((item for item in figures if item[1].change), key=lambda item: -item[1].change)
    deltas = [0, *(figure.change for _, figure in figures)]
    fall, rise = -min(deltas), max(deltas)
    rows = (_change(name, figure, fall, fall + rise) for name, figure in figures)
    title = tag("h2", "Change"), tag("p", change_summary(change))
    yield tag("section", *title, tag("div", *rows, class_="bars changes group"), id="changes")


def _change(name: str, figure: Figure, zero: int, scale: int) -> Markup:
    place = f"margin-left:{(zero + min(0, figure.change)) / scale:.2%};width:{abs(figure.change) / scale:.2%}"
    return tag(
        "div",
        tag("span", name),
        tag("span", tag("i", style=place), class_=f"track {_tone(figure)}"),
        tag("span", cell_text(Delta(figure.change)), class_=f"r {_tone(figure)}"),
        class_="bar stop",
        data_tip=tip(name, f"from {figure.old:,} to {format_bytes(figure.new)}"),
    )


def _tone(figure: Figure) -> str:
    return cell_class(Delta(figure.change))
