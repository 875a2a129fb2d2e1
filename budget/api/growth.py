"""Hold the change against a baseline to the limits on growth."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from budget.config import Limit, Memory
from budget.config.settings import ARENA_SRAM, MODEL_FLASH, TOTAL
from budget.footprint.limits import Share, Usage, Verdict, find_region, judge
from budget.footprint.link_limits import short_symbol
from budget.report import Report
from budget.report.changes import Change, Figure
from budget.units import Percent


def growth_verdicts(limits: Iterable[Limit], change: Change | None, new: Report) -> Iterator[Verdict]:
    """A limit that cannot be judged, for want of a baseline or of a figure in it, is not checked."""
    for limit in limits:
        memory = limit.memory
        if not new.total and (limit.name, memory) not in (MODEL_FLASH, ARENA_SRAM):
            continue  # it is not about models
        if memory is None:
            region = find_region(limit, new.regions or (), section="growth")
            limit, memory = replace(limit, name=region.name), region.memory
        before, usage = _growth(limit, memory, change) if change else (None, Usage(None, note="no baseline"))
        if isinstance(limit.amount, Percent) and before is not None:
            limit = replace(limit, amount=limit.amount.of(before))
        yield replace(judge(limit, memory, usage, None), growth=True)


def _growth(limit: Limit, memory: Memory, change: Change) -> tuple[int | None, Usage]:
    """The baseline's figure, and what has been added to it."""
    if not change.total:
        return _of_models(limit, change)
    if limit.memory is None:
        used = next(region.used for region in change.regions if region.name == limit.name)
        return used.old, Usage(used.change)
    if limit.name == TOTAL:
        total: Figure = getattr(change.total, memory)
        shares = (Share(row.name, getattr(row, memory).change) for row in change.components)
        return total.old, Usage(total.change, _grown(shares))
    return _of_component(limit.name, memory, change)


def _of_component(name: str, memory: Memory, change: Change) -> tuple[int | None, Usage]:
    row = next((row for row in change.components if row.name == name), None)
    if row is None:
        return 0, Usage(0, note="in neither link")
    figure: Figure = getattr(row, memory)
    if name == "kernels":
        shares = [Share(part.name, getattr(part, memory).change) for part in row.parts]
    else:
        symbols = (item for item in change.symbols if item.component == name)
        shares = [Share(short_symbol(item.symbol), getattr(item, memory).change) for item in symbols]
    if memory == "flash":
        return figure.old, Usage(figure.change, _grown(shares))
    if row.arena_share is None and name == "arena":
        return None, Usage(None, note="it is allocated at run time, and a model is missing")
    if row.arena_share is None:
        note = "without its share of the arena, which needs the model in both reports"
        return figure.old, Usage(figure.change, _grown(shares), note)
    shares.append(Share("its share of the arena", row.arena_share.change))
    return figure.old + row.arena_share.old, Usage(figure.change + row.arena_share.change, _grown(shares))


def _of_models(limit: Limit, change: Change) -> tuple[int | None, Usage]:
    if (limit.name, limit.memory) == MODEL_FLASH:
        shares = [Share(model.name, model.bytes.change) for model in change.models]
        before = sum(model.bytes.old for model in change.models)
        return before, Usage(sum(share.bytes for share in shares), _grown(shares))
    if (limit.name, limit.memory) == ARENA_SRAM and change.arenas:
        shares = [Share(model.name, model.arena.size.change) for model in change.models if model.arena]
        return change.arenas.old, Usage(change.arenas.change, _grown(shares))
    return None, Usage(None, note="the baseline does not hold it")


def _grown(shares: Iterable[Share]) -> tuple[Share, ...]:
    return tuple(share for share in shares if share.bytes > 0)
