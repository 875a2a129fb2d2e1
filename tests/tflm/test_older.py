"""Trees from before December 2024: the bound, the refusals, and what `shrink` keeps."""

import pytest
from msgspec.structs import replace

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.model.reader import read_model
from budget.target import DeclaredOp, Quirk, Target
from budget.tflm.needs import UnknownNeeds
from tests import op_models, trees
from tests.graphs import Model
from tests.projects import chain
from tests.shrink.models import mixed_graph
from tests.support import (
    CORPUS,
    EXAMPLE_MODEL,
    august,
    compute_arena,
    corpus_model,
    corpus_rows,
    needs_corpus,
    shrink,
)


def older(*quirks, kernels="reference", **more):
    return Target(kernels, release="older", quirks=quirks, **more)


def report(tmp_path, model, files, **settings):
    path, tree = model.save(tmp_path / "net.tflite"), trees.tree(tmp_path / "tflm", files)
    return api.arena(load_config(None, Overrides(models=(path,), tflm=tree, **settings)))


def dense(kind="int8", scale=0.05):
    m = Model()
    weights = m.weights([4, 8], kind, scale=scale)
    m.op("FULLY_CONNECTED", [m.input([1, 8], kind), weights], [m.output([1, 4], kind)])
    return m


def test_the_bound_has_the_scratch_of_a_3x3_depthwise_convolution():
    graph = read_model(EXAMPLE_MODEL)
    today, bound = (
        compute_arena(graph, target) for target in (august("cmsis-nn"), older(kernels="cmsis-nn"))
    )
    assert (bound.head - today.head, bound.at_most, today.at_most) == (18 * 64, True, False)


def test_the_bound_has_the_scales_of_a_concatenation_and_the_multipliers_of_a_dense_layer():
    m = Model()
    m.op(
        "CONCATENATION",
        [m.input([1, 4], "int8"), m.input([1, 4], "int8")],
        [m.output([2, 4], "int8")],
        axis=0,
    )
    assert compute_arena(m.graph(), older()).tail - compute_arena(m.graph(), Target()).tail == 32
    m, wide = Model(), [1, 40, 64]
    middle = m.tensor(wide, "int8")
    m.op("FULLY_CONNECTED", [m.input([1, 40, 8], "int8"), m.weights([64, 8], "int8")], [middle])
    m.op("RELU", [middle], [m.output(wide, "int8")])
    today, bound = (compute_arena(m.graph(), t) for t in (august("cmsis-nn"), older(kernels="cmsis-nn")))
    assert bound.tail - today.tail == 8 * 64


@pytest.mark.parametrize(("name", "views"), [("select-float32", 4 * 64), ("branch-two_branches", 64)])
def test_the_bound_has_the_views_that_old_kernels_make_in_invoke(name, views):
    bound = compute_arena(op_models.CASES[name]().graph(), older(static_memory=False))
    assert bound.minimum >= bound.used + views


@pytest.mark.parametrize("name", ["binary-ADD_int32", "layout-reshape_open-int8", "binary-ADD_int16"])
def test_what_an_older_tree_may_not_run_is_unverified(tmp_path, name):
    found = report(tmp_path, op_models.CASES[name](), trees.OF_2023)
    assert [item.kind for item in found.unverified] == ["kernel-fault"]


def test_no_bound_is_below_the_minimum_of_the_next_release():
    for name, case in op_models.CASES.items():
        if name.startswith(("conv", "depthwise", "transpose_conv", "reduc", "dense")):
            graph = case().graph()
            today, bound = (compute_arena(graph, t) for t in (august("cmsis-nn"), older(kernels="cmsis-nn")))
            assert bound.minimum >= today.minimum, name


@pytest.mark.parametrize(
    ("files", "at_most", "unverified"),
    [
        (trees.CURRENT, False, []),
        (trees.OF_2023, True, []),
        (trees.EARLY, False, ["tflm-version"]),
        (trees.CURRENT | {"kernels/acme/conv.cc": ";"}, False, ["tflm-version"]),
        (trees.CURRENT | {"micro_interpreter.h": "// IFX_PATCH"}, False, ["tflm-version"]),
    ],
    ids=["current", "2023", "early", "own kernels", "patched"],
)
def test_a_trees_age_decides_the_outcome(tmp_path, files, at_most, unverified):
    found = report(tmp_path, chain("RELU"), files)
    assert (found.models[0].arena.at_most, [item.kind for item in found.unverified]) == (at_most, unverified)
    assert not found.notes


def test_per_channel_dense_layers_are_refused_where_the_tree_lacks_them(tmp_path):
    model = dense(scale=[0.01, 0.02, 0.03, 0.04])
    assert report(tmp_path, model, trees.CURRENT).outcome == "passed"
    lacking = trees.CURRENT | {"kernels/conv.h": ";", "kernels/fully_connected.h": ";"}
    with pytest.raises(BudgetError, match=r"_experimental_disable_per_channel.*accept=per-channel"):
        report(tmp_path, model, lacking)
    accepted = report(tmp_path, model, lacking, ops=("FULLY_CONNECTED.accept=per-channel",))
    assert [item.kind for item in accepted.unverified] == ["refusal-accepted"]


def test_an_old_lstm_gets_no_figure():
    graph = op_models.CASES["lstm-int8-batch_major"]().graph()
    assert compute_arena(graph, older()).at_most
    with pytest.raises(UnknownNeeds, match="earlier LSTM"):
        compute_arena(graph, older(Quirk.OLD_LSTM))


def test_uint8_is_refused_unless_the_tree_runs_it(tmp_path):
    with pytest.raises(BudgetError, match="is uint8"):
        report(tmp_path, dense("uint8"), trees.EARLY)
    runs = report(
        tmp_path, dense("uint8"), trees.EARLY | {"kernels/fully_connected.cc": "case kTfLiteUInt8:"}
    )
    assert runs.ok and runs.models[0].arena.minimum


def test_only_the_refusal_that_is_named_is_accepted():
    graph = dense("uint8").graph()
    assert compute_arena(graph, Target(), {"FULLY_CONNECTED": DeclaredOp(accept=("types",))}).minimum
    with pytest.raises(BudgetError, match="accept=types"):
        compute_arena(graph, Target(), {"FULLY_CONNECTED": DeclaredOp(accept=("shapes",))})


def test_an_accepted_node_that_fits_no_rule_has_unknown_needs():
    accept = DeclaredOp(accept=("types", "shapes", "missing"))
    for op in ("CONV_2D", "TILE"):
        with pytest.raises(UnknownNeeds, match=op):
            compute_arena(chain(op).graph(), Target(), {op: accept})


def test_shrink_writes_nothing_that_the_tree_misreads():
    graph = mixed_graph(3).graph()
    for quirk, model, fault in (
        (Quirk.ONE_PLAN, graph, "several subgraphs"),
        (Quirk.EVERY_ZERO_POINT, read_model(EXAMPLE_MODEL), "one zero point"),
    ):
        with pytest.raises(BudgetError, match=fault):
            compute_arena(shrink(model, Target()).graph, older(quirk))
        assert compute_arena(shrink(model, older(quirk)).graph, older(quirk)).minimum


def test_the_overrun_of_esp_tflite_micro_1_3_depends_on_the_tail_and_shrink_avoids_it():
    target = Target("esp-nn", short_enums=False, chip="esp32", quirks=(Quirk.SHORT_CONV_DATA,))
    overruns = []
    for unused in range(4):
        m = Model()
        op_models.conv(m, op_models.INT8, op_models.CONVOLUTIONS[0])
        for _ in range(unused):
            m.tensor([1])
        overruns.append(len(compute_arena(m.graph(), target).warnings))
        assert len(compute_arena(shrink(m.graph(), target).graph, target).warnings) <= overruns[-1]
        # With no figure to go by, no tensor may go.
        unknown = shrink(m.graph(), replace(target, chip="")).graph
        assert len(compute_arena(unknown, target).warnings) == overruns[-1]
    assert sum(overruns) == 1


@needs_corpus
@pytest.mark.parametrize("row", [row for row in corpus_rows("arduino-arena.csv") if "2023" in row["library"]])
def test_the_arduino_library_is_bounded_closely(tmp_path, row):
    given = {"tflm": trees.arduino(tmp_path), "board": "nrf52840"}
    arena = (
        api.arena(load_config(None, Overrides(models=(corpus_model(row["model"]),), **given))).models[0].arena
    )
    assert all(0 <= getattr(arena, key) - int(row[key]) <= 512 for key in ("head", "tail", "minimum"))
    with pytest.raises(BudgetError, match="scale per channel"):
        api.arena(load_config(None, Overrides(models=(CORPUS / "special" / "dense_pc.tflite",), **given)))
