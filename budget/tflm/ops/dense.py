"""Matrix products and the recurrent ops built on them."""

import math

from budget.model import Node
from budget.target import Target
from budget.tflm import cmsis_nn
from budget.tflm.abi import Abi, int_array_bytes, tensor_bytes
from budget.tflm.checks import (
    broadcast,
    expect_count,
    expect_quantization,
    expect_quantized,
    expect_rank,
    expect_shape,
    max_rank,
    quantized,
    symmetric_int16,
)
from budget.tflm.kernel import FIX_QUANTIZATION, Kernel, Memory, Options, Shape, require, specialised
from budget.tflm.ops.convolution import WEIGHTED_SIGNATURE, check_scales, unpacked_weights

_FIX_PER_CHANNEL = "Set converter._experimental_disable_per_channel_quantization_for_dense_layers = True"
_LSTM_WEIGHTS, _LSTM_BIASES, _LSTM_HIDDEN, _LSTM_CELL = range(1, 9), range(12, 16), 18, 19
_MATMUL_QUANTIZATION = 28


def _is_per_channel(node: Node) -> bool:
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
    if _is_per_channel(node):
        fault = f"{weights} is int4 with a scale per channel, which TFLM's kernel rejects"
        require(weights.type != "int4", fault, f"{_FIX_PER_CHANNEL}.")
    elif bias:
        expect_quantization(bias, data.scale * weights.scale, None, tolerance=0.02 * node.output.scale)


def _check_cmsis_dense(node: Node) -> None:
    expect_rank(node.output, 2, 4)
    if node.output.type == "int16":
        require(
            not _is_per_channel(node),
            f"{node.input(1)} has per-channel scales, which CMSIS-NN's kernel rejects for int16",
            f"{_FIX_PER_CHANNEL}, or use the reference kernels.",
        )
        bias = node.optional(2)
        require(
            not bias or bias.type == "int64",
            f"{bias} is an int32 bias, which CMSIS-NN's int16 kernel reads as int64",
            "Convert with an int64 bias, or use the reference kernels.",
        )


def _dense_scales(node: Node, target: Target) -> list[int]:
    return [4 * len(node.input(1).scales)] * 2 if _is_per_channel(node) else []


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


def _matmul_persistent(node: Node, target: Target) -> list[int]:
    """A transposed operand is copied whole into the tail, even a constant one."""
    sizes = [] if node.output.type == "float32" else [_MATMUL_QUANTIZATION]
    for tensor, is_copied in (
        (node.input(0), node.option("adj_x")),
        (node.input(1), not node.option("adj_y")),
    ):
        if is_copied:
            sizes += [Abi.of(target).eval_tensor, int_array_bytes(tensor.rank), tensor_bytes(tensor)]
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


def _check_svdf_build(node: Node, target: Target) -> None:
    require(
        node.input(2).type != "int8" or target.cmsis_nn_for == "speed" or target.simd == "mve",
        f"{node.input(2)} is int8, on which CMSIS-NN's kernel fails when it is built for size without MVE",
        "Build TFLM with OPTIMIZE_KERNELS_FOR=KERNELS_OPTIMIZED_FOR_SPEED.",
    )
    require(
        node.input(1).is_constant or not cmsis_nn.svdf_sums(node, target, "speed"),
        f"{node.input(1)} must be constant for CMSIS-NN on MVE",
        "Use the reference kernels.",
    )


def _svdf_scratch(node: Node, target: Target) -> list[int]:
    products = 4 * node.input(0).shape[0] * node.input(1).shape[0]
    return [products, 4 * node.output.count] if node.output.type == "int8" else [products]


def _lstm_signature(data: str, weights: str, bias: str, cell: str) -> str:
    """TFLM has no peephole, projection or layer-normalisation inputs."""
    return f"{data} {f'{weights} ' * 8}- - - {f'{bias} ' * 4}- - {data} {cell} -> {data}"


def _check_lstm(node: Node) -> None:
    require(len(node.inputs) == 24, f"it has {len(node.inputs)} inputs, not 24", "Convert the model again.")
    data = node.input(0)
    expect_rank(data, 3)
    expect_rank(node.input(_LSTM_HIDDEN), 2, 6)
    batch, units = data.shape[node.option("time_major")], node.input(_LSTM_HIDDEN).shape[1]
    for position in _LSTM_WEIGHTS:
        weights = node.input(position)
        expect_shape(weights, (units, data.shape[2] if position < 5 else units), exact=True)
        require(
            data.type == "float32" or len(weights.scales) == 1,
            f"{weights} has {len(weights.scales)} scales, and TFLM's LSTM takes one",
            FIX_QUANTIZATION,
        )
    for position in _LSTM_BIASES:
        expect_shape(node.input(position), (units,), exact=True)
    for position in (_LSTM_HIDDEN, _LSTM_CELL):
        expect_count(node.input(position), batch * units)
        _check_state(node, position)
    expect_shape(node.output, (*data.shape[:2], units), exact=True)


def _check_cmsis_lstm(node: Node) -> None:
    for tensor in map(node.input, (*_LSTM_WEIGHTS, *_LSTM_BIASES)):
        require(tensor.is_constant, f"{tensor} must be constant for CMSIS-NN", "Use the reference kernels.")


def _lstm_scratch(node: Node, target: Target) -> list[int]:
    is_cmsis = target.kernels == "cmsis-nn" and node.output.type != "float32"
    return [tensor_bytes(node.input(_LSTM_CELL))] * (3 if is_cmsis else 4)


def _lstm_sums(node: Node, target: Target) -> list[int]:
    """One sum per row of each weight matrix, in the type of the bias."""
    return [] if node.output.type == "float32" else [tensor_bytes(node.input(_LSTM_BIASES[0]))] * 8


KERNELS = {
    "FULLY_CONNECTED": Kernel(
        "AddFullyConnected",
        WEIGHTED_SIGNATURE,
        Memory(48, persistent=_dense_scales, scratch=unpacked_weights),
        Options(5, 1, wide_size=16),
        checks=(_check_dense,),
        cmsis_nn=Memory(
            72,
            persistent=lambda node, target: (
                _dense_scales(node, target) + cmsis_nn.dense_persistent(node, target)
            ),
            scratch=cmsis_nn.dense_scratch,
            doubt=cmsis_nn.armclang_doubt,
        ),
        cmsis_nn_checks=(_check_cmsis_dense, symmetric_int16),
        specialised=specialised("FULLY_CONNECTED", "fully_connected", "INT8 INT16 INT4"),
    ),
    "BATCH_MATMUL": Kernel(
        "AddBatchMatMul",
        "T T -> T for float32 int8 int16",
        Memory(16, persistent=_matmul_persistent),
        Options(3, 1),
        checks=(quantized, symmetric_int16),
        reshape=_matmul_shape,
        cmsis_nn=Memory(36, persistent=_matmul_persistent, scratch=cmsis_nn.batch_matmul_scratch),
        cmsis_nn_checks=(max_rank(4),),
        specialised=specialised("BATCH_MATMUL", "batch_matmul", "INT8 INT16"),
    ),
    "SVDF": Kernel(
        "AddSvdf",
        "T T T T T -> T for float32; int8 int8 T int32 T -> int8 for int8 int16",
        Memory(36, scratch=_svdf_scratch),
        Options(8, wide_size=12),
        checks=(_check_svdf,),
        cmsis_nn=Memory(
            lambda target: 40 if target.cmsis_nn_for == "speed" else 44,
            persistent=lambda node, target: cmsis_nn.svdf_sums(node, target, "speed"),
            scratch=lambda node, target: (
                _svdf_scratch(node, target) + cmsis_nn.svdf_sums(node, target, "size")
            ),
        ),
        build_check=_check_svdf_build,
        specialised=specialised("SVDF", "svdf", "INT8"),
    ),
    # Its int8 and int16 registrations are left out: a debug check in both aborts on every valid model.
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
        Memory(688, scratch=_lstm_scratch),
        Options(16),
        checks=(_check_lstm,),
        cmsis_nn=Memory(912, persistent=_lstm_sums, scratch=_lstm_scratch),
        cmsis_nn_checks=(_check_cmsis_lstm,),
    ),
}
