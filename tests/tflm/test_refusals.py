"""Models that would fail on the device. Each message names the node, the tensor and a fix."""

import numpy as np
import pytest

from budget.errors import BudgetError
from budget.target import Target
from tests import op_models
from tests.graphs import Model
from tests.op_models import CASES, I8, I16, I32, F
from tests.support import check_model, compute_arena


def refusal(model, kernels="reference"):
    with pytest.raises(BudgetError) as caught:
        check_model(model.graph(), Target(kernels))
    assert caught.value.file == "test.tflite" and caught.value.place and caught.value.fix
    return str(caught.value)


@pytest.mark.parametrize(
    ("op", "words"),
    [
        ("SELECT", "no kernel for SELECT, which writes tensor 1 't1'. In place of tf.where"),
        ("TILE", "use Resizing"),
        ("FlexErf", "Flex ops need full TensorFlow"),
        ("My\nOp", "custom op 'My\\nOp'"),
        (209, "no kernel for STABLEHLO_CASE"),
        (300, "no kernel for builtin op 300"),
    ],
)
def test_an_op_without_a_kernel(op, words):
    m = Model()
    m.op(op, [m.input([1])], [m.output([1])])
    assert words in refusal(m)


def test_all_missing_kernels_are_named_at_once():
    m = Model()
    for op in ("NEG", "GELU", "TILE", "POW"):
        m.op(op, [m.input([1])], [m.output([1])])
    assert "node 1 (GELU)" in refusal(m) and "nor for TILE, POW" in refusal(m)


# A valid case, the change to one of its tensors, and what the message must say.
CONV = "conv-int8_int8_int32-6_6_3_3_3_1_1_0_5"
FLOAT_CONV = "conv-float32_float32_float32-6_6_3_3_3_1_1_0_5"
DENSE = "dense-int8_int8_int32-2_12-per_tensor"
BROKEN_TENSORS = [
    (FLOAT_CONV, 1, {"type": I8}, "tensor 1 't1', is int8, and TFLM's kernel takes float32 there: hybrid"),
    (FLOAT_CONV, 1, {"type": "float16"}, "in place of float16"),
    (CONV, 0, {"type": "uint8"}, "is uint8, and TFLM's kernel takes float32 or int8 or int16 there. Convert"),
    (CONV, 0, {"shape": [1, 8, 8, 3]}, "tensor 3 't3' is [1, 6, 6, 5], and must be [1, 8, 8, 5]"),
    (CONV, 0, {"shape": [1, 6, 6, 4]}, "has 4 channels"),
    (CONV, 0, {"shape": [6, 6, 3]}, "has 3 dimensions"),
    (CONV, 0, {"shape": [-1, 6, 6, 3]}, "open shape"),
    (CONV, 0, {"shape": [1 << 16, 1 << 16, 6, 3]}, "larger than 2 GiB"),
    (CONV, 1, {"axis": 3}, "5 scales along dimension 3"),
    (CONV, 1, {"scales": ()}, "with no scale"),
    (CONV, 1, {"data": b"short"}, "holds 5 B, and its shape [5, 3, 3, 3] needs 135 B"),
    (CONV, 3, {"data": bytes(180)}, "would write to Flash"),
    (CONV, 3, {"shape": [1, 0, 6, 5]}, "dynamic shape"),
    (DENSE, 0, {"zero": 3}, "zero point 3"),
    (DENSE, 1, {"scales": np.array([0.5])}, "has the scale 0.5"),
    (DENSE, 2, {"shape": [2, 13]}, "has 26 elements, and must have 24"),
    ("unary-SOFTMAX_int8", 1, {"zero": 0}, "needs -128"),
    ("unary-LOGISTIC_int16", 0, {"zero": 1}, "needs 0"),
    ("unary-RELU6_int8", 1, {"zero": -128}, "does not rescale"),
    ("unary-RELU6_int16", 1, {"scales": np.array([2**-13])}, "does not rescale"),
    ("along_axis-ARG_MAX_int8", 0, {"type": "int64"}, "output_type=tf.int32"),
    ("unary-RELU_float32", 1, {"shape": [2, 20]}, "shapes do not agree"),
    ("unary-NEG_float32", 0, {"type": "string"}, "cannot allocate"),
    ("binary-ADD_float32", 1, {"shape": [2, 2, 6]}, "shapes do not agree: [2, 2, 6] and [7]"),
    ("binary-LESS_int8", 0, {"scales": np.array([2.0])}, "comparisons abort"),
    ("pool-MAX_POOL_2D_int8", 1, {"zero": 5}, "zero point 5"),
    ("move-CONCATENATION-int8", 1, {"zero": 5}, "zero point 5"),
    ("move-FILL-float32", 1, {"data": None}, "is not constant"),
    ("layout-reshape-float32", 0, {"shape": [16000]}, "has 16,000 elements, and tensor 2 't2' is [6, 4]"),
    ("layout-reshape_open-float32", 1, {"shape": [0]}, "writes to the model in Flash"),
    ("layout-pad-int8", 1, {"data": None}, "input 1, tensor 1 't1', is not constant"),
    ("layout-transpose-int8", 1, {"data": None}, "is not constant"),
    ("layout-strided_slice-int8", 2, {"data": None}, "is not constant"),
    ("layout-strided_slice-int8", 4, {"shape": [3, 4]}, "must be [3, 5]"),
    ("layout-split_v-int8", 3, {"shape": [4, 3]}, "must be [4, 10]"),
    ("layout-gather-int8", 2, {"shape": [48]}, "must be [3, 2, 2, 4]"),
    ("svdf-int8_int16", 4, {"variable": False}, "is not a variable tensor"),
    ("detection-20_3_5", 3, {"shape": []}, "static shapes"),
    ("loop", 1, {"shape": [3, 8]}, "across subgraph 2"),
    ("resource_variables-float32", 0, {"type": F}, "takes resource or int32"),
]


@pytest.mark.parametrize(("case", "tensor", "change", "words"), BROKEN_TENSORS)
def test_a_tensor_that_a_kernel_rejects(case, tensor, change, words):
    m = CASES[case]()
    m.tensors[tensor] |= change
    assert words in refusal(m)


@pytest.mark.parametrize(
    ("case", "position", "tensor", "words"),
    [
        (CONV, 1, -1, "input 1 is missing"),
        ("depthwise-int8_int8_int32-6_6_8_3_3_1_1_0_8", 2, -1, "bias is listed as left out"),
        ("lstm-float32-batch_major", 16, 1, "input 16, tensor 1 't1', is not supported"),
    ],
)
def test_an_operand_too_few_or_too_many(case, position, tensor, words):
    m = CASES[case]()
    m.nodes[0][1][position] = tensor
    assert words in refusal(m)


def test_what_the_interpreter_itself_rejects():
    m = Model()
    m.op("NEG", [m.input([1])], [m.output([1])], custom=b"x")
    assert "carries custom options" in refusal(m)
    m = Model()
    m.op("NEG", [m.input([1])], [m.output([1])], intermediates=[m.tensor([2])])
    assert "intermediate" in refusal(m)
    m = CASES["loop"]()
    m.code_fields = {"old"}
    assert "planner overlooks" in refusal(m)


def test_a_shape_that_changes_in_a_loop_suggests_unrolling():
    m = CASES["loop"]()
    m.subgraphs[2].tensors[-1]["shape"] = [1, 1]
    assert "unroll=True" in refusal(m)
    m = CASES["unary-RELU_float32"]()
    m.tensors[-1]["shape"] = [1, 1]
    assert "unroll" not in refusal(m)


def test_a_variable_that_is_never_assigned():
    m = Model()
    handle = m.tensor([], "resource")
    m.op("VAR_HANDLE", [], [handle], shared_name="a")
    m.op("READ_VARIABLE", [handle], [m.output([4])])
    assert "no node assigns" in refusal(m)


def _five_dimensional(op, constant):
    return lambda m: m.op(op, [m.input([2] * 5, I8), m.const(constant)], [m.output([2] * 5, I8)])


def _grouped(m, types):
    operands = [m.input([1, 3, 3, 4], types[0]), *op_models.weights_and_bias(m, [6, 1, 1, 2], types, 6)]
    m.op("CONV_2D", operands, [m.output([1, 3, 3, 6], types[0])], stride_h=1, stride_w=1)


def _transposed(m, filter=(3, 3), stride=(2, 2), depth=4, rows=3, type=I8, result=(), activation=0):
    shape = [1, rows * stride[0], 3 * stride[1], 5]
    inputs = [m.const(shape), m.weights([5, *filter, depth], I8), m.input([1, rows, 3, depth], type)]
    options = {"stride_h": stride[0], "stride_w": stride[1], "fused_activation_function": activation}
    m.op("TRANSPOSE_CONV", inputs, [m.output(shape, type, *result)], **options)


@pytest.mark.parametrize(
    "changes",
    [
        {"filter": (3, 4)},
        {"filter": (6, 6)},
        {"filter": (4, 4), "depth": 17},
        {"filter": (2, 2), "stride": (3, 3)},
        {"filter": (4, 3), "stride": (1, 1), "rows": 1},
        {"activation": 1, "result": (0.1, -128)},
        {"activation": 3, "result": (6 / 255, -128)},
    ],
    ids=str,
)
def test_transposed_convolutions_that_cmsis_nn_gets_right(changes):
    m = Model()
    _transposed(m, **changes)
    assert compute_arena(m.graph(), Target("cmsis-nn")).minimum


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda m: _grouped(m, op_models.INT16), "unless it is all int8"),
        (lambda m: _grouped(m, op_models.INT4), "unless it is all int8"),
        (lambda m: _grouped(m, (I8, I8, None)), "without a bias"),
        (lambda m: _transposed(m, filter=(4, 4)), "at the top (1) is not a multiple of the stride (2)"),
        (lambda m: _transposed(m, filter=(5, 3), stride=(1, 1), rows=1), "taller than the input"),
        (lambda m: _transposed(m, filter=(1, 2), stride=(1, 3)), "overruns its scratch buffer"),
        (lambda m: _transposed(m, type=I16, activation=1), "ignores the fused activation"),
        (lambda m: _transposed(m, activation=1, result=(0.1, -127)), "ignores the fused activation"),
        (lambda m: _transposed(m, activation=3, result=(0.1, -128)), "ignores the fused activation"),
        (
            lambda m: m.op("TRANSPOSE", [m.input([2, 3], I8), m.const([0, 1])], [m.output([2, 3], I8)]),
            "swaps",
        ),
        (_five_dimensional("PAD", [[0, 0]] * 5), "at most 4"),
        (_five_dimensional("TRANSPOSE", [4, 3, 2, 1, 0]), "at most 4"),
        (lambda m: op_models.binary(m, ("MAXIMUM", F), rank=5), "at most 4"),
        (lambda m: op_models.dense(m, (I16, I8, I32), (2, 12), "per_tensor"), "reads as int64"),
        (lambda m: op_models.dense(m, op_models.INT16, (2, 12), "per_channel"), "per-channel scales"),
    ],
)
def test_what_only_cmsis_nn_gets_wrong(build, words):
    m = Model()
    build(m)
    check_model(m.graph(), Target())
    assert words in refusal(m, "cmsis-nn")
