"""The whole arena against the tflite-micro wheel's, by the same rules with a 64-bit layout.

When the pinned wheel is raised, a failure here is a change upstream that the rules have to follow.
"""

import pytest

from budget.arena.compute import arenas_for
from budget.model.reader import read_model
from budget.target import Target
from budget.tflm.abi import Abi
from budget.tflm.kernel import Allocations
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime
from tests import wheel
from tests.graphs import Model
from tests.op_models import CASES, random_graph
from tests.support import CORPUS, corpus_model, corpus_rows, needs_corpus

# The wheel has USE_TFLM_COMPRESSION, which adds to these kernels' op data and to each subgraph's record.
COMPRESSION = {"CONV_2D": 8, "DEPTHWISE_CONV_2D": 8, "TRANSPOSE_CONV": 8, "FULLY_CONNECTED": 8}
COMPRESSION |= {"CONCATENATION": 40, "ASSIGN_VARIABLE": 4}
# It also records its allocations, for which the allocator's objects take 448 B in all.
LAYOUT = Abi(
    enum=4,
    tensor=64,
    node=56,
    pointer=8,
    eval_tensor=24,
    quantization=24,
    arena_allocator=448,
    planner=0,
    allocator=0,
    option_allocator=16,
    subgraph=24,
    resource_variables=16,
    resource_variable=40,
)


class Host(Target):
    pointer = 8


class WheelRuntime(Runtime):
    def __init__(self):
        super().__init__(Host(short_enums=False))
        self.abi = LAYOUT

    def kernel(self, node):
        kernel = super().kernel(node)
        if node.op not in COMPRESSION:
            return kernel
        init = kernel.memory.init if isinstance(kernel.memory.init, int) else kernel.memory.init(self.target)
        return kernel._replace(memory=Allocations(init + COMPRESSION[node.op], *kernel.memory[1:]))


def computed(graph):
    (arena,) = arenas_for([prepare(graph, WheelRuntime())])
    return arena.head, arena.tail


def classifier():
    m = Model()
    inputs = [m.input([5], "int32"), m.const([4, 0]), m.const([10, 20])]
    m.op("BasicClassifier", inputs, [m.output([2], "bool"), m.output([2], "int32")])
    return m


def test_every_op(capfd):
    graphs = {name: build().graph() for name, build in (CASES | {"classifier": classifier}).items()}
    ours = {name: computed(graph) for name, graph in graphs.items()}
    assert ours == {name: wheel.head_and_tail(graph.data, capfd) for name, graph in graphs.items()}


@pytest.mark.parametrize("seed", range(60))
def test_random_graphs(seed, capfd):
    graph = random_graph(seed).graph()
    assert computed(graph) == wheel.head_and_tail(graph.data, capfd)


@needs_corpus
def test_corpus_with_its_signal_and_compressed_models(capfd):
    rows = (row for row in corpus_rows("arena.csv") if (row["kernels"], row["status"]) == ("reference", "ok"))
    paths = [corpus_model(row["model"]) for row in rows]
    paths += [*CORPUS.glob("special/signal_*"), *CORPUS.glob("special/*.decode.tflite")]
    graphs = {path.stem: read_model(path) for path in paths}
    ours = {name: computed(graph) for name, graph in graphs.items()}
    assert ours == {name: wheel.head_and_tail(graph.data, capfd) for name, graph in graphs.items()}
