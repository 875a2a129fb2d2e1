"""Compute an arena, by replaying what TFLM does when it allocates a model."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from budget.arena.head import head_buffers
from budget.arena.lifetimes import NEVER, lifetimes
from budget.arena.planner import head_size, lower_bound, place
from budget.arena.result import Allocation, Arena, Step
from budget.arena.startup import Peak, Startup
from budget.errors import BudgetError
from budget.model.graph import Graph
from budget.records.models import Buffer
from budget.target import EARLY, Quirk, round_up
from budget.tflm import older
from budget.tflm.calls import callees
from budget.tflm.kernel import Caution, Needs
from budget.tflm.needs import node_needs, possible_needs
from budget.tflm.ops import ethos_u
from budget.tflm.prepare import Prepared, prepare
from budget.tflm.runtime import Runtime


class _Planned(NamedTuple):
    model: Prepared
    needs: tuple[Needs, ...]
    buffers: tuple[Buffer, ...]
    steps: tuple[Step, ...]


def arena_for(model: Prepared) -> Arena:
    """Return the arena of a model that has an allocator to itself."""
    return arenas_for([model])[0]


def arenas_for(models: Sequence[Prepared]) -> tuple[Arena, ...]:
    """Return the arena of one MicroAllocator on which these models are allocated, in this order.

    There is one result for each model. All have the same sizes and tail, and each its model's own buffers.
    Raises UnknownNeeds rather than guess.
    """
    # With more scratch the greedy plan can come out smaller, so every form is tried, not only the largest.
    tried = [_replay(list(map(_plan, models, needs))) for needs in _in_each_form(models)]
    worst = max(tried, key=lambda arenas: (arenas[0].minimum, arenas[0].used))
    if not models[0].runtime.target.is_older and all(_is_same_plan(each, worst) for each in tried):
        return worst
    is_bound = models[0].runtime.target.release != EARLY  # such a tree may have forms that nobody has read
    return tuple(
        replace(_enough_for(arena, [each[0] for each in tried]), at_most=is_bound) for arena in worst
    )


def _in_each_form(models: Sequence[Prepared]) -> Iterator[list[tuple[Needs, ...]]]:
    """Yield the models' needs for each form that their kernels may have, each distinct one once."""
    seen = []
    for runtime in models[0].runtime.variants({op for model in models for op in model.graph.ops}):
        variants = [model._replace(runtime=runtime) for model in models]
        for needs in (
            possible_needs(variants) if runtime.target.is_older else [list(map(node_needs, variants))]
        ):
            if needs not in seen:
                seen.append(needs)
                yield needs


def _is_same_plan(these: Sequence[Arena], those: Sequence[Arena]) -> bool:
    pairs = zip(these, those, strict=True)
    return all((a.minimum, a.tail, a.buffers) == (b.minimum, b.tail, b.buffers) for a, b in pairs)


def in_turn(arenas: Sequence[Arena]) -> tuple[Arena, ...]:
    """Return the arenas of models that replace each other, with a minimum that is enough for them all.

    Each model is on a new allocator.
    """
    return tuple(_enough_for(arena, arenas) for arena in arenas)


def _enough_for(arena: Arena, others: Sequence[Arena]) -> Arena:
    """Return `arena` with the minimum of whichever of `others` needs most, part by part if it is split."""
    most = max(others, key=lambda other: (other.minimum, other.used))
    parts = tuple(map(max, zip(*(other.parts for other in others), strict=True)))
    return replace(
        arena, minimum=sum(parts) or most.minimum, phase=most.phase, reason=most.reason, parts=parts
    )


def arenas_of_size(models: Sequence[Prepared], *sizes: int) -> tuple[Arena, ...]:
    """Return arenas whose minimum is the user's size, for models with kernels whose memory is not known.

    The minimum is higher only where the rest of the models is certain to need more. A split arena has two
    sizes.
    """
    plans = [_plan(model, node_needs(model, partly=True)) for model in models]
    unknown = tuple(sorted({need.node.op for plan in plans for need in plan.needs if need.is_unknown}))
    arenas = _replay(plans)
    # The unknown scratch could change the greedy plan for the better, but no plan is below the lower bound.
    head = max(min(head_size(plan.buffers), lower_bound(plan.buffers)) for plan in plans)
    known = (arenas[0].tail, head) if sizes[1:] else (max(head + arenas[0].tail, arenas[0].startup_peak),)
    least = tuple(map(max, map(round_up, known), sizes))
    reason = "what is known of it, which is not all" if least != sizes else "the fixed size, taken on trust"
    return tuple(
        Arena(
            head=0,
            tail=0,
            minimum=sum(least),
            phase="steady",
            reason=reason,
            resource_variables=arena.resource_variables,
            buffers=(),
            steps=(),
            allocations=(),
            warnings=arena.warnings,
            fast_scratch=arena.fast_scratch,
            unknown=unknown,
            parts=least if sizes[1:] else (),
        )
        for arena in arenas
    )


def _replay(plans: list[_Planned]) -> tuple[Arena, ...]:
    """Return each model's arena, from allocating them all in order on one allocator."""
    head = max(head_size(plan.buffers) for plan in plans)
    startup, peak, parts = _allocate(plans, head)
    # A model's start-up peak is highest when all the other tails are already there.
    rotated = (_allocate(plans[i:] + plans[:i], head)[1].size for i in range(1, len(plans)))
    minimum, worst = round_up(peak.size), round_up(max(rotated, default=0))
    order = []
    if worst > minimum:
        order.append(Caution(f"allocating the models in another order takes {worst:,} B", "remark"))
    needs = [need for plan in plans for need in plan.needs]
    kernels = (node.kernel for plan in plans for node in plan.model.nodes if node.kernel)
    options = {kernel.options for kernel in kernels if kernel.options}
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
            unchecked=tuple(sorted({(need.node.op, need.doubt) for need in needs if need.doubt})),
            warnings=(
                *_warnings(plan.model.graph, plan.buffers),
                *plan.model.runtime.backend.warnings(plan.needs, plan.model.runtime.target),
                *_of_this_tree(plan.model, startup.allocations),
                *(order if plan is plans[0] else ()),
            ),
            prepare_peaks=tuple(peak.size for peak in startup.peaks if peak.phase == "prepare"),
            startup_peak=max(peak.size for peak in startup.peaks),
            fast_scratch=ethos_u.fast_scratch(plan.model.graph.nodes),
            separate_variables=plan.model.separate_variables,
            parts=parts,
            options=tuple(sorted(options)),
        )
        for plan in plans
    )


def with_margin(minimum: int, margin: int) -> int:
    """Return the minimum plus a margin in bytes, as a whole number of alignment units."""
    return round_up(minimum + margin)


def _plan(model: Prepared, needs: tuple[Needs, ...]) -> _Planned:
    spans = lifetimes(model.graph)
    return _Planned(model, needs, place(head_buffers(model, needs, spans)), tuple(spans.steps))


def _allocate(plans: Sequence[_Planned], head: int) -> tuple[Startup, Peak, tuple[int, ...]]:
    """Return the replay, the moment that sets the minimum, and the minimum's parts if the arena is split."""
    is_split = plans[0].model.is_split
    startup = Startup(plans[0].model.runtime.abi, is_split)
    for plan in plans:
        startup.allocate(plan.model, plan.needs, len(plan.buffers))
    steady = Peak(head + startup.tail, "steady", "the head and the tail", startup.tail)
    # A control op's views are still there when the first node that it calls makes its own.
    needs = [need for plan in plans for need in plan.needs if need.eval_views]
    views = sum(need.eval_views for need in needs if callees(need.node))
    views += max((need.eval_views for need in needs if not callees(need.node)), default=0)
    reason = "the head, the tail and a kernel's temporary tensors"
    peaks = [steady, Peak(steady.size + views, "temporary", reason, startup.tail), *startup.peaks]
    if not is_split:
        return startup, max(peaks, key=lambda peak: round_up(peak.size)), ()
    # The other part cannot lend a peak the room that it does not need yet.
    peak = max(peaks, key=lambda peak: round_up(peak.size - peak.tail))
    parts = round_up(startup.tail), round_up(peak.size - peak.tail)
    return startup, peak._replace(size=sum(parts)), parts


def _of_this_tree(model: Prepared, allocations: Sequence[Allocation]) -> Iterator[Caution]:
    """Yield what may go wrong on this TFLM, and would not on today's."""
    target = model.runtime.target
    if target.is_older:
        yield from older.doubts(model.graph, target)
        # Until February 2023, RESHAPE wrote the size that it works out into the model itself.
        for each in (each for each in model.nodes if each.node.op == "RESHAPE" and each.kept):
            yield Caution(
                f"{each.node.place} has a shape with -1, which a TFLM of this age may write to Flash"
            )
    if Quirk.SHORT_CONV_DATA in target.quirks:
        places = {node.place for node in model.graph.nodes if node.op == "CONV_2D"}
        for before, own in pairwise(allocations):
            if (
                own.kind == "op data"
                and own.label in places
                and own.end - before.end < own.size + older.OVERRUN
            ):
                yield Caution(
                    f"before esp-tflite-micro 1.3.4, {own.label} overwrites the {before.kind} above its own"
                )


def _warnings(graph: Graph, buffers: Sequence[Buffer]) -> Iterator[Caution]:
    """Yield what may go wrong on the device with any kernels, although TFLM accepts the model."""
    for tensor in graph.subgraphs[0].inputs:
        if tensor.is_dynamic:
            yield Caution(
                f"{tensor} has an open dimension, and TFLM runs it as {list(tensor.shape)}", "remark"
            )
    # The NPU writes its own scratch tensors.
    scratch = {(n.subgraph, t.index) for n in graph.nodes if n.op == ethos_u.OP for t in n.operands[2:4]}
    for buffer in (buffer for buffer in buffers if (buffer.subgraph, buffer.index) not in scratch):
        if buffer.kind == "tensor" and buffer.first == NEVER != buffer.last:
            tensor = graph.subgraphs[buffer.subgraph].tensors[buffer.index]
            if not tensor.is_variable:
                yield Caution(f"{tensor} is read but has no data and is never written")
                break


def spare_of(graphs: Sequence[Graph], runtime: Runtime) -> int:
    """Return how much more these models need of one arena while they are set up than they use afterwards.

    It only tells a search where to start, so it is 0 for models whose arena cannot be computed.
    """
    try:
        arena = arenas_for([prepare(graph, runtime) for graph in graphs])[0]
    except BudgetError:
        return 0
    return arena.minimum - round_up(arena.used)
