"""Limits on something that is no component: TFLM as a whole, one op, or one part of the split arenas."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from msgspec.structs import replace

from budget.config import Config
from budget.config.settings import TFLM, TFLM_COMPONENTS, Limit, is_op
from budget.errors import suggest
from budget.firmware.state import Firmware, SizedArena
from budget.limits.judge import Usage, capacity, limit_error
from budget.records.limits import Share
from budget.records.link import PARTS, Memory, Part

if TYPE_CHECKING:
    from budget.footprint.result import Footprint


def sum_usage(
    firmware: Firmware, limit: Limit, of_component: Callable[[Limit], Usage | None]
) -> Usage | None:
    """Return the figure of a limit whose name `is_sum`.

    `of_component` gives the figure of a limit on a component.
    """
    assert limit.memory
    if limit.name in PARTS:
        return _of_part(firmware, limit)
    if firmware.whole is None:
        return None
    footprint = firmware.whole.footprint
    names = [name for name in TFLM_COMPONENTS if footprint.component(name)] or ["interpreter"]
    if limit.name != TFLM:
        return _of_op(firmware, footprint, limit, of_component(replace(limit, name="kernels")))
    usages = {name: usage for name in names if (usage := of_component(replace(limit, name=name)))}
    first = next((usage for usage in usages.values() if usage.used is None), next(iter(usages.values())))
    if first.used is None:
        return first
    shares = [Share(name, usage.used or 0) for name, usage in usages.items()]
    # Bytes whose owner is in doubt matter only if they are not TFLM's already.
    gap = next((usage for usage in usages.values() if usage.gap and usage.unsure == math.inf), None)
    usage = (gap or first._replace(gap=""))._replace(used=sum(share.bytes for share in shares), shares=shares)
    return usage if gap else with_unsure_bytes(usage, footprint, limit.memory, ("application", "other"))


def is_sum(name: str, config: Config) -> bool:
    """Whether a limit's name is that of TFLM as a whole, of an op, or of a part of the split arenas.

    A component of the user's own keeps its name.
    """
    return (name in (TFLM, *PARTS) or is_op(name)) and all(name != own.name for own in config.components)


def is_of_op(part: Part, op: str) -> bool:
    """Whether a part of `kernels` is this op's code, alone or shared with some others."""
    return op in (part.name, *part.ops)


def with_unsure_bytes(usage: Usage, footprint: Footprint, memory: Memory, owners: Collection[str]) -> Usage:
    """Return the usage, with the bytes that count for those components and may be its own."""
    unsure = [(why, getattr(size, memory)) for why, owner, size in footprint.unsure if owner in owners]
    if not unsure:
        return usage
    cure = "Limit the total instead, or check a link by GNU ld without LTO."
    return usage._replace(gap=unsure[0][0], unsure=sum(size for _, size in unsure), cure=cure)


def _of_part(firmware: Firmware, limit: Limit) -> Usage | None:
    parts = [array for array in firmware.arrays if array.part == limit.name]
    if limit.memory != "sram" or (firmware.arenas and not parts):
        fault = "an arena takes no Flash" if parts else "no arena is split"
        raise limit_error(limit, fault, "Limit its sram, and set 'arena: {split: true}' under the model.")
    if not parts:
        return Usage(None, note="it needs the model", cure="List the model in budget.yaml.")
    shares = [Share(part.name, part.linked.size if part.linked else part.size) for part in parts]
    whole = capacity("sram", firmware.config.board, firmware.link)
    return Usage(sum(share.bytes for share in shares), shares, whole=whole)


def _of_op(firmware: Firmware, footprint: Footprint, limit: Limit, kernels: Usage | None) -> Usage | None:
    """Return the code that the op needs, with what it shares with other ops, and its data in the arenas."""
    if kernels is None or kernels.used is None:
        return kernels
    assert limit.memory
    row, op = footprint.component("kernels"), limit.name
    parts = [part for part in row.parts if is_of_op(part, op)] if row else []
    if not parts:
        known = {
            name for part in (row.parts if row else ()) for name in (*part.ops, part.name) if is_op(name)
        }
        raise limit_error(limit, f"the link has no code of '{op}'", suggest(op, sorted(known)))
    shares = [Share(part.name, getattr(part, limit.memory)) for part in parts]
    if limit.memory == "sram":
        shares.append(Share("its data in the arena", sum(_in_tail(arena, op) for arena in firmware.arenas)))
    usage = kernels._replace(used=sum(share.bytes for share in shares), shares=shares)
    if limit.memory == "sram" and not all(arena.needs.steps for arena in firmware.arenas):
        return usage._replace(gap="a measured arena does not show each op's share", unsure=math.inf)
    if usage.gap and usage.unsure == math.inf:
        return usage
    return with_unsure_bytes(usage, footprint, limit.memory, (*TFLM_COMPONENTS, "application", "other"))


def _in_tail(arena: SizedArena, op: str) -> int:
    places = {node.place for model in arena.members for node in model.graph.nodes if node.op == op}
    return max(
        sum(each.size for each in model.arena.allocations if each.label in places) for model in arena.members
    )
