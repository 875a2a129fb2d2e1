"""Multiply-accumulates and inputs."""

import pytest

from budget.emulate.inputs import model_inputs
from budget.emulate.work import macs
from budget.errors import BudgetError
from budget.model.reader import read_model
from tests.graphs import Model
from tests.projects import chain
from tests.support import corpus_model, needs_corpus


@pytest.mark.parametrize(
    ("op", "inputs", "output", "options", "expected"),
    [
        ("CONV_2D", [[1, 8, 8, 3], [5, 2, 2, 3]], [1, 7, 7, 5], {}, 7 * 7 * 5 * 12),
        ("DEPTHWISE_CONV_2D", [[1, 8, 8, 3], [1, 3, 3, 6]], [1, 6, 6, 6], {}, 6 * 6 * 6 * 9),
        ("FULLY_CONNECTED", [[2, 10], [4, 10]], [2, 4], {}, 80),
        ("TRANSPOSE_CONV", [[4], [5, 2, 2, 3], [1, 4, 4, 3]], [1, 8, 8, 5], {}, 48 * 20),
        ("BATCH_MATMUL", [[2, 7, 3], [2, 7, 4]], [2, 3, 4], {"adj_x": True}, 24 * 7),
        ("SVDF", [[2, 10], [6, 10], [6, 8]], [2, 3], {}, 2 * (60 + 48)),
        ("UNIDIRECTIONAL_SEQUENCE_LSTM", [[1, 5, 3], *[[2, 3]] * 4, *[[2, 2]] * 4], [1, 5, 2], {}, 5 * 40),
        ("RELU", [[4]], [4], {}, None),
    ],
)
def test_macs(op, inputs, output, options, expected):
    model = Model()
    model.op(op, [model.input(shape) for shape in inputs], [model.output(output)], **options)
    assert macs(next(model.graph().nodes)) == expected


@needs_corpus
def test_macs_of_the_keyword_spotter():
    nodes = read_model(corpus_model("mlperf_kws_int8")).nodes
    assert sum(macs(node) or 0 for node in nodes) == 125 * 64 * (40 + 4 * (9 + 64)) + 64 * 12


def test_a_huge_input_is_refused_before_it_is_made():
    with pytest.raises(BudgetError, match="more than the 256 MiB"):
        model_inputs(chain("RELU", width=2**28).graph())


def test_inputs_are_the_same_noise_every_time_or_the_users(tmp_path):
    graph = chain("RELU", type="int8").graph()
    (noise,) = model_inputs(graph)
    assert model_inputs(graph) == (noise,) and len(noise) == 256 and len(set(noise)) > 100
    file = tmp_path / "input.bin"
    file.write_bytes(b"x" * 256)
    assert model_inputs(graph, [file]) == (b"x" * 256,)
    with pytest.raises(BudgetError, match=r"2 input file\(s\) for 1 input"):
        model_inputs(graph, [file, file])
    file.write_bytes(b"x" * 255)
    with pytest.raises(BudgetError, match=r"it holds 255 B, .* takes 256 B"):
        model_inputs(graph, [file])
