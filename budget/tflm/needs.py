"""What each node takes from the arena, by the op table or by the user's declaration."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from budget.errors import BudgetError, printable
from budget.model.graph import Node
from budget.target import round_up
from budget.tflm.kernel import Allocations, Needs, NoRule, Refusal
from budget.tflm.prepare import MISFIT, Prepared, PreparedNode
from budget.tflm.runtime import Runtime

MAX_SCRATCH_REQUESTS = 12  # per node

_FIGURES = "'persistent' and 'scratch' bytes for each under 'ops:' in budget.yaml"
_MEASURE = "Run 'budget measure' on your library, and set 'arena: {source: measured}' under the model."
_FIX_SIZE = "Or fix the arena with --arena-size or 'arena: {size: SIZE}', which stays unverified until a run."


class UnknownNeeds(BudgetError):
    """The model can run, but the memory of some of its kernels is neither known nor declared."""


def node_needs(model: Prepared, *, partly: bool = False) -> tuple[Needs, ...]:
    """Return what each node takes from the arena. Raises UnknownNeeds if some kernel's memory is not known.

    With `partly`, such a kernel counts as taking none instead.
    """
    needs, reasons = [], []
    for prepared in model.nodes:
        try:
            found = _needs(prepared, model.runtime)
        except NoRule as reason:
            found = None
            reasons.append(reason)
        except (Refusal, *MISFIT) as error:
            if prepared.is_unchecked:
                found = None
            elif isinstance(error, Refusal):
                place = prepared.node.place
                raise BudgetError(error.fault, file=model.graph.source, place=place, fix=error.fix) from None
            else:
                raise
        if found is None:
            found = Needs(
                prepared.node,
                options=None,
                init=(),
                persistent=prepared.kept,
                scratch=(),
                views=0,
                is_unknown=True,
            )
        needs.append(found)
    unknown = [need.node for need in needs if need.is_unknown]
    if unknown and not partly:
        raise _unknown_needs(model, unknown, reasons)
    return tuple(needs)


def possible_needs(models: Sequence[Prepared]) -> Iterator[list[tuple[Needs, ...]]]:
    """Yield each model's needs in an older tree, for each choice among the forms that differ in size."""
    runtime, choices = models[0].runtime, []
    for model in models:
        node_needs(model)  # which refuses what is not known in any form
    for op in sorted({op for model in models for op in model.graph.ops}):
        distinct = {}
        for form in runtime.forms(op):
            own = (need for model in models for need in node_needs(_with_forms(model, {op: form}, only=op)))
            distinct[tuple((need.init, need.persistent, *map(round_up, need.scratch)) for need in own)] = form
        if distinct:
            choices.append([(op, form) for form in distinct.values()])
    for chosen in itertools.product(*choices):
        yield [node_needs(_with_forms(model, dict(chosen))) for model in models]


def _with_forms(model: Prepared, forms: Mapping[str, Allocations], only: str | None = None) -> Prepared:
    nodes = (
        each._replace(kernel=each.kernel._replace(memory=forms[each.node.op]))
        if each.kernel and each.node.op in forms
        else each
        for each in model.nodes
        if only in (None, each.node.op)
    )
    return model._replace(nodes=tuple(nodes))


def _unknown_needs(model: Prepared, nodes: Sequence[Node], reasons: Sequence[NoRule]) -> UnknownNeeds:
    names = ", ".join(list(dict.fromkeys(printable(node.op) for node in nodes))[:20])
    kernels = "" if nodes[0].is_custom else f" with {model.runtime.target.kernels} kernels"
    fault = f"the arena cannot be computed, because the memory needs of {names}{kernels} are not known"
    if reasons:
        fault, fix = f"{fault}: {reasons[0].reason}", reasons[0].fix
    elif model.runtime.backend.can_be_measured:
        fix = f"{_MEASURE} Or declare {_FIGURES}."
    else:
        fix = f"Declare {_FIGURES}."
    reason = reasons[0].reason if reasons else ""
    return UnknownNeeds(
        fault, file=model.graph.source, place=nodes[0].place, fix=f"{fix} {_FIX_SIZE}", reason=reason
    )


def _needs(prepared: PreparedNode, runtime: Runtime) -> Needs | None:
    node, kernel, target = prepared.node, prepared.kernel, runtime.target
    mine, reference = runtime.declared.get(node.op), kernel and runtime.release.kernel(node)
    options = kernel.options.layout(target) if kernel and kernel.options else None
    memory = kernel.memory if kernel else None
    # A declared kernel is taken to make the views of TFLM's own, or else one of each operand.
    viewed = (memory or (reference and reference.memory) or Allocations()).viewed(node)
    views = sum(sum(runtime.abi.view(tensor)) for tensor in viewed)
    if mine and (mine.persistent is not None or mine.scratch is not None):
        scratch = mine.scratch or ()
        if len(scratch) > MAX_SCRATCH_REQUESTS:
            raise BudgetError(
                f"{len(scratch)} scratch buffers are declared, and TFLM allows {MAX_SCRATCH_REQUESTS}",
                place=node.place,
                fix="Merge some of them.",
            )
        return Needs(
            node,
            options=options,
            init=mine.persistent or (),
            persistent=prepared.kept,
            scratch=scratch,
            views=views,
            is_declared=True,
        )
    if memory is None:
        return None
    init = memory.init if isinstance(memory.init, int) else memory.init(target)
    doubt = memory.doubt(node, target) if memory.doubt else None
    persistent = (*prepared.kept, *memory.persistent(node, target))
    scratch = tuple(memory.scratch(node, target))
    made = (*filter(None, [init]), *memory.state(node, target))
    late = sum(sum(runtime.abi.view(t)) for t in Allocations(views=memory.eval_views).viewed(node))
    return Needs(
        node,
        options=options,
        init=made,
        persistent=persistent,
        scratch=scratch,
        views=views,
        doubt=doubt,
        eval_views=late,
    )
