"""A model's layers, and their change, as blocks and phrases."""

from collections.abc import Iterator, Sequence

from budget.records.change import Figure, LayerChange, ModelChange
from budget.records.layers import LayerRow
from budget.records.models import ModelRow
from budget.report.blocks import Cell, Delta, Table
from budget.report.sections.builds import Column, table_of

STATUS_WORDS = {"added": "new", "removed": "gone"}

_MOST_LAYERS = 200
_MOST_CHANGES = 12
_FIGURES = {"flash": "Flash", "live": "Live", "instructions": "Instructions"}


def layer_tables(model: ModelRow) -> Iterator[Table]:
    """Yield the table of a model's layers, whose Flash and instructions sum to the model's."""
    every = model.layers
    if not every:
        return
    layers = _costliest(every)
    inference = model.measurement and model.measurement.inference
    counted = sum(layer.instructions or 0 for layer in every)
    total = inference.instructions if inference and counted else None
    # The rows that follow the layers: a title, the Flash and the instructions.
    sums: list[tuple[str, int, int | None]] = [
        ("the rest", model.structure, total and total - counted),
        ("total", model.bytes, total),
    ]
    if others := len(every) - len(layers):
        flash = sum(layer.flash for layer in every) - sum(layer.flash for layer in layers)
        shown = sum(layer.instructions or 0 for layer in layers)
        sums.insert(0, (f"{others:,} more", flash, total and counted - shown))
    titles, sizes, counts = zip(*sums, strict=True)
    blank = [None] * len(sums)
    columns: list[Column] = [
        ("Layer", "l", [*(layer.title for layer in layers), *titles]),
        ("Flash", "r", [*(layer.flash for layer in layers), *sizes]),
        ("Live bytes", "r", [*(layer.live for layer in layers), *blank]),
        ("", "l", [*("peak" if layer.peak else None for layer in layers), *blank]),
        ("Instructions", "r", [*(layer.instructions for layer in layers), *counts]),
        ("Shapes", "l", [*(layer.shapes for layer in layers), *blank]),
        ("Name", "l", [*(layer.name or None for layer in layers), *blank]),
    ]
    caption = f"A layer's Flash is its constants. The rest is {structure_words(model)}."
    yield from (table._replace(caption=caption) for table in table_of(columns, f"{model.name}: layers"))


def structure_words(model: ModelRow) -> str:
    """Return what the bytes of a model are that are no layer's constants."""
    return "what the baked code reads besides" if model.baked else "the graph, its names and its quantisation"


def _costliest(layers: Sequence[LayerRow]) -> list[LayerRow]:
    """Return the layers in their order. Of a very long model, only those that rank highest in some figure."""
    rankings = [
        sorted(range(len(layers)), key=[-(getattr(layer, key) or 0) for layer in layers].__getitem__)
        for key in _FIGURES
    ]
    by_rank = dict.fromkeys(index for tied in zip(*rankings, strict=True) for index in tied)
    return [layers[index] for index in sorted(list(by_rank)[:_MOST_LAYERS])]


def change_tables(model: ModelChange) -> Iterator[Table]:
    """Yield the table of the layers that changed most."""
    changes = model.layers or ()
    shown, rest = changes[:_MOST_CHANGES], changes[_MOST_CHANGES:]
    if not shown:
        return
    blank = [None] * bool(rest)
    columns: list[Column] = [
        ("Changed layer", "l", [each.title for each in shown] + [f"{len(rest):,} more" for _ in blank]),
        ("", "l", [*map(_status, shown), *blank]),
    ]
    for key, title in _FIGURES.items():
        deltas = [_delta([getattr(each, key)]) for each in shown]
        # Live bytes are at different times, and so have no sum.
        deltas += (None if key == "live" else _delta([getattr(each, key) for each in rest]) for _ in blank)
        columns.append((title, "r", deltas))
    columns += (
        ("Shapes", "l", [*(each.shapes for each in shown), *blank]),
        ("Before", "l", [*(each.old_shapes or None for each in shown), *blank]),
    )
    yield from table_of(columns, f"{model.name}: change by layer")


def _status(change: LayerChange) -> Cell:
    was = "" if change.old_node is None else f"was {change.old_node}"
    words = STATUS_WORDS.get(change.status, was), "peak" if change.peak else ""
    return ", ".join(filter(None, words)) or None


def _delta(figures: Sequence[Figure | None]) -> Cell:
    change = sum(figure.change for figure in figures if figure)
    return Delta(change) if change else None
