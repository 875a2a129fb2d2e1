"""The arena that TFLM needs for a model, to the byte."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from budget.arena.head import head_buffers
from budget.arena.lifetimes import lifetimes
from budget.arena.planner import head_size, place
from budget.arena.result import Arena, Buffer, Step
from budget.arena.startup import Peak, Startup
from budget.arena.warnings import find_warnings
from budget.model import Graph
from budget.target import DeclaredOp, Target, round_up
from budget.tflm.abi import Abi
from budget.tflm.needs import Needs, node_needs
from budget.tflm.prepare import Prepared, prepare

__all__ = ["Arena", "compute_arena", "compute_shared_arena", "with_margin"]


class _Planned(NamedTuple):
    model: Prepared
    needs: tuple[Needs, ...]
    buffers: tuple[Buffer, ...]
    steps: tuple[Step, ...]


def compute_arena(graph: Graph, target: Target, declared: Mapping[str, DeclaredOp] | None = None) -> Arena:
    """Raises BudgetError for a model that cannot run, and UnknownNeeds where a figure would be a guess."""
    return compute_shared_arena([graph], target, declared)[0]


def compute_shared_arena(
    graphs: Sequence[Graph], target: Target, declared: Mapping[str, DeclaredOp] | None = None
) -> tuple[Arena, ...]:
    """The arena of one MicroAllocator on which these models are allocated, in this order.

    There is one result for each model. All have the same sizes and tail, and each its model's own buffers.
    """
    plans = [_plan(graph, target, declared or {}) for graph in graphs]
    head = max(head_size(plan.buffers) for plan in plans)
    startup, peak = _allocate(plans, head, target)
    # A model's start-up peak is highest when all the other tails are already there.
    rotated = (_allocate(plans[i:] + plans[:i], head, target)[1].size for i in range(1, len(plans)))
    minimum, worst = round_up(peak.size), round_up(max(rotated, default=0))
    order = [f"allocating the models in another order takes {worst:,} B"] if worst > minimum else []
    needs = [need for plan in plans for need in plan.needs]
    return tuple(
        Arena(
            head=head,
            tail=startup.tail,
            minimum=minimum,
            phase=peak.phase,
            reason=peak.reason,
            resource_variables=plan.model.resource_variables,
            buffers=plan.buffers,
            steps=plan.steps,
            allocations=tuple(startup.allocations),
            declared=tuple(sorted({need.node.op for need in needs if need.is_declared})),
            unchecked=tuple(sorted({f"{need.node.op}: {need.doubt}" for need in needs if need.doubt})),
            warnings=(
                *find_warnings(plan.model.graph, target, plan.needs, plan.buffers),
                *(order if plan is plans[0] else ()),
            ),
            prepare_peaks=tuple(peak.size for peak in startup.peaks if peak.phase == "prepare"),
            startup_peak=max(peak.size for peak in startup.peaks),
        )
        for plan in plans
    )


def with_margin(minimum: int, margin: int) -> int:
    """The minimum plus a margin in bytes, as a whole number of alignment units."""
    return round_up(minimum + margin)


def _plan(graph: Graph, target: Target, declared: Mapping[str, DeclaredOp]) -> _Planned:
    model = prepare(graph, target, declared)
    needs = node_needs(model, target, declared)
    spans = lifetimes(model.graph)
    return _Planned(model, needs, place(head_buffers(model, needs, spans)), tuple(spans.steps))


def _allocate(plans: Sequence[_Planned], head: int, target: Target) -> tuple[Startup, Peak]:
    startup = Startup(Abi.of(target))
    for plan in plans:
        startup.allocate(plan.model, plan.needs, len(plan.buffers))
    steady = Peak(head + startup.tail, "steady", "the head and the tail")
    return startup, max([steady, *startup.peaks], key=lambda peak: round_up(peak.size))
