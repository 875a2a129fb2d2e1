"""The routines that TFLM's kernels link for every shape, and that some models never reach."""

from collections.abc import Collection, Iterable, Sequence

from budget.errors import BudgetError, listed
from budget.model.graph import Node
from budget.target import CMSIS_NN
from budget.tflm.backends.cmsis_nn import routines
from budget.tflm.backends.cmsis_nn.buffers import dense_as_conv, transposes_as_conv
from budget.tflm.backends.cmsis_nn.routines import (
    GENERAL,
    GROUPED,
    POINTWISE,
    ROW,
    STRIDED_POINTWISE,
    UNGROUPED,
)
from budget.tflm.ops.dense import is_per_channel
from budget.tflm.prepare import Prepared

_DENSE, _PER_CHANNEL = "arm_fully_connected_s8", "arm_fully_connected_per_channel_s8"
_TRANSPOSED = "arm_transpose_conv_s8"
_POOLS = {"AVERAGE_POOL_2D": "arm_avgpool", "MAX_POOL_2D": "arm_max_pool"}
# Each is called from another file than its own, as the linker's --wrap needs, and for these ops only.
BY_OP = {
    "CONV_2D": (POINTWISE, STRIDED_POINTWISE, ROW, GENERAL, GROUPED, UNGROUPED),
    "DEPTHWISE_CONV_2D": ("arm_depthwise_conv_3x3_s8", "arm_depthwise_conv_s8_opt", "arm_depthwise_conv_s8"),
    "FULLY_CONNECTED": (_DENSE, _PER_CHANNEL, POINTWISE),
    "TRANSPOSE_CONV": (_TRANSPOSED, GENERAL, GROUPED, UNGROUPED),
    **{op: (f"{stem}_s8", f"{stem}_s16") for op, stem in _POOLS.items()},
}
# What goes with those: each helper with the routines and the ops that call it.
_HELPERS = {
    "arm_nn_mat_mult_nt_t_s8": {POINTWISE, STRIDED_POINTWISE},
    "arm_nn_vec_mat_mult_t_s8": {_DENSE, "SVDF", "BATCH_MATMUL"},
    "arm_nn_vec_mat_mult_t_per_ch_s8": {_PER_CHANNEL},
    "arm_nn_transpose_conv_row_s8_s32": {_TRANSPOSED},
}
SOURCES = routines.SOURCES | {
    "micro/cmsis_nn/fully_connected.cc": "d4634aa8c79e",
    "micro/cmsis_nn/transpose_conv.cc": "c18d41de66ef",
    "cmsis/Source/FullyConnectedFunctions/arm_fully_connected_wrapper_s8.c": "8adb415e1c19",
    "cmsis/Source/ConvolutionFunctions/arm_transpose_conv_wrapper_s8.c": "252d2d42dffa",
}
_SHOWN = 3


def reached(models: Iterable[Prepared]) -> set[str]:
    """Return the names of those routines in BY_OP that some node of these models runs."""
    names: set[str] = set()
    for model in models:
        for node in model.graph.nodes:
            names.update(_of_node(node))
            if model.runtime.target.is_older and _was_general(node):
                names.update((GENERAL, UNGROUPED))
    return names


def _was_general(node: Node) -> bool:
    """Whether this is a 1x1 convolution that CMSIS-NN left to its general routine until 2023."""
    own = _of_node(node) if node.op == "CONV_2D" else ()
    return STRIDED_POINTWISE in own or (POINTWISE in own and node.input(0).shape[3] % 4 != 0)


def _of_node(node: Node) -> tuple[str, ...]:
    if node.is_custom or node.op not in BY_OP:
        return ()
    if node.op in _POOLS:
        bits = {"int8": 8, "int16": 16}.get(node.output.type)
        return (f"{_POOLS[node.op]}_s{bits}",) if bits else ()
    if not node.output.type == node.input(1).type == "int8":
        return ()
    if node.op == "FULLY_CONNECTED":
        if dense_as_conv(node):
            return (POINTWISE,)
        return (_PER_CHANNEL if is_per_channel(node) else _DENSE,)
    if node.op == "TRANSPOSE_CONV":
        return (GENERAL, UNGROUPED) if transposes_as_conv(node) else (_TRANSPOSED,)
    return routines.convolution(node) if node.op == "CONV_2D" else routines.depthwise(node)


def offered(ops: Collection[str]) -> set[str]:
    """Return the names of the routines that the kernels of these ops link, whatever the shapes."""
    return {name for op in ops for name in BY_OP.get(op, ())}


def unreached(models: Sequence[Prepared], reserved: Sequence[str] = ()) -> list[str]:
    """Return the sorted names of the routines that the models' kernels link, and that no node runs.

    There are none for other kernels than CMSIS-NN. Raises BudgetError where they cannot be known.
    """
    if models[0].runtime.target.kernel_set is not CMSIS_NN:
        return []
    if why := why_unknown(models, reserved):
        raise BudgetError(f"'specialise: shapes' is refused, because {why}", fix="Set 'specialise: on'.")
    return sorted(offered({op for model in models for op in model.graph.ops}) - reached(models))


def spared(models: Sequence[Prepared]) -> dict[str, str]:
    """Return the routines and helpers that 'specialise: shapes' would take out of a link.

    Each comes with an op that brings it in.
    """
    if models[0].runtime.target.kernel_set is not CMSIS_NN or why_unknown(models):
        return {}
    nodes = [node for model in models for node in model.graph.nodes]
    needed = reached(models) | {node.op for node in nodes}
    ops = sorted({node.op for node in nodes if _of_node(node)})
    gone = {name: op for op in ops for name in BY_OP[op] if name not in needed}
    for helper, callers in _HELPERS.items():
        if needed.isdisjoint(callers) and (lost := sorted(callers & gone.keys())):
            gone[helper] = gone[lost[0]]
    return gone


def why_unknown(models: Sequence[Prepared], reserved: Sequence[str] = ()) -> str | None:
    """Return what keeps the routines that a firmware reaches from being known. None if nothing does.

    With another TFLM than the one of SOURCES they are only expected, and a run has to verify them.
    """
    runtime = models[0].runtime
    if reserved:
        return f"'reserve_ops' keeps {listed(reserved, _SHOWN)} for later models, which may have any shapes"
    if not routines.is_known(runtime.target):
        return f"the choice of routines is known only for {routines.BUILD}"
    if own := sorted({op for model in models for op in model.graph.ops if op in runtime.declared}):
        return f"your own kernel for {listed(own, _SHOWN)} may call any routine"
    return None
