"""Which outputs of CMSIS-NN's kernels may grow into their inputs."""

from msgspec.structs import replace

from budget.model.graph import Node
from budget.tflm.abi import tensor_bytes
from budget.tflm.backends import reference_leads
from budget.tflm.backends.cmsis_nn import routines
from budget.tflm.backends.leads import Traced, raster_lead

_SOURCES = {
    "micro/cmsis_nn/add.cc": "5208f9dad1ce",
    "micro/cmsis_nn/mul.cc": "8e9e73d20755",
    "cmsis/Source/BasicMathFunctions/arm_elementwise_add_s8.c": "610c254985d5",
    "cmsis/Source/BasicMathFunctions/arm_elementwise_mul_s8.c": "7d75f477cc89",
    "cmsis/Source/ConvolutionFunctions/arm_depthwise_conv_3x3_s8.c": "406b043b170d",
    "cmsis/Source/ConvolutionFunctions/arm_depthwise_conv_s8.c": "5c03d5591398",
    "cmsis/Source/ConvolutionFunctions/arm_nn_mat_mult_kernel_s8_s16.c": "e6631e6ca35b",
    "cmsis/Source/PoolingFunctions/arm_avgpool_s8.c": "1007e220c0f2",
    "cmsis/Source/PoolingFunctions/arm_max_pool_s8.c": "89789be3e85b",
}
_LARGEST_SIDE = 2**16 - 1  # the general convolution keeps its sizes in 16 bits


def _routines(node: Node) -> tuple[str, ...]:
    choose = {"CONV_2D": routines.convolution, "DEPTHWISE_CONV_2D": routines.depthwise}.get(node.op)
    return choose(node) if choose and node.output.type == "int8" else ()


def _lead(node: Node) -> int:
    if node.output.type == "int8" and node.op == "CONV_2D":
        # The general routine copies a window before it writes. The others pass over the input several times.
        is_one_pass = routines.UNGROUPED in _routines(node)
        return raster_lead(node, reads_first=True) if is_one_pass else tensor_bytes(node.output)
    if node.output.type == "int8" and node.op == "MAX_POOL_2D":
        return raster_lead(node, reads_first=False)  # it keeps the maximum so far in the output
    return reference_leads.lead(node)


def _rerouted(node: Node) -> Node | None:
    """Return a 1x1 convolution with a dilation added. None for any other node, or one that is too large.

    Dilation means nothing to a 1x1 filter, but makes CMSIS-NN choose its general routine.
    """
    is_pointwise = _routines(node) in ((routines.POINTWISE,), (routines.STRIDED_POINTWISE,))
    if (
        not is_pointwise
        or max(*node.input(0).shape, *node.output.shape, *node.options.values()) > _LARGEST_SIDE
    ):
        return None
    return replace(node, options={**node.options, "dilation_w_factor": 2})


def is_rerouted(node: Node) -> bool:
    """Whether this is a 1x1 convolution that a dilation sends to the general routine."""
    is_1x1 = routines.UNGROUPED in _routines(node) and node.input(1).shape[1:3] == (1, 1)
    return is_1x1 and node.option("dilation_w_factor") > 1


def extra_instructions(node: Node) -> int:
    """Return about how many more instructions a 1x1 convolution takes once it is rerouted.

    The formula is a fit, within 7%, to 30 sizes of layer on a Cortex-M4 at -O2.
    """
    depth, channels = node.input(0).shape[3], node.output.shape[3]
    return round(node.output.count // channels * (171 + 2.8 * depth + (4.4 + 0.17 * depth) * channels))


TRACED = Traced(
    covers=routines.is_known,
    condition=f"defined(CMSIS_NN) && {routines.CONDITION}",
    build=f"{routines.BUILD} with -DCMSIS_NN",
    sources=reference_leads.SHARED_SOURCES | routines.SOURCES | _SOURCES,
    lead=_lead,
    rerouted=_rerouted,
    routines=_routines,
)
