"""Compare two reports."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Literal, NamedTuple, Protocol, TypeVar

from msgspec.structs import replace

from budget.records.change import (
    ArenaChange,
    Change,
    Figure,
    LayerChange,
    ModelChange,
    RegionChange,
    SizeChange,
    Status,
    SymbolChange,
    TensorChange,
)
from budget.records.link import PARTS, ComponentRow, Part, Total
from budget.records.measurement import RUN_UNITS
from budget.records.models import ModelRow
from budget.records.report import Report
from budget.report.first_release import counted_alike
from budget.report.layer_changes import layer_changes
from budget.symbols import demangle

# The compiler numbers its clones and statics anew whenever anything near them changes.
_NUMBERING = re.compile(r"(?<=\w)\.\d+\b")

_Key = tuple[str, str]  # a symbol without that numbering, and its object


def compare(old: Report, new: Report, baseline: str) -> Change:
    """Return the change in whatever both reports hold. `baseline` names the old one."""
    models = tuple(_models(old.models, new.models)) if old.models and new.models else ()
    sizes = old.arena_size, new.arena_size
    arenas = None if sizes[0] is None or sizes[1] is None else Figure.of(sizes[0], sizes[1])
    other = _other_build(old, new)
    if not (old.total and new.total):
        return Change(baseline, models=models, arenas=arenas, other_build=other)
    total = _size("total", old.total, new.total)
    old, new, unlike = counted_alike(old, new)
    regions = []
    for name, before, after in _paired(old.regions or (), new.regions or ()):
        used, needed = _figure(before, after, "used"), _figure(before, after, "need")
        regions.append(RegionChange(name, _status(before, after, used, needed), used, needed))
    return Change(
        baseline=baseline,
        total=total,
        regions=tuple(regions),
        components=tuple(_component(*pair) for pair in _paired(old.components or (), new.components or ())),
        symbols=tuple(sorted(_symbols(old, new), key=_weight)),
        models=models,
        arenas=arenas,
        needed=_size("needed", old.needed, new.needed) if old.needed and new.needed else None,
        unlike=unlike,
        other_build=other,
    )


def _other_build(old: Report, new: Report) -> str | None:
    """Say what the old report is of, if it is of another board or variant than the new one.

    A report without a board may be of any. One without a variant was held to none of their settings.
    """
    if not (old.setup and new.setup):
        return None
    before, after = old.setup, new.setup
    if before.board and after.board and before.board != after.board:
        return f"the board {old.build}"
    if (before.variant or "").casefold() == (after.variant or "").casefold():
        return None
    return f"the variant {before.variant}" if before.variant else "a build without a variant"


class _Named(Protocol):
    @property
    def name(self) -> str:
        """The name by which a row of one report is paired with a row of the other."""


_Row = TypeVar("_Row", bound=_Named)


def _paired(old: Iterable[_Row], new: Iterable[_Row]) -> Iterator[tuple[str, _Row | None, _Row | None]]:
    """Yield each name with its old row and its new one. A side that lacks it has None.

    Rows of one name are paired in their order, since a map may give two regions the same name.
    """
    before: dict[str, list[_Row]] = defaultdict(list)
    for row in old:
        before[row.name].append(row)
    for row in new:
        yield row.name, before[row.name].pop(0) if before[row.name] else None, row
    yield from ((name, row, None) for name, rows in before.items() for row in rows)


def _figure(old: object, new: object, field: str) -> Figure:
    return Figure.of(getattr(old, field) if old else 0, getattr(new, field) if new else 0)


def _status(old: object, new: object, *figures: Figure) -> Status:
    if not old or not new:
        return "added" if new else "removed"
    return "changed" if any(figure.change for figure in figures) else "same"


def _weight(row: SizeChange | SymbolChange) -> int:
    return -abs(row.flash.change) - abs(row.sram.change)


def _component(name: str, old: ComponentRow | None, new: ComponentRow | None) -> SizeChange:
    parts = [_size(*pair) for pair in _paired(old.parts if old else (), new.parts if new else ())]
    changed = sorted((part for part in parts if part.status != "same"), key=_weight)
    flash, sram = _figure(old, new, "flash"), _figure(old, new, "sram")
    is_known = all(row.arena_share is not None for row in (old, new) if row)
    share = _figure(old, new, "arena_share") if is_known else None
    status = _status(old, new, flash, sram, *filter(None, [share]), *(p.flash for p in changed))
    has_filler = any(part.fills for row in (old, new) if row for part in row.parts)
    needed = _size(name, _needed(old), _needed(new)) if has_filler else None
    return SizeChange(name, status, flash, sram, parts=tuple(changed), arena_share=share, needed=needed)


def _needed(row: ComponentRow | None) -> Total:
    parts = [part for part in row.parts if not part.fills] if row else []
    return Total(sum(part.flash for part in parts), sum(part.sram for part in parts))


def _size(name: str, old: Part | Total | None, new: Part | Total | None) -> SizeChange:
    flash, sram = _figure(old, new, "flash"), _figure(old, new, "sram")
    return SizeChange(name, _status(old, new, flash, sram), flash, sram)


class _Placed(NamedTuple):
    symbol: str
    object: str
    component: str
    part: str
    flash: int
    sram: int


def _placed(report: Report) -> Iterator[_Placed]:
    """Yield every symbol.

    Bytes that are not itemised, as in a forecast, stand as one under their owner's name.
    """
    for row in report.components or ():
        for part in row.parts:
            for c in part.contributors:
                yield _Placed(c.symbol, c.object, row.name, part.name, c.flash, c.sram)
            if not part.contributors:
                yield _Placed(f"({row.name}: {part.name})", "", row.name, part.name, part.flash, part.sram)
        if not row.parts:
            yield _Placed(f"({row.name})", "", row.name, "", row.flash, row.sram)


def _index(symbols: Iterable[_Placed], readable: Mapping[str, str]) -> dict[_Key, _Placed]:
    index: dict[_Key, _Placed] = {}
    for item in symbols:
        name = readable.get(item.symbol, item.symbol)
        key = _NUMBERING.sub("", name), item.object
        first = index.get(key) or _Placed(name, item.object, item.component, item.part, 0, 0)
        flash, sram = first.flash + item.flash, first.sram + item.sram
        index[key] = _Placed(first.symbol, first.object, first.component, first.part, flash, sram)
    return index


def _symbols(old: Report, new: Report) -> Iterator[SymbolChange]:
    sides = list(_placed(old)), list(_placed(new))
    # One of the reports may have been made on a machine with no demangler.
    readable = demangle(item.symbol for side in sides for item in side)
    before, after = (_index(side, readable) for side in sides)
    # A symbol that went from one file and appeared in another has moved: its file was renamed, say.
    gone, come = before.keys() - after.keys(), after.keys() - before.keys()
    counts = Counter(name for name, _ in gone), Counter(name for name, _ in come)
    moved = {key[0]: key for key in gone if counts[0][key[0]] == counts[1][key[0]] == 1}
    for key in come:
        if key[0] in moved:
            before[key] = before.pop(moved[key[0]])
    for key in sorted(before.keys() | after.keys()):
        was, now = before.get(key), after.get(key)
        flash, sram = _figure(was, now, "flash"), _figure(was, now, "sram")
        if flash.change or sram.change:
            it = now or before[key]
            status = _status(was, now, flash, sram)
            yield SymbolChange(it.symbol, it.object, it.component, it.part, status, flash, sram)


def _models(old: Sequence[ModelRow], new: Sequence[ModelRow]) -> Iterator[ModelChange]:
    # Two versions of a model are seldom in files of one name.
    pairs = [(new[0].name, old[0], new[0])] if len(old) == len(new) == 1 else _paired(old, new)
    for name, before, after in pairs:
        was, now = (set(row.ops if row else ()) for row in (before, after))
        size = _figure(before, after, "bytes")
        arenas = before.arena if before else None, after.arena if after else None
        is_known = all(row.arena for row in (before, after) if row)
        figures = [_figure(*arenas, key) for key in ("head", "tail", "minimum", "size") if is_known]
        if is_known and any(arena and arena.persistent for arena in arenas):
            parts = ([arena and getattr(arena, key) for arena in arenas] for key in PARTS)
            figures += (_figure(was_part, part, "size") for was_part, part in parts)
        run, layers, tensors = _run(before, after), _layers(before, after), _tensors(before, after)
        status = _status(before, after, size, *figures, *run.values())
        yield ModelChange(
            name=name,
            status="changed" if status == "same" and (was != now or tensors or layers) else status,
            bytes=size,
            added_ops=tuple(sorted(now - was)),
            removed_ops=tuple(sorted(was - now)),
            arena=ArenaChange(*figures) if figures else None,
            tensors=tensors,
            layers=layers,
            **run,
        )


def _run(old: ModelRow | None, new: ModelRow | None) -> dict[str, Figure]:
    """Return the change in each figure of an inference that both versions have."""
    was, now = (row.run_figures if row else {} for row in (old, new))
    return {key: Figure.of(was[key], now[key]) for key in RUN_UNITS if key in was and key in now}


def _layers(old: ModelRow | None, new: ModelRow | None) -> tuple[LayerChange, ...] | None:
    """Return the layers that changed, if the model is in both reports and both list its layers."""
    if not (old and new) or old.layers is None or new.layers is None:
        return None
    return layer_changes(old.layers, new.layers)


def _tensors(old: ModelRow | None, new: ModelRow | None) -> tuple[TensorChange, ...] | None:
    """Return the inputs and outputs that differ in anything but their names, which no application sees."""
    if not (old and new) or None in (old.inputs, new.inputs):
        return None
    roles: tuple[Literal["input", "output"], ...] = ("input", "output")
    return tuple(
        TensorChange(role, index, was, now)
        for role in roles
        for index, (was, now) in enumerate(zip_longest(*(getattr(m, f"{role}s") or () for m in (old, new))))
        if not (was and now) or replace(was, name=now.name) != now
    )
