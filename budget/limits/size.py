"""Limits on the total, and on a component."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from budget.config.settings import ARENA_SRAM, COMPONENTS, MODEL_FLASH, TFLM_COMPONENTS, TOTAL, Limit
from budget.firmware.state import Firmware, Link
from budget.firmware.to_report import arena_share, at_run_time, beyond_heap
from budget.limits.judge import Usage, capacity, limit_error, sized
from budget.limits.sums import is_sum, sum_usage, with_unsure_bytes
from budget.records.limits import Failure, Share
from budget.records.link import Memory
from budget.symbols import short_symbol
from budget.units import Percent

if TYPE_CHECKING:
    from budget.footprint.result import ComponentUse, Footprint

# With no inference code to refer to them, the linker discards the model and the arena as well.
_NEED_TFLM = (*TFLM_COMPONENTS, "model", "arena")
_ITEMISED = ("kernels", "reserved", "other")  # whose parts say more than their symbols do
NEEDS_MAP = "Give the firmware's map with --map."
_NEEDS_MODEL = "List the model in budget.yaml."
STATIC_EON = "Define EI_CLASSIFIER_ALLOCATION_STATIC, which puts EON's arena in the map."
_SHARED_WITH_APPLICATION = (TOTAL, "libraries", "other")
_GROWN_BY_TFLM = (*TFLM_COMPONENTS, *_SHARED_WITH_APPLICATION)


def size_usage(firmware: Firmware, limit: Limit) -> Usage | None:
    """Return the bytes that a limit on a size holds. None if that needs a link, and there are only models."""
    assert limit.memory
    if is_sum(limit.name, firmware.config):
        return sum_usage(firmware, limit, partial(size_usage, firmware))
    if firmware.whole is None:
        return _of_models(firmware, limit, limit.memory)
    footprint, forecast, name, memory = firmware.whole.footprint, firmware.forecast, limit.name, limit.memory
    if firmware.link:
        whole = capacity(memory, firmware.config.board, firmware.link)
    else:
        whole = planned_room(firmware, memory)
    if name in footprint.unrecognised and not forecast:
        fault = f"the limit on the {name} cannot be held, since next to nothing of it was recognised."
        failure = Failure("limit", fault, "Upgrade tflm-budget, or remove the limit.")
        return Usage(None, note="its code was not recognised", whole=whole, why=failure)
    is_missing = name != TOTAL and not footprint.component(name)
    if forecast and is_missing and name in _GROWN_BY_TFLM:
        usage = Usage(None, note=forecast.gap, whole=whole) if firmware.lacks_tflm else Usage(0, whole=whole)
    elif forecast and is_missing and not firmware.link:
        usage = Usage(None, note="needs a map", whole=whole, cure=NEEDS_MAP)
    else:
        if name == TOTAL:
            usage = total_usage(firmware, footprint, memory)
        else:
            usage = _of_component(firmware, footprint, limit, memory)
        usage = _against_slot(firmware, limit, usage._replace(whole=whole))
    if not (firmware.link or usage.note) and name in _SHARED_WITH_APPLICATION:
        usage = usage._replace(note="without your application")
    return without_tflm(firmware, usage, memory) if name in _GROWN_BY_TFLM else usage


def planned_room(firmware: Firmware, memory: Memory) -> int | None:
    """Return what the board's usual linker script leaves to a firmware."""
    board = firmware.config.board
    room = capacity(memory, board)
    if not (board and room):
        return None
    return room - board.boot_loader if memory == "flash" else board.static_sram or room


def without_tflm(firmware: Firmware, usage: Usage, memory: Memory) -> Usage:
    """Return the usage as only a part, if TFLM's code is neither linked nor forecast."""
    if firmware.forecast:
        gap = firmware.forecast.gap if memory == "flash" else ""
    else:
        gap = "TFLM is not linked" if firmware.tflm_absent else ""
    if not gap:
        return usage
    return usage._replace(gap=gap, unsure=math.inf, cure="Link TFLM, or calibrate a forecast.")


def _against_slot(firmware: Firmware, limit: Limit, usage: Usage) -> Usage:
    """Return the usage, with a gap if its limit is a percentage of a slot of unknown size.

    A percentage is of the Flash that the link may use, which some maps do not show.
    """
    link, board = firmware.link, firmware.config.board
    if not (link and limit.memory == "flash" and isinstance(limit.amount, Percent)):
        return sized(limit, usage)
    starts = {region.origin for region in link.layout.regions if region.memory == "flash"}
    origins = {bank.origin for bank in board.banks if bank.memory == "flash"} - {None} if board else set()
    if link.layout.is_boot_loaded and not link.layout.room["flash"]:
        gap, cure = "the app partition is not known", "Keep the build's partition table beside the map"
    elif not (link.layout.is_boot_loaded or link.image.regions) and origins and not starts & origins:
        gap, cure = "the map does not show where its slot ends", "Give the slot as the board's 'flash'"
    else:
        return sized(limit, usage)
    cure += ", or give the limit in bytes."
    return usage._replace(gap=gap, unsure=math.inf, cure=cure, note=usage.note or gap)


def total_usage(
    firmware: Firmware, footprint: Footprint, memory: Memory, *, with_margins: bool = True
) -> Usage:
    """Return what the firmware needs of the chip's own memory."""
    shares = [Share(row.name, _needed(row, memory)) for row in footprint.components]
    used = getattr(footprint.need, memory)
    usage = Usage(used, shares, "without TFLM" if firmware.lacks_tflm else "")
    if memory == "flash":
        return usage
    if more := beyond_heap(firmware, footprint, with_margins=with_margins):
        return Usage(
            used + more, [*shares, Share("the arena, on the heap", more)], "with the arena on the heap"
        )
    if not firmware.arrays and at_run_time(firmware, footprint):
        return usage._replace(
            gap="the arena is allocated at run time", cure=STATIC_EON if footprint.is_eon else _NEEDS_MODEL
        )
    if footprint.has_tflm and not firmware.forecast:
        lost = sum(arena.size for arena in firmware.arrays if not (arena.linked or arena.on_heap))
        return usage._replace(gap="the arena may be on the heap", unsure=lost, cure="Name the arena's array.")
    return usage


def _needed(component: ComponentUse, memory: Memory) -> int:
    return sum(getattr(part, memory) for part in component.parts if not part.fills)


def _of_models(firmware: Firmware, limit: Limit, memory: Memory) -> Usage | None:
    """Return one of the two figures that need no link, or None for any other."""
    shares = {
        ARENA_SRAM: [Share(arena.name, arena.size) for arena in firmware.arrays],
        MODEL_FLASH: [Share(model.name, len(model.data)) for model in firmware.models],
    }.get((limit.name, memory))
    if not shares:
        return None
    return Usage(sum(share.bytes for share in shares), shares, whole=capacity(memory, firmware.config.board))


def _of_component(firmware: Firmware, footprint: Footprint, limit: Limit, memory: Memory) -> Usage:
    component = footprint.component(limit.name)
    on_heap = limit.name == "arena" and at_run_time(firmware, footprint)
    outside = list(_models_outside_flash(firmware)) if limit.name == "model" else []
    is_baked_out = footprint.baked and limit.name in TFLM_COMPONENTS  # as the allocator and the resolver are
    if not (component or on_heap or outside or is_baked_out):
        if firmware.lacks_tflm and limit.name in _NEED_TFLM:
            return Usage(None, note="TFLM is not linked")
        raise limit_error(limit, f"the map holds nothing of '{limit.name}'", _missing_fix(limit.name))
    used = _needed(component, memory) if component else 0
    shares = tuple(_shares(component, memory)) if component else ()
    if memory == "flash":
        used, shares = used + sum(file.bytes for file in outside), (*shares, *outside)
    in_arena = arena_share(firmware, footprint, limit.name) if memory == "sram" else 0
    if in_arena is None and on_heap:
        fix = "Name the model, whose computed arena is then used, or remove the limit."
        fault = "the arena is allocated at run time, so the map does not hold its size"
        raise limit_error(limit, fault, STATIC_EON if footprint.is_eon else fix)
    if in_arena is None and footprint.is_eon:
        return Usage(used, shares)  # the whole arena counts as the arena's
    if in_arena is None:
        return Usage(used, shares, gap="its share of the arena needs the model", cure=_NEEDS_MODEL)
    what = "allocated at run time" if on_heap else "its share of the arena"
    note = "computed: it is allocated at run time" if on_heap and in_arena else ""
    usage = Usage(used + in_arena, (*shares, Share(what, in_arena)), note)
    if limit.name in ("model", "arena", "reserved", "other"):
        return usage
    # TFLM's code is inlined into the application's, and hardly ever the other way round.
    owners = {*TFLM_COMPONENTS, "application", "other"} if limit.name in TFLM_COMPONENTS else {"other"}
    return with_unsure_bytes(usage, footprint, memory, owners - {limit.name})


def _models_outside_flash(firmware: Firmware) -> Iterator[Share]:
    """Yield each model that has to be stored, though the link's Flash does not hold it."""
    for model in firmware.models:
        if not model.settings.linked:
            yield Share(f"{model.name}, outside the link", len(model.data))
    if firmware.link:
        yield from _loaded_to_ram(firmware.link)


def _loaded_to_ram(link: Link) -> Iterator[Share]:
    """Yield each model that the image loads straight to RAM. It is stored, though in no region of Flash."""
    copies = [span for span in link.spans if span.is_copy and span.memory == "flash"]
    for array in link.footprint.models:
        is_counted = array.memory == "flash" or any(s.start <= array.address < s.end for s in copies)
        if array.is_stored and not is_counted:
            yield Share(f"{array.symbol}, loaded to {array.region}", array.size)


def _shares(component: ComponentUse, memory: Memory) -> Iterator[Share]:
    for part in (part for part in component.parts if not part.fills):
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
