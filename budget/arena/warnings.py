"""What may go wrong on the device although TFLM accepts the model."""

from collections.abc import Iterator, Sequence

from budget.arena.lifetimes import NEVER
from budget.arena.result import Buffer
from budget.model import Graph, Node
from budget.target import Target
from budget.tflm.cmsis_nn import dense_spreads_scale, is_plain_depthwise
from budget.tflm.needs import Needs

_HALTS = "halts on a faulty debug check in Invoke unless TFLM is built with NDEBUG"


def find_warnings(
    graph: Graph, target: Target, needs: Sequence[Needs], buffers: Sequence[Buffer]
) -> Iterator[str]:
    for tensor in graph.subgraphs[0].inputs:
        if tensor.is_dynamic:
            yield f"{tensor} has an open dimension, and TFLM runs it as {list(tensor.shape)}"
    for buffer in buffers:
        if buffer.kind == "tensor" and buffer.first == NEVER != buffer.last:
            tensor = graph.subgraphs[buffer.subgraph].tensors[buffer.index]
            if not tensor.is_variable:
                yield f"{tensor} is read but has no data and is never written"
                break
    for node in graph.nodes:
        if _asserts_a_bias(node, target):
            yield f"{node.place} has no bias, so it {_HALTS}"
    if target.kernels == "cmsis-nn":
        yield from _cmsis_nn_faults(needs)


def _asserts_a_bias(node: Node, target: Target) -> bool:
    """The reference depthwise convolution compares the bias's size, 1 if it has none, with the channels."""
    if node.is_custom or node.op != "DEPTHWISE_CONV_2D" or node.optional(2):
        return False
    return node.output.shape[3] > 1 and (target.kernels == "reference" or node.output.type == "float32")


def _cmsis_nn_faults(needs: Sequence[Needs]) -> Iterator[str]:
    requests = 0
    for need in needs:
        node = need.node
        op = None if node.is_custom else node.op
        # The kernel checks that its scratch buffer's index is at least 4, where it means 0.
        if op == "FULLY_CONNECTED" and requests < 4 and dense_spreads_scale(node):
            yield f"{node.place} {_HALTS}"
        if op == "TRANSPOSE_CONV" and node.output.type == "int16" and not node.optional(3):
            yield f"{node.place} has no bias, so its kernel reads a null pointer, which some chips trap"
        is_int4 = op == "DEPTHWISE_CONV_2D" and node.input(1).type == "int4"
        if is_int4 and node.input(0).shape[3] % 2 and not is_plain_depthwise(node):
            yield f"{node.place} has int4 weights for an odd number of channels, which its kernel can misread"
        requests += len(need.scratch)
