"""The arena that TFLM needs for a model, to the byte."""

from collections.abc import Mapping, Sequence

from budget.arena.head import head_buffers
from budget.arena.lifetimes import lifetimes
from budget.arena.planner import head_size, place
from budget.arena.result import Arena, Buffer, Step
from budget.arena.startup import Peak, Startup
from budget.arena.warnings import find_warnings
from budget.model import Graph
from budget.target import DeclaredOp, Target
from budget.tflm.abi import Abi, round_up
from budget.tflm.needs import Needs, node_needs
from budget.tflm.prepare import prepare

__all__ = ["Arena", "compute_arena", "compute_shared_arena", "with_margin"]


def compute_arena(graph: Graph, target: Target, declared: Mapping[str, DeclaredOp] | None = None) -> Arena:
    """Raises BudgetError for a model that cannot run, and UnknownNeeds where a figure would be a guess."""
    return compute_shared_arena([graph], target, declared)


def compute_shared_arena(
    graphs: Sequence[Graph], target: Target, declared: Mapping[str, DeclaredOp] | None = None
) -> Arena:
    """The arena of one MicroAllocator on which these models are allocated, in this order.

    The models take turns in the head, so the buffers and steps are those of the model with the largest.
    """
    startup = Startup(Abi.of(target))
    plans: list[tuple[tuple[Buffer, ...], tuple[Step, ...]]] = []
    all_needs: list[Needs] = []
    warnings: list[str] = []
    variables = 0
    for graph in graphs:
        model = prepare(graph, target, declared or {})
        needs = node_needs(model, target, declared or {})
        spans = lifetimes(model.graph)
        buffers = place(head_buffers(model, needs, spans))
        startup.allocate(model, needs, len(buffers))
        plans.append((buffers, tuple(spans.steps)))
        all_needs += needs
        warnings += find_warnings(model.graph, target, needs, buffers)
        variables += model.resource_variables
    buffers, steps = max(plans, key=lambda plan: head_size(plan[0]))
    head = head_size(buffers)
    steady = Peak(head + startup.tail, "steady", "the head and the tail")
    peak = max([steady, *startup.peaks], key=lambda peak: round_up(peak.size))
    return Arena(
        head=head,
        tail=startup.tail,
        minimum=round_up(peak.size),
        phase=peak.phase,
        reason=peak.reason,
        resource_variables=variables,
        buffers=buffers,
        steps=steps,
        allocations=tuple(startup.allocations),
        declared=tuple(sorted({need.node.op for need in all_needs if need.is_declared})),
        unchecked=tuple(sorted({f"{need.node.op}: {need.doubt}" for need in all_needs if need.doubt})),
        warnings=tuple(warnings),
        prepare_peaks=tuple(peak.size for peak in startup.peaks if peak.phase == "prepare"),
    )


def with_margin(minimum: int, margin: int) -> int:
    """The minimum plus a margin in bytes, as a whole number of alignment units."""
    return round_up(minimum + margin)
