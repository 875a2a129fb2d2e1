"""A model's layers as tiles of the treemap, inside the tile of its array."""

from collections.abc import Iterator

from budget.records.change import ModelChange
from budget.records.layers import LayerRow
from budget.records.link import Contributor, Part
from budget.records.models import ModelRow
from budget.records.report import Report
from budget.report.blocks import one_line
from budget.report.sections.layers import structure_words
from budget.report.wording import STRUCTURE
from budget.units import format_bytes

Node = dict[str, object]  # of the treemap's data


def layer_tiles(report: Report) -> dict[Contributor | Part, list[Node]]:
    """Return the tiles inside each array that holds a model. They add up to the array.

    The array is a symbol of the link, or else a part with no symbols, which a plan has added.
    """
    parts = [part for row in report.components or () if row.name == "model" for part in row.parts]
    changes = {model.name: model for model in report.change.models} if report.change else {}
    tiles = {}
    for model in report.models or ():
        arrays: list[Contributor | Part] = [p for p in parts if p.name == model.name and not p.contributors]
        arrays += (each for part in parts for each in part.contributors if each.symbol == model.array)
        array = next((each for each in arrays if _size(each) >= model.bytes), None)
        if array and model.layers:
            tiles[array] = list(_tiles(model, array, changes.get(model.name)))
    return tiles


def _size(array: Contributor | Part) -> int:
    return array.flash or array.sram


def _tiles(model: ModelRow, array: Contributor | Part, change: ModelChange | None) -> Iterator[Node]:
    def tile(name: str, size: int, about: list[str], grown: int = 0) -> Node:
        # An array that is not constant is in both memories.
        sizes, changes = (
            {"flash": n * bool(array.flash), "sram": n * bool(array.sram)} for n in (size, grown)
        )
        return {"name": one_line(name), **sizes, "change": changes, "about": list(map(one_line, about))}

    layers = [layer for layer in model.layers or () if layer.flash]
    changed = (change.layers if change else None) or ()
    growth = {(c.subgraph, c.node): c.flash.change for c in changed if c.status != "removed"}
    for layer in layers:
        grown = growth.get((layer.subgraph, layer.node), 0)
        yield tile(layer.title, layer.flash, list(filter(None, _about(model, layer))), grown)
    rest = 0
    if change and change.layers is not None:
        rest = change.bytes.change - sum(c.flash.change for c in changed)
    about = structure_words(model).capitalize()
    yield tile(STRUCTURE, _size(array) - sum(layer.flash for layer in layers), [about], rest)


def _about(model: ModelRow, layer: LayerRow) -> Iterator[str]:
    yield f"A layer of {model.name}" + (f": {layer.name}" if layer.name else "")
    yield layer.shapes
    if layer.live is not None:
        yield f"{format_bytes(layer.live)} of the arena occupied" + ", the peak" * layer.peak
    if layer.instructions is not None:
        yield f"{layer.instructions:,} instructions"
