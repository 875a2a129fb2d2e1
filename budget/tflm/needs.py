"""What each node takes from the arena, by the op table or by the user's declaration."""

from budget.errors import BudgetError, printable
from budget.tflm.kernel import Allocations, Needs
from budget.tflm.prepare import Prepared, PreparedNode
from budget.tflm.runtime import Runtime

MAX_SCRATCH_REQUESTS = 12  # per node


_FIGURES = "'persistent' and 'scratch' bytes for each under 'ops:' in budget.yaml"
_FIX = (
    "Run 'budget measure' on your library, and set 'arena: {source: measured}' under the model. "
    f"Or declare {_FIGURES}."
)
_FIX_UNMEASURED = f"Declare {_FIGURES}. Or use 'generate --only resolver', and 'check' with no model."


class UnknownNeeds(BudgetError):
    """The model can run, but the memory of some of its kernels is neither known nor declared."""


def node_needs(model: Prepared) -> tuple[Needs, ...]:
    runtime = model.runtime
    needs = [_needs(prepared, runtime) for prepared in model.nodes]
    unknown = [prepared.node for prepared, found in zip(model.nodes, needs, strict=True) if found is None]
    if unknown:
        names = ", ".join(list(dict.fromkeys(printable(node.op) for node in unknown))[:20])
        kernels = "" if unknown[0].is_custom else f" with {runtime.target.kernels} kernels"
        raise UnknownNeeds(
            f"the arena cannot be computed, because the memory needs of {names}{kernels} are not known",
            file=model.graph.source,
            place=unknown[0].place,
            fix=_FIX if runtime.backend.can_be_measured else _FIX_UNMEASURED,
        )
    return tuple(found for found in needs if found)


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
        return Needs(node, options, mine.persistent or (), prepared.kept, scratch, views, is_declared=True)
    if memory is None:
        return None
    init = memory.init if isinstance(memory.init, int) else memory.init(target)
    doubt = memory.doubt(node, target) if memory.doubt else None
    persistent = (*prepared.kept, *memory.persistent(node, target))
    scratch = tuple(memory.scratch(node, target))
    return Needs(node, options, (init,) if init else (), persistent, scratch, views, doubt=doubt)
