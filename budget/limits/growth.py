"""Limits on the change against a baseline."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from budget.config.settings import ARENA_SRAM, MODEL_FLASH, TFLM, TFLM_COMPONENTS, TOTAL, Limit
from budget.firmware.state import Firmware
from budget.firmware.to_report import on_own_heap
from budget.limits.judge import Usage, limit_error
from budget.limits.region import find_region
from budget.limits.run_growth import has_run, run_growth
from budget.limits.sums import is_of_op, is_sum
from budget.records.limits import Share, Unverified
from budget.records.link import GAPS, PARTS, Memory
from budget.records.measurement import RUN_UNITS
from budget.records.report import Report
from budget.symbols import short_symbol

if TYPE_CHECKING:
    from budget.records.change import Change, Figure


_ALIGNED = 16  # a gap that is smaller is alignment
_NO_BASELINE = Usage(
    None,
    note="no baseline",
    why=Unverified("no-baseline", "The limits on growth were NOT CHECKED.", "Give a baseline."),
)


def growth_usage(firmware: Firmware, limit: Limit) -> Usage | None:
    """Return the growth that a limit holds, or None if that is no concern of this command's.

    A limit that cannot be judged, for want of a baseline or of a figure in it, is not checked.
    """
    if firmware.comparison is None:
        return None
    new, _, change = firmware.comparison
    name, memory = limit.name, limit.memory
    if limit.needs_run:
        if not has_run(firmware, new):
            return None
        usage = _of_this_build(run_growth(limit, change.models, new), change) if change else _NO_BASELINE
        unit = RUN_UNITS.get(name, "")
        return usage._replace(memory="sram") if unit == "B" else usage._replace(unit=unit)
    if not new.total and (name, memory) not in (MODEL_FLASH, ARENA_SRAM) and name not in PARTS:
        return None  # it is not about models
    if memory is None:
        region = find_region(
            limit, (*(new.regions or ()), *(firmware.link.layout.empty if firmware.link else ()))
        )
        name, memory = region.name, region.memory
    usage = _NO_BASELINE
    if change:
        usage = _of_this_build(_growth(replace(limit, name=name), memory, change, firmware), change)
    return usage._replace(name=name, memory=memory)


def _of_this_build(usage: Usage, change: Change) -> Usage:
    """Return the usage as it is, or as one that cannot meet a limit if the baseline is of another build."""
    if not change.other_build:
        return usage
    gap = f"the baseline is of {change.other_build}"
    cure = "Give the report of the same board and variant."
    return usage._replace(note=gap, gap=gap, unsure=math.inf, cure=cure)


def _growth(limit: Limit, memory: Memory, change: Change, firmware: Firmware) -> Usage:
    """Return what has been added since the baseline. A percentage is of the baseline's figure."""
    is_own = not is_sum(limit.name, firmware.config)
    assert firmware.comparison and firmware.comparison.old
    new, old = firmware.comparison.new, firmware.comparison.old
    # Neither a part of an arena nor a model that is stored elsewhere is in the link's figures.
    is_outside = (limit.name, limit.memory) == MODEL_FLASH and any(map(_has_model_elsewhere, (old, new)))
    if not change.total or is_outside or (limit.name in PARTS and not is_own):
        return _of_models(limit, change, old, new)
    if limit.memory is None:
        need = next((row.need for row in change.regions if row.name == limit.name), None)
        return Usage(need.change, whole=need.old) if need else Usage(0, whole=0)
    if memory in change.unlike and (
        limit.name != TOTAL or not (change.needed and change.needed.need(memory).old)
    ):
        return Usage(
            None, note="the baseline counts this memory in another way", cure="Store the baseline again."
        )
    if limit.name == TOTAL:
        return _of_total(memory, change, firmware)
    if is_own:
        return _of_component(limit.name, memory, change)
    return _of_tflm(memory, change) if limit.name == TFLM else _of_op(limit, memory, old, new)


def _has_model_elsewhere(report: Report) -> bool:
    """Whether some model is not in the link's Flash: it is not linked, or is loaded straight to RAM."""
    in_ram = (row.sram > row.flash for row in report.components or () if row.name == "model")
    return any(in_ram) or not all(row.linked for row in report.models or ())


def _of_tflm(memory: Memory, change: Change) -> Usage:
    usages = {name: _of_component(name, memory, change) for name in TFLM_COMPONENTS}
    shares = [Share(name, usage.used or 0) for name, usage in usages.items()]
    usage = next((usage for usage in usages.values() if usage.gap), Usage(0))
    whole = sum(usage.whole or 0 for usage in usages.values())
    return usage._replace(used=sum(share.bytes for share in shares), shares=_grown(shares), whole=whole)


def _of_op(limit: Limit, memory: Memory, *reports: Report) -> Usage:
    if memory == "sram":
        raise limit_error(limit, "a report does not hold each op's share of the arena", "Limit its flash.")
    old, new = (
        [
            part.flash
            for row in report.components or ()
            if row.name == "kernels"
            for part in row.parts
            if is_of_op(part, limit.name)
        ]
        for report in reports
    )
    if not (old or new):
        return Usage(None, note="neither link has code of that op", cure="Check its spelling.")
    return Usage(sum(new) - sum(old), whole=sum(old))


def _of_total(memory: Memory, change: Change, firmware: Firmware) -> Usage:
    total: Figure = getattr(change.need, memory)
    rows = {row.name: row for row in change.components}
    shares = [Share(name, row.need(memory).change) for name, row in rows.items()]
    # An arena on the heap is in no link, and grows with its model.
    is_external = any(arena.on_heap for arena in firmware.arrays) and not on_own_heap(firmware)
    arena = rows["arena"].arena_share if "arena" in rows and memory == "sram" and not is_external else None
    shares.append(Share("the arena, on the heap", arena.change if arena else 0))
    usage = Usage(total.change + shares[-1].bytes, _grown(shares), whole=total.old)
    link = firmware.link
    if link and any(region.length is None and region.memory == memory for region in link.layout.regions):
        # Where a memory's end is not known, a small gap below a fixed section looks like alignment.
        gaps = (part for part in (rows["other"].parts if "other" in rows else ()) if part.name == GAPS)
        closed = -sum(getattr(part, memory).change for part in gaps)
        if closed >= _ALIGNED:
            return usage._replace(gap="it may have grown into a gap", unsure=closed, cure="Name the board.")
    return usage


def _of_component(name: str, memory: Memory, change: Change) -> Usage:
    row = next((row for row in change.components if row.name == name), None)
    if row is None:
        return Usage(0, note="in neither link", whole=0)
    figure = row.need(memory)
    if name == "kernels":
        shares = [Share(part.name, getattr(part, memory).change) for part in row.parts]
    else:
        symbols = (item for item in change.symbols if item.component == name)
        shares = [Share(short_symbol(item.symbol), getattr(item, memory).change) for item in symbols]
    if memory == "flash":
        return Usage(figure.change, _grown(shares), whole=figure.old)
    if row.arena_share is None and name == "arena":
        return Usage(None, note="it is allocated at run time, and a model is missing")
    if row.arena_share is None:
        gap, cure = "its share of the arena needs the model in both reports", "Compare two stored reports."
        return Usage(figure.change, _grown(shares), whole=figure.old, gap=gap, cure=cure)
    shares.append(Share("its share of the arena", row.arena_share.change))
    return Usage(
        figure.change + row.arena_share.change, _grown(shares), whole=figure.old + row.arena_share.old
    )


def _of_models(limit: Limit, change: Change, old: Report, new: Report) -> Usage:
    if (limit.name, limit.memory) == MODEL_FLASH and change.models:
        shares = [Share(model.name, model.bytes.change) for model in change.models]
        before = sum(model.bytes.old for model in change.models)
        return Usage(sum(share.bytes for share in shares), _grown(shares), whole=before)
    if (limit.name, limit.memory) == ARENA_SRAM and change.arenas:
        shares = [Share(model.name, model.arena.size.change) for model in change.models if model.arena]
        return Usage(change.arenas.change, _grown(shares), whole=change.arenas.old)
    if limit.name in PARTS and old.models:
        before, after = _part_size(old, limit.name), _part_size(new, limit.name)
        if after:
            return Usage(after - before, whole=before)
    return Usage(None, note="the baseline does not hold it")


def _part_size(report: Report, part: str) -> int:
    """Return the size of one part over all of a report's split arenas, a shared one counted once."""
    rows = {m.arena.group or m.name: getattr(m.arena, part) for m in report.models or () if m.arena}
    return sum(row.size for row in rows.values() if row)


def _grown(shares: Iterable[Share]) -> tuple[Share, ...]:
    return tuple(share for share in shares if share.bytes > 0)
