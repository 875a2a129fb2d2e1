"""What is dropped, kept, moved and refused."""

import struct

import numpy as np
import pytest
import tflite
from msgspec.structs import replace

from budget.errors import BudgetError
from budget.model.encode import encode
from budget.model.reader import parse_model
from budget.target import DeclaredOp, Target
from tests import graphs
from tests.graphs import Model
from tests.op_models import CASES, I8
from tests.projects import chain
from tests.shrink.models import fan, load, shrunk_file
from tests.support import compute_arena, shrink

CMSIS = Target("cmsis-nn")
CONVOLUTION = "conv-int8_int8_int32-6_6_8_1_1_1_1_1_40"
MINE = {"MINE": DeclaredOp("Register_MINE", scratch=())}


def only(graph, op):
    (node,) = (node for node in graph.nodes if node.op == op)
    return node


def test_a_convolution_keeps_its_filters_scales_only():
    graph = load("op", CONVOLUTION)
    before, after = only(graph, "CONV_2D"), only(shrunk_file(graph), "CONV_2D")
    assert len(before.input(1).zero_points) == len(before.input(2).scales) == 40
    assert (after.input(1).scales, after.input(1).zero_points) == (before.input(1).scales, (0,))
    assert not after.input(2).is_quantized


@pytest.mark.parametrize(("kind", "scales"), [("per_tensor", 1), ("per_channel", 0)])
def test_a_dense_bias_keeps_the_scale_that_prepare_checks(kind, scales):
    small = shrunk_file(load("op", f"dense-int8_int8_int32-2_12-{kind}"))
    assert len(only(small, "FULLY_CONNECTED").input(2).scales) == scales


@pytest.mark.parametrize(
    ("target", "declared"), [(Target("vendor"), {}), (Target(), {"CONV_2D": DeclaredOp(scratch=(64,))})]
)
def test_a_kernel_that_is_not_tflms_own_keeps_every_scale(target, declared):
    small = shrunk_file(load("op", CONVOLUTION), target, declared)
    assert len(only(small, "CONV_2D").input(2).scales) == 40


def test_inputs_outputs_and_assigned_values_keep_their_quantisation():
    m = Model()
    handle, x, inner = m.tensor([], "resource"), m.input([4], I8, 0.5, 3), m.tensor([2, 2], I8, 0.5, 3)
    m.op("VAR_HANDLE", [], [handle], shared_name="v")
    m.op("READ_VARIABLE", [handle], [m.output([2, 2], I8, 0.5, 3)])
    m.op("RESHAPE", [x], [inner])
    m.op("ASSIGN_VARIABLE", [handle, inner], [])
    tensors = shrunk_file(m.graph()).subgraphs[0].tensors
    assert [(t.scale, t.zero_point) for t in tensors[1:]] == [(0.5, 3)] * 3


def test_unused_tensors_and_codes_go_and_equal_constants_merge():
    m = Model()
    m.unused_ops = ["TANH"]
    m.metadata = {"labels": b"cat dog", "min_runtime_version": b"1.5"}
    m.weights([1000])
    x, y, values = m.input([50]), m.tensor([50]), np.arange(50)
    m.op("ADD", [x, m.const(values, "float32")], [y])
    m.op("MUL", [y, m.const(values, "float32")], [m.output([50])])
    m.op("SUB", [y, m.const([values], "float32")], [m.output([1, 50])])
    shrunk = shrink(m.graph(), Target())
    stored = tflite.Model.GetRootAs(shrunk.graph.data, 0)
    assert (stored.OperatorCodesLength(), stored.BuffersLength()) == (3, 2)
    assert [t.shape for t in shrunk.graph.subgraphs[0].tensors if t.is_constant] == [(50,), (1, 50)]
    assert "metadata labels," in shrunk.notes[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_file_is_the_reported_graph_without_its_names(seed):
    shrunk = shrink(load("mixed", seed), CMSIS)
    stored = parse_model(shrunk.graph.data, "")
    for ours, theirs in zip(shrunk.graph.subgraphs, stored.subgraphs, strict=True):
        assert [replace(tensor, name="") for tensor in ours.tensors] == list(theirs.tensors)
        assert all(tensor.name for tensor in ours.tensors)
    assert compute_arena(stored, CMSIS).allocations[-1].end == shrunk.stages[-1].arena.tail
    assert compute_arena(stored, CMSIS).minimum == shrunk.stages[-1].arena.minimum
    start = np.frombuffer(stored.data, "uint8").ctypes.data
    constants = [np.frombuffer(t.data, "uint8") for t in stored.subgraphs[0].tensors if t.is_constant]
    assert {(data.ctypes.data - start) % 16 for data in constants} == {0}
    again = shrink(stored, CMSIS)
    assert (
        again.stages[-1].size <= len(stored.data)
        and again.stages[-1].arena.head <= again.stages[0].arena.head
    )


def test_the_same_model_gives_the_same_bytes():
    assert len({shrink(load("float", 7), Target()).graph.data for _ in range(2)}) == 1


def test_a_shape_that_a_kernel_overwrites_is_not_shared():
    m = Model()
    m.op("GATHER_ND", [m.input([3, 5]), m.const([[0], [2]])], [m.output([2, 5])])
    m.output([2, 5])
    stored = tflite.Model.GetRootAs(shrunk_file(m.graph()).data, 0).Subgraphs(0)
    assert len({stored.Tensors(i).ShapeAsNumpy().ctypes.data for i in (2, 3)}) == 2


def test_independent_ops_are_reordered():
    shrunk = shrink(fan().graph(), Target())
    assert shrunk.stages[0].arena.head > 4800
    assert shrunk.stages[-1].arena.head == shrunk.lower_bound == 1600 + 32 + 3 * 16


def test_nothing_crosses_an_op_of_the_users_own():
    graph = fan(middle="MINE").graph()
    assert [node.op for node in shrunk_file(graph, Target(), MINE).nodes] == [node.op for node in graph.nodes]


@pytest.mark.parametrize(("op", "head"), [("RESHAPE", 1024), ("EXPAND_DIMS", 1024), ("SQUEEZE", 2048)])
def test_which_copies_are_made_in_place(op, head):
    m = Model()
    x, axis = m.input([1, 256], name="x" * 200), [m.const([0])] * (op == "EXPAND_DIMS")
    m.op(op, [x, *axis], [m.output([1, 1, 256] if axis else [256])])
    assert compute_arena(shrunk_file(m.graph()), Target()).head == head


def test_a_plan_is_left_out_where_it_would_make_the_file_larger():
    tight = encode(chain("RESHAPE").graph(), frozenset({(0, 1)}))
    shrunk = shrink(parse_model(tight, "tight"), Target())
    assert shrunk.graph.data == tight
    assert "larger" in shrunk.notes[0] and "a copy" in shrunk.notes[1]


def _reads_leftovers():
    m = fan()
    m.op("NEG", [m.tensor([9])], [m.output([9])])
    return m


def _writes_twice():
    m = fan()
    m.op("NEG", m.inputs, m.outputs[:1])
    return m


def _planned_for_my_op():
    m = fan(middle="MINE")
    m.plan_offline([6400] + [-1] * (len(m.tensors) - 1))
    return m


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: fan(CASES["circular_buffer"]()), "keeps state in its output"),
        (lambda: CASES["offline-state_in_head"](), "where the variable"),
        (_reads_leftovers, "read before anything writes it"),
        (_writes_twice, "written more than once"),
        (_planned_for_my_op, "may rely on the model's own offline plan"),
    ],
)
def test_nothing_moves_where_outputs_may_depend_on_addresses(build, words):
    shrunk = shrink(build().graph(), Target(), MINE)
    assert shrunk.stages[-1].arena.buffers == shrunk.stages[0].arena.buffers
    assert shrunk.stages[-1].size < shrunk.stages[0].size
    assert words in shrunk.notes[0]


def test_a_wasteful_plan_is_replaced():
    graph = CASES["offline-with_gap"]().graph()
    assert compute_arena(shrunk_file(graph), Target()).head < compute_arena(graph, Target()).head


def test_only_the_file_shrinks_where_a_kernels_memory_is_unknown():
    graph = fan(middle="Mine").graph()
    shrunk = shrink(graph, Target(), {"Mine": DeclaredOp("Register_Mine")})
    assert len(shrunk.graph.data) < len(graph.data) and shrunk.graph.offline_offsets is None
    assert (shrunk.lower_bound, shrunk.stages[-1].arena) == (None, None) and "Mine" in shrunk.notes[0]


@pytest.mark.parametrize(
    ("table", "slot", "words"),
    [
        ("Model", 10, "a field of Model"),
        ("OperatorCode", 4, "a field of OperatorCode"),
        ("Buffer", 3, "a field of Buffer"),
        ("SubGraph", 6, "a field of SubGraph"),
        ("Tensor", 11, "a field of Tensor"),
        ("QuantizationParameters", 7, "a field of QuantizationParameters"),
        ("QuantizationParameters", 4, "blockwise"),
        ("Operator", 14, "a field of Operator"),
        ("Operator", 11, "options of a kind"),
        ("Operator", 6, "not an inline FlexBuffer"),
        ("SoftmaxOptions", 1, "a field of SoftmaxOptions"),
    ],
)
def test_a_field_that_cannot_be_carried_over_is_refused(monkeypatch, table, slot, words):
    def start(builder):
        builder.StartObject(20)
        builder.PrependInt32Slot(slot, 1, 0)

    with monkeypatch.context() as patch:
        patch.setattr(graphs.tflite, f"{table}Start", start)
        graph = chain("SOFTMAX", type=I8).graph()
    with pytest.raises(BudgetError, match=words):
        shrink(graph, Target())


def test_a_name_that_would_change_is_refused():
    data = CASES["resource_variables-int8"]().bytes()
    name = struct.pack("<I", 1) + b"a\0"
    with pytest.raises(BudgetError, match="not UTF-8"):
        shrink(parse_model(data.replace(name, name.replace(b"a", b"\xff")), "m"), Target())
