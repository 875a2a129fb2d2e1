"""Memory rules where no real TFLM is at hand."""

import pytest

from budget.arena.compute import with_margin
from budget.errors import BudgetError
from budget.target import DeclaredOp, Target
from budget.tflm.needs import UnknownNeeds
from budget.tflm.ops import KERNELS, signal
from tests import op_models
from tests.arena import recorded
from tests.arena.real import BUILDS, FAILING
from tests.graphs import Model
from tests.op_models import CASES, I8, I16, INT8, SAME
from tests.support import compute_arena, compute_shared_arena


@pytest.fixture(scope="module")
def graphs():
    return {name: build().graph() for name, build in CASES.items()}


def test_every_op_with_a_rule_has_a_case(graphs):
    reached = {op for graph in graphs.values() for op in graph.ops}
    # The corpus and tests/tflm/test_custom_ops.py have the others.
    assert reached == KERNELS.keys() - {*signal.KERNELS, "TFLM_DECODE", "ethos-u", "BasicClassifier"}


@pytest.mark.parametrize("build", BUILDS)
def test_figures_equal_those_recorded_from_real_libraries(graphs, build):
    cells = {case: row[build] for case, row in recorded.read().items()}
    assert cells.keys() == graphs.keys()
    for name in [name for name in cells if (build, name) in FAILING]:
        del cells[name]
        with pytest.raises(BudgetError, match="built for size"):
            compute_arena(graphs[name], BUILDS[build])
    cells = {name: cell for name, cell in cells.items() if cell != recorded.MISSING}
    arenas = {name: compute_arena(graphs[name], BUILDS[build]) for name in cells}
    assert {name: f"{a.head}/{a.tail}/{a.minimum}" for name, a in arenas.items()} == cells
    assert not any(arena.unchecked for arena in arenas.values())


def test_a_wide_convolution_peaks_while_it_is_prepared():
    m = Model()
    op_models.conv(m, INT8, (1, 1, 4, 1, 1, 1, 1, SAME, 512))
    arena = compute_arena(m.graph(), Target())
    assert (arena.used, arena.minimum, arena.phase) == (5060, 11040, "prepare")
    assert "node 0 (CONV_2D)" in arena.reason


def test_rules_that_were_never_run_are_marked():
    pointwise = Model()
    op_models.conv(pointwise, INT8, op_models.CONVOLUTIONS[1])
    arena = compute_arena(pointwise.graph(), Target("cmsis-nn", compiler="armclang"))
    assert [b.size for b in arena.buffers if b.kind == "scratch"] == [4 * 8]
    assert "Arm Compiler 6" in arena.unchecked[0][1]

    one_row = Model()
    op_models.depthwise(one_row, INT8, (1, 20, 1, 1, 5, 1, 1, SAME, 4))
    assert "uninitialised stride" in compute_arena(one_row.graph(), Target("cmsis-nn", "mve")).unchecked[0][1]


def test_a_vendors_kernels_need_declared_figures():
    m, kernels = Model(), "vendor"
    op_models.conv(m, INT8, op_models.CONVOLUTIONS[0])
    with pytest.raises(UnknownNeeds, match=f"CONV_2D with {kernels} kernels are not known") as caught:
        compute_arena(m.graph(), Target(kernels))
    assert "budget measure" in caught.value.fix
    # The reference kernel's own requests, declared, give the reference figures.
    arena = compute_arena(m.graph(), Target(kernels), {"CONV_2D": DeclaredOp(persistent=(56, 20, 20))})
    assert arena.declared == ("CONV_2D",)
    assert arena.minimum == compute_arena(m.graph(), Target()).minimum


def test_a_users_op_takes_what_they_declare():
    m = Model()
    m.op("Mine", [m.input([100])], [m.output([100])])

    def arena(**memory):
        return compute_arena(m.graph(), Target(), {"Mine": DeclaredOp("Register_Mine", **memory)})

    with pytest.raises(UnknownNeeds, match="Mine"):
        arena()
    bare, busy = arena(persistent=()), arena(persistent=(64,), scratch=(1000,))
    assert (bare.head, busy.head) == (800, 800 + 1008)
    assert busy.shares["kernels"] >= 64 > bare.shares["kernels"]
    with pytest.raises(BudgetError, match="13 scratch buffers"):
        arena(scratch=(1,) * 13)


def test_models_on_one_allocator_share_the_head_and_add_their_tails(graphs):
    pair = [graphs["layout-reshape_open-float32"], graphs["lstm-int8-batch_major"]]
    alone = [compute_arena(graph, Target()) for graph in pair]
    shared, _ = compute_shared_arena(pair, Target())
    assert shared.head == max(arena.head for arena in alone)
    assert len(shared.allocations) == sum(len(arena.allocations) for arena in alone) - 3


def test_warnings():
    m = Model()
    m.op("ADD", [m.input([1, 4], signature=[-1, -1]), m.tensor([1, 4], name="lost")], [m.output([1, 4])])
    dynamic, unwritten = compute_arena(m.graph(), Target()).warnings
    assert "open dimension" in dynamic.text and "'lost' is read but" in unwritten.text
    assert (dynamic.severity, unwritten.severity) == ("remark", "fault")

    m = Model()
    m.op("FULLY_CONNECTED", [m.input([1, 3, 12], I8), m.weights([4, 12], I8)], [m.output([1, 3, 4], I8)])
    op_models.transpose_conv(m, (I16, I8, None), (4, 2, 2))
    assert not compute_arena(m.graph(), Target()).warnings
    halts, null = compute_arena(m.graph(), Target("cmsis-nn")).warnings
    assert "NDEBUG" in halts.text and halts.severity == "halt" and "null pointer" in null.text


@pytest.mark.parametrize(
    ("types", "depth", "kernels", "words"),
    [
        ((I8, I8, None), 3, "reference", "NDEBUG"),
        ((I8, I8, None), 3, "cmsis-nn", None),
        (("float32", "float32", None), 3, "cmsis-nn", "NDEBUG"),
        (op_models.INT4, 3, "cmsis-nn", "odd number of channels"),
        (op_models.INT4, 2, "cmsis-nn", None),
    ],
)
def test_warnings_of_depthwise_convolutions(types, depth, kernels, words):
    m = Model()
    op_models.depthwise(m, types, (6, 6, depth, 3, 3, 1, 1, SAME, 6))
    warnings = compute_arena(m.graph(), Target(kernels)).warnings
    assert [words in warning.text for warning in warnings] == ([True] if words else [])


def test_subgraphs_that_cannot_be_planned():
    m = Model()
    op_models.unary(m, ("NEG", "float32"))
    op_models.reduce(m.subgraph(), ("MEAN", "float32"))
    with pytest.raises(BudgetError, match="nothing calls this subgraph"):
        compute_arena(m.graph(), Target())
    for graph in m.subgraphs:
        graph.op("CALL_ONCE", [], [], init_subgraph_index=1)
    with pytest.raises(BudgetError, match="cycle"):
        compute_arena(m.graph(), Target())


def test_the_margin_keeps_the_size_aligned():
    assert [with_margin(22832, margin) for margin in (0, 1, 2284)] == [22832, 22848, 25120]
