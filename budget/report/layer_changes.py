"""Match the layers of two versions of a model, and say which changed."""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Sequence

from budget.records.change import Figure, LayerChange, Status
from budget.records.layers import LayerRow

_MOST_PAIRS = 160_000  # that are weighed against each other, which takes a fraction of a second

_Layers = Sequence[LayerRow]
_Matches = dict[int, int]  # from a layer's position in the new model to that in the old one


def layer_changes(old: _Layers, new: _Layers) -> tuple[LayerChange, ...]:
    """Return the layers that were added, removed or changed, the largest change first.

    A layer that has only got another number or name has not changed.
    """
    matches = _matches(old, new)
    pairs: list[tuple[LayerRow | None, LayerRow | None]] = [
        (old[matches[index]] if index in matches else None, layer) for index, layer in enumerate(new)
    ]
    pairs += ((old[index], None) for index in sorted(set(range(len(old))) - set(matches.values())))
    known = [key for key in ("live", "instructions") if all(_has(side, key) for side in (old, new) if side)]
    changes = (_change(was, now, known) for was, now in pairs)
    return tuple(sorted((change for change in changes if change.status != "same"), key=_weight))


def _has(layers: _Layers, key: str) -> bool:
    return any(getattr(layer, key) is not None for layer in layers)


def _weight(change: LayerChange) -> tuple[int, int]:
    live, instructions = (
        abs(figure.change) if figure else 0 for figure in (change.live, change.instructions)
    )
    return -abs(change.flash.change) - live, -instructions


def _change(old: LayerRow | None, new: LayerRow | None, known: Sequence[str]) -> LayerChange:
    layer = new or old
    assert layer
    figures = {
        key: Figure.of(getattr(old, key, 0) or 0, getattr(new, key, 0) or 0) for key in ("flash", *known)
    }
    status: Status = "added" if new else "removed"
    if old and new:
        is_same = _form(old) == _form(new) and not any(figure.change for figure in figures.values())
        status = "same" if is_same else "changed"
    return LayerChange(
        subgraph=layer.subgraph,
        node=layer.node,
        op=layer.op,
        status=status,
        flash=figures["flash"],
        live=figures.get("live"),
        instructions=figures.get("instructions"),
        name=layer.name,
        shapes=layer.shapes,
        old_shapes=old.shapes if old and old.shapes != layer.shapes else "",
        old_node=old.node if old and old.node != layer.node else None,
        peak=bool(new and new.peak),
    )


def _form(layer: LayerRow) -> Hashable:
    return layer.op, layer.inputs, layer.outputs, layer.constants, layer.type


def _matches(old: _Layers, new: _Layers) -> _Matches:
    """Pair the layers that are versions of each other. Only layers of one op can be."""
    if [layer.op for layer in old] == [layer.op for layer in new]:
        return dict(enumerate(range(len(old))))
    start = _same_run(old, new)
    end = _same_run(old[start:][::-1], new[start:][::-1])
    matches = {index: index for index in range(start)}
    matches |= {len(new) - back: len(old) - back for back in range(1, end + 1)}
    before, after = old[start : len(old) - end], new[start : len(new) - end]
    is_short = len(before) * len(after) <= _MOST_PAIRS
    if is_short:
        matches |= {start + now: start + was for now, was in _aligned(before, after).items()}
    # What is left over may have moved, as when shrinking changes the order.
    _pair_in_order(old, new, matches, lambda layer: (_form(layer), layer.name))
    _pair_in_order(old, new, matches, _form)
    if not is_short:
        _pair_in_order(old, new, matches, lambda layer: layer.op)
    return matches


def _same_run(old: _Layers, new: _Layers) -> int:
    """Return how many layers the two start with that have the same forms and names."""
    pairs = enumerate(zip(old, new, strict=False))
    differing = (index for index, (a, b) in pairs if (_form(a), a.name) != (_form(b), b.name))
    return next(differing, min(len(old), len(new)))


def _aligned(old: _Layers, new: _Layers) -> _Matches:
    """Return the pairs that keep the order of both models, and are most alike in sum."""
    # best[i][j] is that sum for old[:i] and new[:j].
    best = [[0] * (len(new) + 1)]
    for was in old:
        above, row = best[-1], [0]
        for j, now in enumerate(new):
            row.append(max(row[j], above[j + 1], above[j] + _likeness(was, now)))
        best.append(row)
    matches, i, j = {}, len(old), len(new)
    while i and j:
        if best[i][j] == best[i][j - 1]:
            j -= 1
        elif best[i][j] == best[i - 1][j]:
            i -= 1
        else:
            i, j = i - 1, j - 1
            matches[j] = i
    return matches


def _likeness(old: LayerRow, new: LayerRow) -> int:
    """Return 0 for layers of different ops, and otherwise more for each thing that they have in common.

    A name counts least, because converters number the names anew.
    """
    if old.op != new.op:
        return 0
    shapes = (old.inputs == new.inputs) + (old.outputs == new.outputs) + (old.constants == new.constants)
    return 4 + 2 * shapes + (old.name == new.name)


def _pair_in_order(
    old: _Layers, new: _Layers, matches: _Matches, key: Callable[[LayerRow], Hashable]
) -> None:
    """Add to `matches` the layers that are in none yet and have the same key, the first with the first."""
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for index in sorted(set(range(len(old))) - set(matches.values())):
        waiting[key(old[index])].append(index)
    for index, layer in enumerate(new):
        if index not in matches and (same := waiting.get(key(layer))):
            matches[index] = same.popleft()
