"""Matrix products and the recurrent ops built on them."""

import math

from budget.model.graph import Node
from budget.structures import OPTIONS
from budget.target import Target
from budget.tflm.abi import int_array_bytes, tensor_bytes
from budget.tflm.checks import (
    broadcast,
    expect_count,
    expect_quantization,
    expect_quantized,
    expect_rank,
    expect_shape,
    quantized,
    symmetric_int16,
)
from budget.tflm.kernel import (
    FIX_QUANTIZATION,
    Access,
    Allocations,
    Kernel,
    Shape,
    at,
    require,
    with_pointers,
)
from budget.tflm.ops.convolution import WEIGHTED_SIGNATURE, check_scales, unpacked_weights

FIX_PER_CHANNEL = "Set converter._experimental_disable_per_channel_quantization_for_dense_layers = True"
LSTM_WEIGHTS, LSTM_BIASES, _LSTM_HIDDEN, _LSTM_CELL = range(1, 9), range(12, 16), 18, 19
_MATMUL_QUANTIZATION = 28


def is_per_channel(node: Node) -> bool:
    """Whether a node is quantised, and its weights have more than one scale."""
    return node.output.type != "float32" and len(node.input(1).scales) > 1


def _check_dense(node: Node) -> None:
    data, weights, bias = node.input(0), node.input(1), node.optional(2)
    expect_rank(weights, 2, 6)
    expect_rank(node.output, 1, 6)
    require(node.option("weights_format") == 0, "the weights are shuffled", "Convert the model again.")
    units, depth = weights.shape[-2:]
    expect_shape(node.output, (*node.output.shape[:-1], units), exact=True)
    expect_count(data, math.prod(node.output.shape[:-1]) * depth)
    if bias:
        expect_count(bias, units)
    if data.type == "float32":
        return
    expect_quantized(data, node.output)
    check_scales(weights, units)
    expect_quantization(weights, None, 0)
    if is_per_channel(node):
        fault = f"{weights} is int4 with a scale per channel, which TFLM's kernel rejects"
        require(weights.type != "int4", fault, f"{FIX_PER_CHANNEL}.")
    elif bias:
        expect_quantization(bias, data.scale * weights.scale, None, tolerance=0.02 * node.output.scale)


def dense_scales(node: Node, target: Target) -> list[int]:
    """Return the sizes of a FULLY_CONNECTED's multipliers and shifts. Empty unless it is per channel."""
    return [4 * len(node.input(1).scales)] * 2 if is_per_channel(node) else []


def _unread_bias_scale(node: Node) -> tuple[int, ...]:
    # With one scale for the weights, Prepare fails unless the bias's scale agrees with it.
    return (2,) if len(node.input(1).scales) > 1 and node.input(1).is_quantized else ()


def _matmul_shape(node: Node) -> Shape:
    left, right = node.input(0), node.input(1)
    expect_rank(left, 2, 5)
    expect_rank(right, 2, 5)
    rows, inner = left.shape[-2:][:: -1 if node.option("adj_x") else 1]
    depth, columns = right.shape[-2:][:: -1 if node.option("adj_y") else 1]
    require(inner == depth, f"shapes do not agree: {left} has rows of {inner}, {right} columns of {depth}")
    shape = (*broadcast([left.shape[:-2], right.shape[:-2]]), rows, columns)
    expect_count(node.output, math.prod(shape))
    return shape


def matmul_persistent(node: Node, target: Target) -> list[int]:
    """Return what a BATCH_MATMUL keeps in the tail, in bytes.

    A transposed operand is copied whole into the tail, even a constant one.
    """
    sizes = [] if node.output.type == "float32" else [_MATMUL_QUANTIZATION]
    for tensor, is_copied in (
        (node.input(0), node.option("adj_x")),
        (node.input(1), not node.option("adj_y")),
    ):
        if is_copied:
            # A TfLiteEvalTensor, its shape and its data.
            sizes += [3 * target.pointer, int_array_bytes(tensor.rank), tensor_bytes(tensor)]
    return sizes


def _check_state(node: Node, position: int) -> None:
    require(
        node.input(position).is_variable,
        f"the state, {node.input(position)}, is not a variable tensor",
        "Convert the model again with a fixed batch size.",
    )


def _check_svdf(node: Node) -> None:
    data, feature, time, bias = node.input(0), node.input(1), node.input(2), node.input(3)
    for tensor in (data, feature, time):
        expect_rank(tensor, 2)
    (batch, size), (filters, memory), rank = data.shape, time.shape, node.option("rank")
    require(rank > 0 and filters % rank == 0, f"{filters} filters do not divide by the rank, {rank}")
    expect_shape(feature, (filters, size), exact=True)
    expect_shape(node.input(4), (batch, filters * memory), exact=True)
    expect_shape(node.output, (batch, filters // rank), exact=True)
    _check_state(node, 4)
    expect_count(bias, filters // rank)
    if data.type == "int8":
        expect_quantization(bias, node.input(4).scale * time.scale, None, tolerance=1e-5)


def svdf_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch requests of an SVDF: a word per filter and batch, and for int8 one per output."""
    products = 4 * node.input(0).shape[0] * node.input(1).shape[0]
    return [products, 4 * node.output.count] if node.output.type == "int8" else [products]


def _lstm_signature(data: str, weights: str, bias: str, cell: str) -> str:
    """Return an LSTM's signature for these types.

    TFLM has no peephole, projection or layer-normalisation inputs.
    """
    return f"{data} {f'{weights} ' * 8}- - - {f'{bias} ' * 4}- - {data} {cell} -> {data}"


def _check_lstm(node: Node) -> None:
    require(len(node.inputs) == 24, f"it has {len(node.inputs)} inputs, not 24", "Convert the model again.")
    data = node.input(0)
    expect_rank(data, 3)
    expect_rank(node.input(_LSTM_HIDDEN), 2, 6)
    batch, units = data.shape[node.option("time_major")], node.input(_LSTM_HIDDEN).shape[1]
    for position in LSTM_WEIGHTS:
        weights = node.input(position)
        expect_shape(weights, (units, data.shape[2] if position < 5 else units), exact=True)
        require(
            data.type == "float32" or len(weights.scales) == 1,
            f"{weights} has {len(weights.scales)} scales, and TFLM's LSTM takes one",
            FIX_QUANTIZATION,
        )
    for position in LSTM_BIASES:
        expect_shape(node.input(position), (units,), exact=True)
    for position in (_LSTM_HIDDEN, _LSTM_CELL):
        expect_count(node.input(position), batch * units)
        _check_state(node, position)
    expect_shape(node.output, (*data.shape[:2], units), exact=True)


def lstm_scratch(node: Node, target: Target) -> list[int]:
    """Return the scratch requests of an LSTM: four buffers of the size of its cell state."""
    return [tensor_bytes(node.input(_LSTM_CELL))] * 4


KERNELS = {
    "FULLY_CONNECTED": Kernel(
        "AddFullyConnected",
        WEIGHTED_SIGNATURE,
        Allocations(with_pointers(48, 2, padding=4), persistent=dense_scales, scratch=unpacked_weights),
        OPTIONS["FullyConnected"],
        checks=(_check_dense,),
        access=Access(unscaled=_unread_bias_scale),
        macs=lambda node: node.output.count * node.input(1).shape[-1],
    ),
    "BATCH_MATMUL": Kernel(
        "AddBatchMatMul",
        "T T -> T for float32 int8 int16",
        Allocations(with_pointers(16, 3), persistent=matmul_persistent),
        OPTIONS["BatchMatMul"],
        checks=(quantized, symmetric_int16),
        reshape=_matmul_shape,
        macs=lambda node: node.output.count * node.input(0).shape[-2 if node.option("adj_x") else -1],
    ),
    "SVDF": Kernel(
        "AddSvdf",
        "T T T T T -> T for float32; int8 int8 T int32 T -> int8 for int8 int16",
        Allocations(36, scratch=svdf_scratch),
        OPTIONS["SVDF"],
        checks=(_check_svdf,),
        macs=lambda node: node.input(0).shape[0] * (node.input(1).count + node.input(2).count),
    ),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Kernel(
        "AddUnidirectionalSequenceLSTM",
        ";".join(
            _lstm_signature(*types.split())
            for types in (
                "float32 float32 float32 float32",
                "int8 int8 int32 int16",
                "int16 int8 int64 int16",
            )
        ),
        Allocations(688, scratch=lstm_scratch),
        OPTIONS["UnidirectionalSequenceLSTM"],
        checks=(_check_lstm,),
        access=Access(unscaled=at(*LSTM_BIASES)),
        macs=lambda node: (
            math.prod(node.input(0).shape[:-1]) * sum(node.input(i).count for i in LSTM_WEIGHTS)
        ),
    ),
}
