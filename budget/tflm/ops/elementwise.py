"""Activations, arithmetic, comparisons and changes of type."""

import math

from budget.model.graph import Node
from budget.structures import OPTIONS
from budget.target import Target
from budget.tflm.checks import (
    broadcasts,
    exact_shape,
    expect_quantization,
    expect_quantized,
    expect_shape,
    max_rank,
    quantized,
    same_shape,
    symmetric_int16,
)
from budget.tflm.kernel import (
    FIX_QUANTIZATION,
    NO_PREPARE,
    Allocations,
    Check,
    Kernel,
    require,
)

_ALL_NUMBERS = "T T -> T for float32 int8 int16 int32"
_QUANTIZABLE = "T -> T for float32 int8 int16"
_CASTABLE = "float32|int8|int16|int32|uint32"


def _check_plain_int32(node: Node) -> None:
    for tensor in node.operands:
        require(
            tensor.type != "int32" or not tensor.is_quantized,
            f"{tensor} is quantised int32, and this kernel takes plain int32 only",
            FIX_QUANTIZATION,
        )


def _check_sigmoid_output(node: Node) -> None:
    if node.output.type == "int16":
        expect_quantization(node.output, 2**-15, 0, tolerance=7e-4 * 2**-15)
    elif node.output.type == "int8" and node.op == "LOGISTIC":
        expect_quantization(node.output, None, -128)


def _check_hard_swish(node: Node) -> None:
    require(
        node.output.type != "int8" or node.input(0).scale < 128 * node.output.scale,
        f"the scale of {node.output} is too small for its input",
        FIX_QUANTIZATION,
    )


def _check_relu6(node: Node) -> None:
    data, result = node.input(0), node.output
    is_alike = data.zero_point == result.zero_point and math.isclose(data.scale, result.scale, rel_tol=0.01)
    require(
        data.type == "float32" or is_alike,
        f"{result} is quantised unlike its input, and TFLM's kernel does not rescale, so it would be wrong",
        "Use ReLU, or put the ReLU6 straight after a Conv2D or Dense layer, with which it is then fused.",
    )


def _check_comparable(node: Node) -> None:
    for tensor in node.operands:
        require(
            tensor.type != "int8" or 0 < tensor.scale < 1,
            f"{tensor} has the scale {tensor.scale:g}, and TFLM's comparisons abort outside 0 to 1",
            "Scale the values down before comparing them.",
        )


def _check_quantize(node: Node) -> None:
    expect_quantized(node.output)
    require(len(node.output.scales) == 1, f"{node.output} has a scale per channel", FIX_QUANTIZATION)


def _check_add_n(node: Node) -> None:
    first = node.input(0)
    for tensor in node.operands:
        expect_shape(tensor, first.shape, exact=True)
        if first.type == "int8":
            expect_quantization(tensor, first.scale, first.zero_point)


def _add_n_data(node: Node, target: Target) -> list[int]:
    return [40] if node.output.type == "int8" else []


def _float(method: str, check: Check = same_shape, memory: Allocations | None = None) -> Kernel:
    return Kernel(method, "float32 -> float32", memory or Allocations(), checks=(check,))


def _comparison(method: str, more_types: str = "") -> Kernel:
    return Kernel(
        method,
        f"T T -> bool for float32 int8 int32 int64 {more_types}",
        Allocations(32, "i0 i1"),
        checks=(broadcasts, _check_comparable),
    )


def _logical(method: str) -> Kernel:
    return Kernel(method, "bool bool -> bool", NO_PREPARE, checks=(broadcasts,))


def _extremum(method: str) -> Kernel:
    return Kernel(method, f"{_ALL_NUMBERS} int64", NO_PREPARE, checks=(broadcasts,))


KERNELS = {
    "ADD": Kernel(
        "AddAdd",
        _ALL_NUMBERS,
        Allocations(60),
        OPTIONS["Add"],
        checks=(broadcasts, quantized, _check_plain_int32),
    ),
    "SUB": Kernel(
        "AddSub",
        _ALL_NUMBERS,
        Allocations(52),
        OPTIONS["Sub"],
        checks=(broadcasts, quantized, _check_plain_int32),
    ),
    "MUL": Kernel(
        "AddMul",
        _ALL_NUMBERS,
        Allocations(36),
        OPTIONS["Mul"],
        checks=(broadcasts, quantized, symmetric_int16),
    ),
    "DIV": Kernel(
        "AddDiv",
        "T T -> T for float32 int8 int32",
        Allocations(28),
        OPTIONS["Div"],
        checks=(broadcasts, quantized, _check_plain_int32),
    ),
    "SQUARED_DIFFERENCE": Kernel(
        "AddSquaredDifference",
        _ALL_NUMBERS,
        Allocations(112),
        checks=(broadcasts, quantized, symmetric_int16),
    ),
    "FLOOR_DIV": Kernel("AddFloorDiv", "T T -> T for float32", checks=(broadcasts,)),
    "FLOOR_MOD": Kernel("AddFloorMod", "T T -> T for float32", checks=(broadcasts,)),
    "MAXIMUM": _extremum("AddMaximum"),
    "MINIMUM": _extremum("AddMinimum"),
    "ADD_N": Kernel(
        "AddAddN",
        "T T T... -> T for float32 int8",
        Allocations(persistent=_add_n_data, scratch=lambda node, target: [target.pointer * len(node.inputs)]),
        checks=(same_shape, quantized, _check_add_n),
    ),
    "SELECT_V2": Kernel(
        "AddSelectV2", "bool T T -> T for float32 int8 int16", Allocations(1), checks=(broadcasts,)
    ),
    "EQUAL": _comparison("AddEqual", "bool"),
    "NOT_EQUAL": _comparison("AddNotEqual", "bool"),
    "GREATER": _comparison("AddGreater", "int16"),
    "GREATER_EQUAL": _comparison("AddGreaterEqual"),
    "LESS": _comparison("AddLess"),
    "LESS_EQUAL": _comparison("AddLessEqual"),
    "LOGICAL_AND": _logical("AddLogicalAnd"),
    "LOGICAL_OR": _logical("AddLogicalOr"),
    "LOGICAL_NOT": Kernel("AddLogicalNot", "bool -> bool", checks=(same_shape,)),
    "RELU": Kernel("AddRelu", _QUANTIZABLE, Allocations(28), checks=(same_shape, quantized, symmetric_int16)),
    "RELU6": Kernel(
        "AddRelu6", _QUANTIZABLE, Allocations(8, "i0"), checks=(same_shape, quantized, _check_relu6)
    ),
    "LEAKY_RELU": Kernel(
        "AddLeakyRelu", _QUANTIZABLE, Allocations(24), OPTIONS["LeakyRelu"], checks=(same_shape, quantized)
    ),
    "PRELU": Kernel(
        "AddPrelu",
        "T T -> T for float32 int8; int16 int8 -> int16",
        Allocations(28),
        checks=(broadcasts, max_rank(4, only="float32"), quantized),
    ),
    "ELU": Kernel("AddElu", "T -> T for float32 int8", Allocations(256), checks=(same_shape, quantized)),
    "HARD_SWISH": Kernel(
        "AddHardSwish",
        "T -> T for float32 int8",
        Allocations(20),
        checks=(same_shape, quantized, _check_hard_swish),
    ),
    "LOGISTIC": Kernel(
        "AddLogistic",
        _QUANTIZABLE,
        Allocations(16),
        checks=(same_shape, symmetric_int16, _check_sigmoid_output),
    ),
    "TANH": Kernel(
        "AddTanh",
        _QUANTIZABLE,
        Allocations(16, "all i0"),
        checks=(same_shape, symmetric_int16, _check_sigmoid_output),
    ),
    "ABS": Kernel("AddAbs", _QUANTIZABLE, Allocations(28), checks=(same_shape, symmetric_int16)),
    # Prepare lists float32 and int8 only, but never applies its list, and Eval has int16 too.
    "RSQRT": Kernel(
        "AddRsqrt", _QUANTIZABLE, Allocations(28), checks=(same_shape, quantized, symmetric_int16)
    ),
    "SIN": _float("AddSin"),
    "COS": _float("AddCos"),
    "LOG": _float("AddLog"),
    "SQRT": _float("AddSqrt"),
    "SQUARE": _float("AddSquare"),
    "EXP": _float("AddExp", exact_shape),
    "CEIL": _float("AddCeil", exact_shape),
    "ROUND": _float("AddRound", exact_shape),
    "FLOOR": _float("AddFloor", memory=NO_PREPARE),
    "NEG": _float("AddNeg", memory=NO_PREPARE),
    "ZEROS_LIKE": Kernel("AddZerosLike", "T -> T for float32 int8 int32 int64", checks=(same_shape,)),
    "CAST": Kernel(
        "AddCast", f"{_CASTABLE}|bool -> {_CASTABLE}", options=OPTIONS["Cast"], checks=(same_shape,)
    ),
    "QUANTIZE": Kernel(
        "AddQuantize",
        "float32|int32 -> int8|int16; int16 -> int8|int16|int32;"
        "int8 -> int8|uint8|int16|int32; uint8 -> int8",
        Allocations(32),
        checks=(same_shape, _check_quantize),
    ),
    "DEQUANTIZE": Kernel(
        "AddDequantize", "int8|int16|uint8 -> float32", Allocations(32), checks=(same_shape,)
    ),
}
