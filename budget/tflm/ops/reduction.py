"""Ops that combine the values along an axis."""

from budget.model.graph import Node
from budget.structures import OPTIONS
from budget.target import Target
from budget.tflm.checks import (
    axis_of,
    exact_shape,
    expect_count,
    expect_quantization,
    expect_rank,
    expect_shape,
    int8_keeps_quantization,
    max_rank,
    no_activation,
    quantized,
    same_shape,
    symmetric_int16,
)
from budget.tflm.kernel import NO_PREPARE, Allocations, Check, Kernel, Sizes, with_pointers

_SOFTMAX_TABLE = 2 * 513


def _check_reduced(node: Node) -> None:
    data, axes = node.input(0), node.input(1).integers()
    if axes is not None and data.rank:
        reduced = {axis_of(axis, data.rank) for axis in axes}
        expect_shape(node.output, [size for i, size in enumerate(data.shape) if i not in reduced])


def _check_one_axis(node: Node) -> None:
    expect_count(node.input(1), 1)
    for axis in node.input(1).integers() or ():
        axis_of(axis, node.input(0).rank)


def _check_softmax(node: Node) -> None:
    expect_rank(node.input(0), 1, 6)
    types = (node.input(0).type, node.output.type)
    if types == ("int8", "int8"):
        expect_quantization(node.output, 2**-8, -128)
    elif types == ("int8", "int16"):
        expect_quantization(node.output, 2**-16, -32768, tolerance=1e-3 * 2**-16)
    elif types == ("int16", "int16"):
        symmetric_int16(node)
        expect_quantization(node.output, 2**-15, 0, tolerance=1e-3 * 2**-15)


def _check_log_softmax(node: Node) -> None:
    if node.output.type == "int8":
        expect_quantization(node.output, 2**-4, 127)


def softmax_tables(node: Node, target: Target) -> list[int]:
    """Return the sizes of the two look-up tables that a SOFTMAX keeps for an int16 input. Empty otherwise."""
    return [_SOFTMAX_TABLE] * 2 if node.input(0).type == "int16" else []


def _if_int8(size: int) -> Sizes:
    return lambda node, target: [size] if node.output.type == "int8" else []


def _indices(node: Node, target: Target) -> list[int]:
    return [4 * node.input(0).rank, 4 * node.input(1).count]


def _sums_and_indices(node: Node, target: Target) -> list[int]:
    if node.output.type == "float32":
        return _indices(node, target)
    return [4 * node.output.count, *_indices(node, target)]


def _reducer_views(node: Node) -> str:
    return "all i0 i1 o0" if node.output.type == "int8" else "all i0 i1"


def _reducer(method: str, types: str, scratch: Sizes, *checks: Check) -> Kernel:
    return Kernel(
        method,
        f"T int32 -> T for {types}",
        Allocations(44, _reducer_views, scratch=scratch),
        OPTIONS["Reducer"],
        checks=(_check_reduced, *checks),
    )


def _arg(method: str) -> Kernel:
    return Kernel(
        method,
        "float32|int8 int32 -> int32",
        NO_PREPARE,
        OPTIONS[method.removeprefix("Add")],
        checks=(_check_one_axis, _check_reduced),
    )


KERNELS = {
    "MEAN": _reducer("AddMean", "float32 int8 int16", _sums_and_indices, quantized),
    "SUM": _reducer("AddSum", "float32 int8 int16", _sums_and_indices, quantized),
    "REDUCE_MAX": _reducer("AddReduceMax", "float32 int8", _indices, int8_keeps_quantization),
    "REDUCE_MIN": _reducer("AddReduceMin", "float32 int8", _indices, int8_keeps_quantization),
    "REDUCE_ALL": _reducer("AddReduceAll", "bool", _indices),
    "ARG_MAX": _arg("AddArgMax"),
    "ARG_MIN": _arg("AddArgMin"),
    "CUMSUM": Kernel(
        "AddCumSum",
        "T int32 -> T for float32 int8",
        Allocations(persistent=_if_int8(36)),
        OPTIONS["Cumsum"],
        checks=(exact_shape, quantized, _check_one_axis),
    ),
    "SOFTMAX": Kernel(
        "AddSoftmax",
        "T -> T for float32 int8 int16; int8 -> int16",
        Allocations(with_pointers(56, 5), persistent=softmax_tables),
        OPTIONS["Softmax"],
        checks=(same_shape, _check_softmax),
    ),
    "LOG_SOFTMAX": Kernel(
        "AddLogSoftmax",
        "T -> T for float32 int8",
        Allocations(persistent=_if_int8(28)),
        checks=(exact_shape, _check_log_softmax),
    ),
    "L2_NORMALIZATION": Kernel(
        "AddL2Normalization",
        "T -> T for float32 int8",
        Allocations(4),
        OPTIONS["L2Norm"],
        checks=(same_shape, max_rank(4), no_activation),
    ),
}
