"""Outputs that grow into dead inputs: the plans that are made, and the verdict on any plan."""

import pytest

from budget.shrink.plan_safety import find_overlaps
from budget.target import DeclaredOp, Target
from budget.tflm.backends.leads import ELEMENTWISE, SLIDING, TYPES
from budget.tflm.backends.traced import lead
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime
from tests import wheel
from tests.shrink.models import load, random_inputs, shrunk_file, with_plan
from tests.shrink.networks import Network, random_layer, separable
from tests.shrink.test_outputs import assert_same_outputs, outputs
from tests.support import compute_arena, needs_corpus, shrink

REFERENCE, CMSIS = Target(), Target("cmsis-nn")


def verdicts(graph, target=REFERENCE, declared=None):
    return [each.verdict for each in find_overlaps(prepare(graph, Runtime(target, declared)))]


def dilations(graph):
    return [node.option("dilation_w_factor") for node in graph.nodes if node.op == "CONV_2D"]


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_random_networks_on_the_wheel(first, capfd):
    overlapped = 0
    for seed in range(first, first + 50):
        small = assert_same_outputs(load("network", seed), overlap=True)
        assert compute_arena(small, REFERENCE).head == wheel.head_and_tail(small.data, capfd)[0]
        assert set(verdicts(small)) <= {"safe"}
        overlapped += bool(verdicts(small))
    assert overlapped > 35


@pytest.mark.parametrize("seed", range(4))
def test_graphs_with_state_and_reshapes(seed):
    assert set(verdicts(assert_same_outputs(load("mixed", seed), overlap=True))) <= {"safe"}


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("op", SLIDING + ELEMENTWISE)
def test_each_lead_is_enough_on_the_wheel(op, type):
    for seed in range(12 if op in SLIDING else 2):
        graph = random_layer(seed, op, type).graph()
        (node,), inputs = graph.nodes, random_inputs(graph, seed)
        places = {node.output.index: 0, node.input(0).index: lead(node, node.input(0), Runtime(REFERENCE))}
        planned = with_plan(graph, (places.get(t.index, -1) for t in graph.subgraphs[0].tensors))
        assert outputs(planned, inputs) == outputs(graph, inputs)


def test_a_lead_that_is_too_short_gives_other_outputs_and_is_unsafe():
    m = Network()
    graph = m.finish(m.conv(m.start(1, 8, 8, 16), 16)).graph()
    enough, short = (with_plan(graph, (distance, -1, -1, 0)) for distance in (160, 144))
    inputs = random_inputs(graph, seed=0)
    assert outputs(enough, inputs) == outputs(graph, inputs) != outputs(short, inputs)
    assert (verdicts(enough), verdicts(short)) == (["safe"], ["unsafe"])
    assert verdicts(short, CMSIS) == ["safe"]  # which copies a window before it writes
    assert verdicts(enough, Target("cmsis-nn", simd="mve")) == ["unknown"]
    assert verdicts(enough, REFERENCE, {"CONV_2D": DeclaredOp(scratch=())}) == ["unknown"]


@pytest.mark.parametrize("more", [{"size": (1, 1)}, {"size": (1, 1), "stride": (2, 2)}, {"groups": 2}])
def test_a_routine_that_makes_several_passes_is_unsafe(more):
    m = Network()
    graph = with_plan(m.finish(m.conv(m.start(1, 8, 8, 16), 16, **more)).graph(), (240, -1, -1, 0))
    assert (verdicts(graph), verdicts(graph, CMSIS)) == (["safe"], ["unsafe"])


@pytest.mark.parametrize("is_output", [False, True])
def test_an_input_that_is_needed_later_is_never_overlapped(is_output):
    m = Network()
    x = m.each("RELU", m.start(1, 8, 8, 16))
    y = m.each("TANH", x)
    graph = m.finish(*((x, y) if is_output else (m.each("ADD", x, y),))).graph()
    assert compute_arena(assert_same_outputs(graph, overlap=True), REFERENCE).head == 2048
    piled = with_plan(graph, [0] * len(graph.subgraphs[0].tensors))
    assert "unsafe" in verdicts(piled)
    assert "unsafe" not in verdicts(shrunk_file(piled))
    assert "replaced" in shrink(piled, REFERENCE).notes[0]


def test_only_the_convolutions_at_the_peak_are_rerouted():
    shrunk = shrink(separable().graph(), CMSIS, overlap=True)
    assert dilations(shrunk.graph) == [2, 1]
    assert shrunk.stages[-1].arena.head < 0.6 * shrunk.stages[-2].arena.head
    assert "runs 1 of its 1x1 convolutions, for about 150,000 more" in shrunk.notes[0]
    assert set(verdicts(shrunk.graph, CMSIS)) == {"safe"}
    assert dilations(shrunk_file(separable().graph(), overlap=True)) == [1, 1]


def test_with_shapes_the_rest_are_rerouted_if_that_drops_a_routine_for_little_work():
    def rerouted(m):
        return dilations(shrunk_file(m.graph(), CMSIS, overlap=True, shapes=True)).count(2)

    m = Network()
    x = m.conv(m.conv(m.start(1, 16, 16, 16), 16), 16, (1, 1), stride=(4, 4))
    assert (rerouted(m.finish(x)), rerouted(separable())) == (1, 1)
    assert dilations(shrunk_file(m.graph(), CMSIS, overlap=True)) == [1, 1]
    assert rerouted(m.finish(m.dense(x, 4))) == 0  # which takes the 1x1 routine anyway


@pytest.mark.parametrize(
    "target",
    [
        Target("cmsis-nn", simd="mve"),
        Target("cmsis-nn", simd="plain"),
        Target("cmsis-nn", compiler="armclang"),
    ],
    ids=str,
)
def test_nothing_overlaps_on_a_build_that_was_not_traced(target):
    graph = separable().graph()
    shrunk = shrink(graph, target, overlap=True)
    assert shrunk.graph.data == shrink(graph, target).graph.data and "Nothing overlaps" in shrunk.notes[0]


@needs_corpus
@pytest.mark.parametrize(
    ("name", "minimum", "rerouted"), [("kws", 16_600, 4), ("vww", 50_300, 1), ("ic", 39_100, 0)]
)
def test_mlperf_tiny(name, minimum, rerouted):
    small = shrunk_file(load("corpus", f"mlperf_{name}_int8"), CMSIS, overlap=True)
    assert compute_arena(small, CMSIS).minimum <= minimum
    assert (dilations(small).count(2), set(verdicts(small, CMSIS))) == (rerouted, {"safe"})
