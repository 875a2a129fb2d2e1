"""Limits on the total, and on a component."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from budget.config import Limit
from budget.config.settings import ARENA_SRAM, COMPONENTS, MODEL_FLASH, TFLM_COMPONENTS, TOTAL
from budget.firmware import Firmware
from budget.firmware.figures import arena_share
from budget.limits.judge import Usage, capacity, limit_error, sized
from budget.records.limits import Share
from budget.records.link import Memory
from budget.symbols import short_symbol

if TYPE_CHECKING:
    from budget.footprint.result import ComponentUse, Footprint

# With no inference code to refer to them, the linker discards the model and the arena as well.
_NEED_TFLM = (*TFLM_COMPONENTS, "model", "arena")
_ITEMISED = ("kernels", "reserved", "other")  # whose parts say more than their symbols do
_SHARED_WITH_APPLICATION = (TOTAL, "libraries", "other")
_GROWN_BY_TFLM = (*TFLM_COMPONENTS, *_SHARED_WITH_APPLICATION)


def size_usage(firmware: Firmware, limit: Limit) -> Usage | None:
    assert limit.memory
    if firmware.whole is None:
        return _of_models(firmware, limit, limit.memory)
    footprint, forecast, name = firmware.whole.footprint, firmware.forecast, limit.name
    whole = capacity(limit.memory, firmware.config.board, footprint.regions)
    is_missing = name != TOTAL and not footprint.component(name)
    if forecast and is_missing and name in _GROWN_BY_TFLM:
        usage = Usage(None, note=forecast.gap, whole=whole) if firmware.lacks_tflm else Usage(0, whole=whole)
    elif forecast and is_missing and not firmware.link:
        usage = Usage(None, note="needs a map", whole=whole)
    else:
        usage = (
            total_usage(firmware, footprint, limit.memory)
            if name == TOTAL
            else _of_component(firmware, footprint, limit, limit.memory)
        )
        usage = sized(limit, usage._replace(whole=whole))
    if not (firmware.link or usage.note) and name in _SHARED_WITH_APPLICATION:
        usage = usage._replace(note="without your application")
    is_partial = limit.memory == "flash" and name in _GROWN_BY_TFLM
    return usage._replace(gap=forecast.gap) if forecast and is_partial else usage


def total_usage(firmware: Firmware, footprint: Footprint, memory: Memory) -> Usage:
    shares = tuple(Share(row.name, getattr(row, memory)) for row in footprint.components)
    note = "without TFLM" if firmware.lacks_tflm else ""
    if not note and memory == "sram" and footprint.arena_at_run_time:
        note = "without the arena, which is allocated at run time"
    return Usage(getattr(footprint, memory), shares, note)


def _of_models(firmware: Firmware, limit: Limit, memory: Memory) -> Usage | None:
    """The two figures that need no link."""
    shares = {
        ARENA_SRAM: [Share(arena.name, arena.size) for arena in firmware.arenas],
        MODEL_FLASH: [Share(model.name, len(model.graph.data)) for model in firmware.models],
    }.get((limit.name, memory))
    if not shares:
        return None
    return Usage(sum(share.bytes for share in shares), shares, whole=capacity(memory, firmware.config.board))


def _of_component(firmware: Firmware, footprint: Footprint, limit: Limit, memory: Memory) -> Usage:
    component = footprint.component(limit.name)
    at_run_time = limit.name == "arena" and footprint.arena_at_run_time
    if not component and not at_run_time:
        if firmware.lacks_tflm and limit.name in _NEED_TFLM:
            return Usage(None, note="TFLM is not linked")
        raise limit_error(limit, f"the map holds nothing of '{limit.name}'", _missing_fix(limit.name))
    used = getattr(component, memory) if component else 0
    shares = tuple(_shares(component, memory)) if component else ()
    in_arena = arena_share(firmware, footprint, limit.name) if memory == "sram" else 0
    if in_arena is None and at_run_time:
        raise limit_error(
            limit,
            "the arena is allocated at run time, so the map does not hold its size",
            "Name the model, whose computed arena is then used, or remove the limit.",
        )
    if in_arena is None:
        return Usage(used, shares, "without its share of the arena, which needs the model")
    what = "allocated at run time" if at_run_time else "its share of the arena"
    note = "computed: it is allocated at run time" if at_run_time and in_arena else ""
    return Usage(used + in_arena, (*shares, Share(what, in_arena)), note)


def _shares(component: ComponentUse, memory: Memory) -> Iterator[Share]:
    for part in component.parts:
        if component.name in _ITEMISED:
            yield Share(part.name, getattr(part, memory))
            continue
        for item in part.contributors:
            where = f" of {item.object}" if item.symbol.startswith("(.") and item.object else ""
            yield Share(short_symbol(item.symbol) + where, getattr(item, memory))


def _missing_fix(name: str) -> str:
    if name in ("model", "arena"):
        return f"Name its symbol with 'symbols: {{{name}: NAME}}' under the model, or remove the limit."
    if name in TFLM_COMPONENTS:
        return "Check that this firmware links TFLM, or remove the limit."
    if name in COMPONENTS:
        return "Remove the limit."
    return "Check its patterns under 'components:', or remove the limit."
