"""What an older TFLM would do to the models, for generated code that is to test the tree itself."""

from collections.abc import Sequence

from msgspec.structs import replace

from budget.codegen.age import Concerns
from budget.config import Config
from budget.errors import BudgetError
from budget.firmware.models import arenas_as_set, prepare_as_set
from budget.firmware.state import SizedArena
from budget.model.graph import Graph
from budget.target import OLDER, Quirk
from budget.tflm.older import has_single_zero_points
from budget.tflm.ops.dense import is_per_channel
from budget.tflm.runtime import Runtime


def kernel_concerns(graphs: Sequence[Graph], config: Config) -> Concerns:
    """Return what an older TFLM's kernels would do to these models, whatever the arena.

    There are no concerns if the tree's age is known.
    """
    mine = config.ops.get("FULLY_CONNECTED")
    if config.target.release:
        return Concerns()
    dense = (node for graph in graphs for node in graph.nodes if node.op == "FULLY_CONNECTED")
    return Concerns(
        per_channel=not (mine and "per-channel" in mine.accept) and any(map(is_per_channel, dense)),
        on_esp=config.target.kernel_set.has_chips,
        single_zero_points=any(map(has_single_zero_points, graphs)),
    )


def arena_concerns(arena: SizedArena, config: Config) -> Concerns:
    """Return the kernels' concerns, with any larger minimum or obstacle that an older TFLM brings."""
    concerns, today = kernel_concerns([model.graph for model in arena.members], config), arena.needs
    if config.target.release or today.is_measured or today.unknown:
        return concerns
    target = replace(config.target, release=OLDER, quirks=(Quirk.OLD_LSTM, Quirk.ONE_PLAN))
    runtime = Runtime(target, config.ops)
    try:
        prepared = [prepare_as_set(model.graph, model.settings, runtime) for model in arena.members]
        bounds = arenas_as_set(prepared, arena.settings)
    except BudgetError as error:
        return concerns._replace(obstacle=error.reason)
    for model, bound in zip(arena.members, bounds, strict=True):
        faults = [
            each.text
            for each in bound.warnings
            if each.severity == "fault" and each not in model.arena.warnings
        ]
        doubts = [
            f"{op}: {doubt}" for op, doubt in bound.unchecked if (op, doubt) not in model.arena.unchecked
        ]
        if new := [*faults, *doubts]:
            return concerns._replace(obstacle=new[0])
    if any(old > new for old, new in zip(bounds[0].parts, today.parts, strict=True)):
        return concerns._replace(obstacle="its two arenas may have to be larger")
    return concerns._replace(minimum=bounds[0].minimum if bounds[0].minimum > today.minimum else None)
