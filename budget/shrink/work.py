"""What rerouting 1x1 convolutions costs in instructions, and when the Flash that it saves is worth that."""

from collections.abc import Sequence

from budget.model.graph import Node
from budget.tflm.backends.cmsis_nn import shapes
from budget.tflm.backends.cmsis_nn.overlap import extra_instructions
from budget.tflm.backends.cmsis_nn.routines import POINTWISE, STRIDED_POINTWISE
from budget.tflm.prepare import Prepared

_PER_MAC = 1.75  # instructions; CMSIS-NN's best case, so the work of a model is not overrated
_MOST_WORK = 1.1  # of the original's


def extra_work_note(rerouted: Sequence[Node]) -> str:
    return (
        f"A slower routine runs {len(rerouted)} of its 1x1 convolutions, for about "
        f"{float(f'{_extra(rerouted):.2g}'):,.0f} more instructions. 'budget measure' counts them."
    )


def is_worth_rerouting(
    original: Prepared, current: Prepared, new: Prepared, rerouted: Sequence[Node]
) -> bool:
    """Whether `new` does without the 1x1 routine, needs no other in its place, and is not much slower."""
    reached = shapes.reached([new])
    is_narrower = reached < shapes.reached([current]) and reached.isdisjoint((POINTWISE, STRIDED_POINTWISE))
    return is_narrower and _macs(new) + _extra(rerouted) / _PER_MAC <= _MOST_WORK * _macs(original)


def _extra(rerouted: Sequence[Node]) -> int:
    return sum(map(extra_instructions, rerouted))


def _macs(model: Prepared) -> int:
    return sum(kernel.macs(node) for node, kernel, *_ in model.nodes if kernel and kernel.macs)
