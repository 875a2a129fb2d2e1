"""What each layer of a model costs."""

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.model.reader import read_model
from budget.records.layers import useful_end
from budget.report import render
from tests.graphs import Model
from tests.support import EXAMPLE_MODEL, corpus_model, needs_corpus


def explained(path):
    return api.explain(load_config(None, Overrides(models=(path,))))


def chain(length, width=10):
    """ADDs that all read one constant."""
    model = Model()
    last, constant = model.input([width]), model.weights([width])
    for index in range(length):
        new = model.output([width]) if index == length - 1 else model.tensor([width])
        model.op("ADD", [last, constant], [new])
        last = new
    return model


def test_a_constant_counts_once_and_every_tie_is_marked(tmp_path):
    report = explained(chain(3).save(tmp_path / "net.tflite"))
    (row,) = report.models
    assert [(each.title, each.flash, each.live, each.peak) for each in row.layers] == [
        ("0 ADD", 40, 96, True),
        ("1 ADD", 0, 96, True),
        ("2 ADD", 0, 96, True),
    ]
    assert (row.layers[0].shapes, row.layers[0].constants, row.structure) == (
        "10 -> 10",
        ("10",),
        row.bytes - 40,
    )
    assert [row.layout.title(step) for step in range(4)] == ["input", "0 ADD", "1 ADD", "2 ADD"]
    assert row.layout.live() == [48, 96, 96, 96]
    assert "at 1 ADD, 2 ADD" in render(report, "text")


def test_bytes_that_live_tensors_share_count_once(tmp_path):
    (tmp_path / "budget.yaml").write_text(
        f"kernels: cmsis-nn\nmodels: {{kws: {{path: '{EXAMPLE_MODEL}', shrink: {{overlap: true}}}}}}"
    )
    (row,) = api.explain(load_config(tmp_path / "budget.yaml")).models
    live = row.layout.live()
    for step, size in enumerate(live):
        here = (b for b in row.layout.buffers if b.first <= step <= b.last)
        assert size == 16 * len({at // 16 for b in here for at in range(b.offset, b.offset + b.size, 16)})
    assert [each.live for each in row.layers] == live[1:]
    assert max(live) == row.explanation.lower_bound <= row.arena.head < 16_000
    assert all(each.name for each in row.layers)


def test_a_long_models_table_is_cut_short_and_still_adds_up(tmp_path):
    report = explained(chain(260).save(tmp_path / "net.tflite"))
    (row,), lines = report.models, render(report, "text").splitlines()
    assert len(row.layers) == 260 and sum(" ADD  " in line for line in lines) == 200
    assert any(line.split() == ["60", "more", "0"] for line in lines)


@pytest.mark.parametrize(
    ("name", "end"),
    [
        ("net/relu_4/Relu;net/norm_4/FusedBatchNormV3;net/conv2d_2/Conv2D", "conv2d_2/Conv2D"),
        ("net/a/Relu;net/depthwise/BiasAdd/ReadVariableOp/resource1", "depthwise/BiasAdd"),
        ("net/unet_0/encoder_2/conv2d_3x3/conv/conv2d_195/Conv2D", "conv2d_3x3/conv/conv2d_195/Conv2D"),
        ("net/relu/Relu;net/conv2d/convolution;net/bn/batchnorm/sub1", "conv2d/convolution"),
        ("dense/Relu", "dense/Relu"),
        ("x" * 500 + "_7", "..." + "x" * 35 + "_7"),
        ("", ""),
    ],
)
def test_the_useful_end_of_a_name(name, end):
    assert useful_end(name) == end


@needs_corpus
@pytest.mark.parametrize("name", ["mlperf_kws_int8", "gen_while_fc", "mww_v2_vad"])
def test_the_layers_of_real_models_add_up(name):
    nodes, (row,) = list(read_model(corpus_model(name)).nodes), explained(corpus_model(name)).models
    constants = {id(t.data): len(t.data) for node in nodes for t in node.operands if t.is_constant}
    assert [(each.subgraph, each.node, each.op) for each in row.layers] == [
        (node.subgraph, node.index, node.op) for node in nodes
    ]
    assert sum(each.flash for each in row.layers) == sum(constants.values()) == row.bytes - row.structure
    assert {each.live for each in row.layers if each.peak} == {row.explanation.lower_bound}
