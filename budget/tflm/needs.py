"""What each node takes from the arena, by the op table or by the user's declaration."""

from collections.abc import Mapping
from dataclasses import dataclass

from budget.errors import BudgetError, printable
from budget.model import Node
from budget.target import DeclaredOp, Target
from budget.tflm.abi import Abi
from budget.tflm.kernel import Kernel, Memory
from budget.tflm.prepare import Prepared, PreparedNode

MAX_SCRATCH_REQUESTS = 12  # per node

_ESP_NN_OWN_MEMORY = frozenset({"CONV_2D", "DEPTHWISE_CONV_2D", "SOFTMAX"})
_ESP_NN_REPLACED = frozenset({"ADD", "MUL", "FULLY_CONNECTED", "AVERAGE_POOL_2D", "MAX_POOL_2D"})

_FIGURES = "'persistent' and 'scratch' bytes for each under 'ops:' in budget.yaml"
_FIX = (
    "Run 'budget measure' on your library, and set 'arena: {source: measured}' under the model. "
    f"Or declare {_FIGURES}."
)
# ESP-NN is for Xtensa and RISC-V cores, which are not emulated.
_FIX_ESP_NN = f"Declare {_FIGURES}. Or use 'generate --only resolver', and 'check' with no model."


class UnknownNeeds(BudgetError):
    """The model can run, but the memory of some of its kernels is neither known nor declared."""


@dataclass(frozen=True, slots=True)
class Needs:
    node: Node
    options: tuple[int, int] | None  # size and alignment
    init: tuple[int, ...]
    persistent: tuple[int, ...]
    scratch: tuple[int, ...]
    views: int  # temporary bytes during Prepare
    is_declared: bool = False
    doubt: str | None = None


def node_needs(model: Prepared, target: Target, declared: Mapping[str, DeclaredOp]) -> tuple[Needs, ...]:
    needs = [_needs(prepared, target, declared.get(prepared.node.op)) for prepared in model.nodes]
    unknown = [prepared.node for prepared, found in zip(model.nodes, needs, strict=True) if found is None]
    if unknown:
        names = ", ".join(list(dict.fromkeys(printable(node.op) for node in unknown))[:20])
        kernels = "" if unknown[0].is_custom else f" with {target.kernels} kernels"
        raise UnknownNeeds(
            f"the arena cannot be computed, because the memory needs of {names}{kernels} are not known",
            file=model.graph.source,
            place=unknown[0].place,
            fix=_FIX_ESP_NN if target.kernels == "esp-nn" else _FIX,
        )
    return tuple(found for found in needs if found)


def _memory(op: str, kernel: Kernel, target: Target) -> Memory | None:
    if target.kernels == "cmsis-nn":
        return kernel.cmsis_nn or kernel.memory
    if target.kernels == "vendor" or (target.kernels == "esp-nn" and op in _ESP_NN_OWN_MEMORY):
        return None
    return kernel.memory


def _needs(prepared: PreparedNode, target: Target, mine: DeclaredOp | None) -> Needs | None:
    node, kernel, abi = prepared.node, prepared.kernel, Abi.of(target)
    options = kernel.options.layout(target) if kernel and kernel.options else None
    memory = _memory(node.op, kernel, target) if kernel else None
    # A declared kernel is taken to make the views of TFLM's own, or else one of each operand.
    viewed = (memory or (kernel.memory if kernel else None) or Memory()).viewed(node)
    views = sum(sum(abi.view(tensor)) for tensor in viewed)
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
    if target.kernels == "esp-nn" and node.op in _ESP_NN_REPLACED:
        doubt = "ESP-NN's kernel is taken to allocate as the reference kernel does"
    persistent = (*prepared.kept, *memory.persistent(node, target))
    scratch = tuple(memory.scratch(node, target))
    return Needs(node, options, (init,) if init else (), persistent, scratch, views, doubt=doubt)
