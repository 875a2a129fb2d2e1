"""The treemap's frame and data. The page's script lays it out, since that depends on the window."""

import json
from collections.abc import Iterator

from budget.records.change import Change, SizeChange, SymbolChange
from budget.records.link import ComponentRow, Contributor, Part
from budget.records.report import Report
from budget.report.blocks import one_line
from budget.report.formats.html.layers import Node, layer_tiles
from budget.report.formats.html.markup import Markup, tag
from budget.report.wording import MEMORY_NAMES

_Changes = dict[tuple[str, ...], "SizeChange | SymbolChange"]

# The failures that are always about one memory.
_MEMORY_OF = dict.fromkeys(
    ("arena-over-bank", "arena-too-small", "arena-misplaced", "stack-too-small", "heap-too-small"), "sram"
)


def treemap(report: Report) -> Iterator[Markup]:
    """Yield the treemap's section, with its data as JSON, if the report has components."""
    if not report.components:
        return
    changes = _changes(report.change) if report.change else {}
    over = [(v.name, v.memory) for v in report.limits or () if v.ok is False and v.kind == "component"]
    layers = layer_tiles(report)
    children = [
        {**_component(row, changes, layers), "over": [memory for name, memory in over if name == row.name]}
        for row in report.components
    ]
    opens = next((memory for memory in _troubled(report) if memory in MEMORY_NAMES), "flash")
    tree = {"name": "firmware", "opens": opens, "children": children}
    # With no `<` in it, nothing in the data can end its script element.
    data = Markup(json.dumps(tree, separators=(",", ":")).replace("<", "\\u003c"))
    switches = (tag("button", name, type="button", data_memory=key) for key, name in MEMORY_NAMES.items())
    yield tag(
        "section",
        tag("div", tag("h2", "What the bytes pay for"), tag("nav", id="trail"), *switches, class_="tools"),
        tag("div", id="treemap", class_="group"),
        tag("p", id="opened", class_="quiet", aria_live="polite"),
        tag("noscript", "The treemap needs JavaScript. The tables below do not."),
        tag("script", data, type="application/json", id="tree"),
    )


def _troubled(report: Report) -> Iterator[str | None]:
    """Yield the memory of each failure, and then of each warning.

    What overflows comes before a mere limit.
    """
    regions = report.regions or ()
    yield from (r.memory for r in regions if r.length is not None and r.used > r.length)
    for cause in report.causes or ():
        yield cause.memory or _MEMORY_OF.get(cause.kind)
    yield from (v.memory for v in (*(report.limits or ()), *(report.warnings or ())) if v.ok is False)


def _changes(change: Change) -> _Changes:
    changes: _Changes = {(s.component, s.part, s.symbol, s.object): s for s in change.symbols}
    for row in change.components:
        changes[row.name,] = row
        changes |= {(row.name, part.name): part for part in row.parts}
    return changes


def _component(row: ComponentRow, changes: _Changes, layers: dict[Contributor | Part, list[Node]]) -> Node:
    def node(name: str, key: tuple[str, ...], flash: int, sram: int, **more: object) -> Node:
        if change := changes.get(key):
            more["change"] = {"flash": change.flash.change, "sram": change.sram.change}
        return {"name": one_line(name), "flash": flash, "sram": sram, **more}

    parts = []
    for part in row.parts:
        key, symbols = (row.name, part.name), []
        for c in part.contributors:
            symbol = node(c.symbol, (*key, c.symbol, c.object), c.flash, c.sram, object=one_line(c.object))
            symbols.append(symbol | {"children": layers[c], "hasLayers": True} if c in layers else symbol)
        has_layers = any(each in layers for each in part.contributors or [part])
        children = symbols or layers.get(part, [])
        parts.append(node(part.name, key, part.flash, part.sram, children=children, hasLayers=has_layers))
    about = [] if row.source == "map" else [one_line(row.source)]
    return node(row.name, (row.name,), row.flash, row.sram, children=parts, about=about)
