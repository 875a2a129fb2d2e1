"""The head against the tflite-micro wheel. Its tail is a 64-bit one, so only the head is compared."""

import pytest

from budget.arena import compute_arena
from budget.model import read_model
from budget.target import Target
from tests import wheel
from tests.op_models import CASES, random_graph
from tests.support import corpus_model, corpus_rows, needs_corpus

MODELS = [
    row["model"]
    for row in corpus_rows("arena.csv")
    if (row["kernels"], row["status"]) == ("reference", "ok") and "audio_preprocessor" not in row["model"]
]


@needs_corpus
@pytest.mark.parametrize("name", MODELS)
def test_corpus(name, capfd):
    graph = read_model(corpus_model(name))
    assert compute_arena(graph, Target()).head == wheel.head(graph.data, capfd)


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs(seed, capfd):
    graph = random_graph(seed).graph()
    assert compute_arena(graph, Target()).head == wheel.head(graph.data, capfd)


def test_every_op(capfd):
    # ADD_N's scratch is one pointer per input, so it differs on a 64-bit host.
    graphs = {name: build().graph() for name, build in CASES.items() if not name.startswith("add_n")}
    ours = {name: compute_arena(graph, Target()).head for name, graph in graphs.items()}
    assert ours == {name: wheel.head(graph.data, capfd) for name, graph in graphs.items()}
