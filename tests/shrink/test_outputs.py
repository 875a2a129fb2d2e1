"""The same outputs before and after, on the tflite-micro wheel, over consecutive invocations."""

from itertools import pairwise

import pytest
from msgspec.structs import replace

from budget.model.encode import encode
from budget.target import Target
from tests import wheel
from tests.op_models import CASES
from tests.shrink.models import (
    load,
    ok_models,
    random_inputs,
    shrunk_file,
    state_in_a_branch,
    without_softmax,
)
from tests.support import compute_arena, needs_corpus, shrink


def outputs(graph, inputs):
    interpreter, results = wheel.interpreter(graph.data), []
    for arrays in inputs:
        for index, array in enumerate(arrays):
            interpreter.set_input(array, index)
        interpreter.invoke()
        results.append([interpreter.get_output(i).tobytes() for i in range(len(graph.subgraphs[0].outputs))])
    return results


def assert_same_outputs(graph, target=None, **more):
    inputs = random_inputs(graph, seed=1)
    small = shrunk_file(graph, target, **more)
    assert small.data != graph.data and len(small.data) <= len(graph.data)
    assert outputs(small, inputs) == outputs(graph, inputs)
    return small


@needs_corpus
@pytest.mark.parametrize("name", ok_models("reference"))
def test_corpus(name):
    assert_same_outputs(without_softmax(load("corpus", name)), overlap=True)


# CIRCULAR_BUFFER starts from whatever the arena holds, which the wheel does not clear.
@pytest.mark.parametrize("name", [name for name in CASES if name != "circular_buffer"])
def test_every_op(name):
    assert_same_outputs(load("op", name))


@pytest.mark.parametrize("seed", range(16))
@pytest.mark.parametrize("kind", ["float", "mixed"])
def test_random_graphs(kind, seed, capfd):
    # A plan that leaves room for CMSIS-NN's scratch is as valid on the wheel's reference kernels.
    small = assert_same_outputs(load(kind, seed), Target("cmsis-nn" if seed % 2 else "reference"))
    if "ADD_N" not in small.ops:  # whose scratch holds pointers, which are wider here
        assert compute_arena(small, Target()).head == wheel.head_and_tail(small.data, capfd)[0]


def test_the_random_graphs_reach_every_step():
    helped = set()
    for seed in (1, 7):
        stages = shrink(load("mixed", seed), Target("cmsis-nn")).stages
        helped |= {b.step for a, b in pairwise(stages) if b.arena.used < a.arena.used}
    assert {
        "unused tensors",
        "identical constants",
        "placement",
        "reshapes in place",
        "order of ops",
    } <= helped


def test_a_circular_buffer_once_it_is_full():
    graph = load("op", "circular_buffer")
    inputs = random_inputs(graph, seed=1) + random_inputs(graph, seed=2)
    assert outputs(shrunk_file(graph), inputs)[4:] == outputs(graph, inputs)[4:]


def test_a_variable_tensor_in_a_branch():
    assert assert_same_outputs(state_in_a_branch().graph()).offline_offsets


def test_the_comparison_notices_a_bad_plan():
    graph = load("mixed", 0)
    piled = replace(graph, offline_offsets=(0,) * sum(len(s.tensors) for s in graph.subgraphs))
    inputs = random_inputs(graph, seed=1)
    assert outputs(replace(piled, data=encode(piled)), inputs) != outputs(graph, inputs)
