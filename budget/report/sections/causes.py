"""Why a check failed, as short lists: what grew since the baseline, or else what is largest."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from budget.records.change import Change, ModelChange, SizeChange, TensorChange
from budget.records.limits import Share
from budget.records.link import MEMORIES, PARTS
from budget.records.models import ModelRow
from budget.records.report import Report
from budget.report.faults import SPEED, Breach, Fault
from budget.report.sections.change import change_summary
from budget.report.wording import MEMORY_NAMES, STRUCTURE, limit_title, shares_text, short_list

Fact = tuple[str, str]

_OF_MODEL = {"flash": ("model",), "sram": ("arena", *PARTS)}  # a model's components in each memory
_OF_LAYER = {"flash": "flash", "sram": "live", SPEED: "instructions"}  # a layer's figure for each resource
_FIGURE_NAMES = {"flash": "Flash", "live": "live bytes", "instructions": "instructions"}
_LARGE_SHARE = 0.2  # of a memory, from which on the models are opened to their layers
_SMALL_SHARE = 0.05  # of the model or the arena, below which other symbols are not worth a line
_TINY_SHARE = 0.01  # of the largest growth, below which another is no cause
_MOST_MODELS = 2


def causes(report: Report, faults: Sequence[Fault]) -> Iterator[Fact]:
    """Yield labelled lines on the causes of these faults, the most telling first."""
    change = report.change
    if not (faults and change and (_changed(change) or any(fault.resource for fault in faults))):
        change = None  # a change in sizes alone explains only a lack of room
    if change and (change.total or not _changed(change)):
        yield "change", change_summary(change)
    details: list[Fact] = []
    unexplained = []
    for fault in (fault for fault in faults if fault.resource):
        breach = max(fault.breaches, key=lambda each: _reach(each, fault))
        grew = _growth(breach, change)
        lists = grew or _largest(breach)
        facts = [(_label(breach), text) for text in lists]
        yield from facts[:1]
        details += facts[1:]
        if not grew and _is_of_models(fault, report):
            unexplained.append(fault.resource)
    grown = list(_of_changed_models(change, [fault.resource for fault in faults])) if change else []
    yield from grown
    if not grown:
        yield from (fact for memory in unexplained for fact in _of_models(report.models or (), memory))
    yield from details
    for model in _changed(change) if change else ():
        if tensors := [text for each in model.tensors or () if (text := _other_tensor(each))]:
            yield model.name, f"Now {short_list(tensors, width=95)}."


def _other_tensor(change: TensorChange) -> str:
    """Return the words for an input or output that has another type or shape. A new scale is no cause."""
    old, new = (str(each and replace(each, scale=None)) for each in (change.old, change.new))
    return (
        f"{change.role} {change.index} is {new} (was {old})"
        if change.old and change.new and old != new
        else ""
    )


def _reach(breach: Breach, fault: Fault) -> tuple[bool, bool, bool]:
    """Return a key by which the breach that shows most of a fault is the greatest. That is the total's."""
    is_total = breach.cause.kind == "board-overflow" or (breach.verdict and breach.verdict.kind == "total")
    return breach.resource == fault.resource and bool(breach.cause.largest), breach.is_whole, bool(is_total)


def _label(breach: Breach) -> str:
    if breach.verdict:
        return limit_title(breach.verdict).removesuffix(" growth")
    return MEMORY_NAMES.get(breach.resource, breach.resource)


def _largest(breach: Breach) -> list[str]:
    cause = breach.cause
    lists = ("Largest", cause.largest), ("Largest symbols", _unless_model(cause.symbols, cause.largest))
    return [shares_text(title, shares, cause.unit) for title, shares in lists if shares]


def _unless_model(symbols: Sequence[Share], owners: Sequence[Share]) -> Sequence[Share]:
    """Return the symbols without the arrays of the model and the arena, which the owners have shown."""
    arrays = {owner.bytes for owner in owners if owner.name in ("model", "arena")}
    others = [symbol for symbol in symbols if symbol.bytes not in arrays]
    return others if not (others and arrays) or others[0].bytes >= _SMALL_SHARE * max(arrays) else ()


def _growth(breach: Breach, change: Change | None) -> list[str]:
    """Return the list of the owners that grew, and that of the symbols. There is none if nothing grew."""
    cause, verdict = breach.cause, breach.verdict
    owners: Sequence[Share] = ()
    if verdict and verdict.growth:
        owners = cause.largest
    elif change and breach.resource in MEMORIES:
        rows: Iterable[SizeChange] = change.components
        if verdict and not breach.is_whole:
            rows = (part for row in rows if row.name == verdict.name == "kernels" for part in row.parts)
        owners = _ranked(Share(row.name, row.need(breach.resource).change) for row in rows)
        if not change.total:  # of models alone
            owners = _ranked(Share(each.name, _growth_of(each, breach.resource)) for each in change.models)
    owners = [each for each in owners if each.bytes >= _TINY_SHARE * owners[0].bytes]
    lists = [shares for shares in (owners, _unless_model(cause.grown, owners)) if shares]
    titles = "Grew", "Symbols that grew"
    return [shares_text(title, shares, cause.unit, "+") for title, shares in zip(titles, lists, strict=False)]


def _ranked(shares: Iterable[Share]) -> list[Share]:
    return sorted((share for share in shares if share.bytes > 0), key=lambda share: -share.bytes)


def _growth_of(model: ModelChange, memory: str) -> int:
    if memory == "flash":
        return model.bytes.change
    return model.arena.size.change if model.arena else 0


def _changed(change: Change) -> list[ModelChange]:
    """Return the few models that grew most, of those that changed."""
    changed = (model for model in change.models if model.status != "same")
    return sorted(changed, key=lambda model: -sum(_growth_of(model, m) for m in MEMORIES))[:_MOST_MODELS]


def _of_changed_models(change: Change, resources: Sequence[str]) -> Iterator[Fact]:
    """Yield how each model changed, and which of its layers grew in what there is too little of."""
    for model in _changed(change):
        figures = {"model": model.bytes, "arena": model.arena.size if model.arena else None}
        moved = [f"{name} {f.old:,} -> {f.new:,} B" for name, f in figures.items() if f and f.change]
        moved += [f"new ops {short_list(model.added_ops, width=40)}"] if model.added_ops else []
        if moved:
            since = "" if change.total else f"Against {change.baseline}: "
            yield model.name, f"{since}{'; '.join(moved)}."
        for key in (_OF_LAYER[resource] for resource in resources if resource in _OF_LAYER):
            if shares := _grown_layers(model, key):
                unit = "" if key == "instructions" else "B"
                yield model.name, shares_text(f"Layers that grew in {_FIGURE_NAMES[key]}", shares, unit, "+")


def _grown_layers(model: ModelChange, key: str) -> list[Share]:
    if key == "live":
        # Only the layers at the peak decide the arena's size, and a new one only by what it adds to that.
        most = model.arena.head.change if model.arena else sys.maxsize
        peaks = sorted((each for each in model.layers or () if each.peak), key=lambda e: (e.subgraph, e.node))
        return _ranked(Share(each.title, min(each.live.change, most)) for each in peaks if each.live)
    pairs = ((layer, getattr(layer, key)) for layer in model.layers or ())
    shares = [Share(layer.title, figure.change) for layer, figure in pairs if figure]
    if key == "flash" and model.layers is not None:
        shares.append(Share(STRUCTURE, model.bytes.change - sum(share.bytes for share in shares)))
    return _ranked(shares)


def _is_of_models(fault: Fault, report: Report) -> bool:
    """Whether the models take much of what there is too little of."""
    names = _OF_MODEL.get(fault.resource)
    if not names:
        return False
    if not report.total or any(each.verdict and each.verdict.name in names for each in fault.breaches):
        return True
    own = sum(getattr(row, fault.resource) for row in report.components or () if row.name in names)
    is_large: bool = own >= _LARGE_SHARE * getattr(report.total, fault.resource)
    return is_large and any(each.is_whole for each in fault.breaches)


def _of_models(models: Sequence[ModelRow], memory: str) -> Iterator[Fact]:
    """Yield the layers that take most of a memory, for each of the few largest models."""

    def size(model: ModelRow) -> int:
        return model.bytes if memory == "flash" else model.arena.minimum if model.arena else 0

    for model in sorted(models, key=size, reverse=True)[:_MOST_MODELS]:
        layers = model.layers or ()
        if memory == "flash" and layers:
            shares = [*(Share(each.title, each.flash) for each in layers), Share(STRUCTURE, model.structure)]
            yield model.name, shares_text("Largest layers", _ranked(shares), "B")
        elif memory == "sram" and (peaks := [layer for layer in layers if layer.peak and layer.live]):
            places = short_list([layer.title for layer in peaks], width=60)
            yield model.name, f"Its tensors peak at {peaks[0].live:,} B, in {places}."
