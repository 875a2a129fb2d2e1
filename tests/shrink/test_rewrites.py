"""Dead channels and needless nodes: what goes, what stays, and that the outputs do not change."""

import math
import random
from itertools import pairwise

import numpy as np
import pytest

from budget.shrink import ranges
from budget.shrink.estimate import estimate_savings
from budget.target import DeclaredOp, Target
from budget.tflm.runtime import Runtime
from tests.shrink.models import shrunk_file
from tests.shrink.networks import RELU, Network, random_network
from tests.shrink.test_outputs import assert_same_outputs
from tests.support import shrink

DEAD = (0, 2, 3, 5, 7)


def channels(graph):
    return [node.output.shape[-1] for node in graph.nodes]


def mobile(**depthwise):
    m = Network()
    x = m.depthwise(m.conv(m.start(1, 6, 6, 3), 12, dead=DEAD), **depthwise)
    return m.finish(m.dense(m.flat(m.pool("AVERAGE_POOL_2D", x, stride=(2, 2))), 7))


def test_a_dead_channel_leaves_every_layer_and_no_weight_changes():
    graph = mobile(biases=dict.fromkeys(DEAD, 0)).graph()
    small = assert_same_outputs(graph)
    assert channels(small) == [8, 8, 8, 7]  # four of the five: a whole word
    before, after = (np.reshape(next(g.nodes).input(1).integers(), (-1, 27)) for g in (graph, small))
    assert after.tolist() == np.delete(before, DEAD[:4], 0).tolist()


def test_a_constant_other_than_the_zero_point_stays():
    small = assert_same_outputs(mobile(biases=dict.fromkeys(DEAD, 3000)).graph())
    assert channels(small) == [12, 12, 12, 7]


def test_padding_counts_as_a_zero():
    """Channels that are always at their maximum cancel the bias, except where the filter hangs over."""
    m = Network()
    x = m.conv(m.start(1, 6, 6, 3), 8, biases=dict.fromkeys(range(4), 10**7), zero_point=0)
    y = m.depthwise(x, biases=dict.fromkeys(range(4), 9 * 127 * 50), fused_activation_function=RELU)
    m.tensors[m.nodes[-1][1][1]]["data"] = np.full(72, -50, "int8").tobytes()
    assert channels(assert_same_outputs(m.finish(m.conv(y, 4)).graph())) == [8, 8, 4]


def test_a_channel_that_nothing_weighs_goes():
    m = Network()
    m.finish(m.dense(m.dense(m.start(1, 9), 12), 3))
    weights = m.tensors[m.nodes[-1][1][1]]
    weights["data"] = (np.frombuffer(weights["data"], "int8").reshape(3, 12) * (np.arange(12) > 3)).tobytes()
    assert channels(assert_same_outputs(m.graph())) == [8, 3]


def test_a_layer_in_which_everything_is_dead_keeps_some_channels():
    m = Network()
    m.finish(m.dense(m.dense(m.dense(m.start(1, 9), 16), 13, dead=range(13)), 3))
    assert channels(assert_same_outputs(m.graph())) == [16, 5, 3]


def test_a_sum_that_may_overflow_proves_nothing():
    m = Network()
    x = m.conv(m.start(1, 4, 4, 3), 8, dead=range(4), biases=dict.fromkeys(range(4), -(2**31) + 5))
    assert channels(shrunk_file(m.finish(m.conv(x, 4)).graph())) == [8, 4]


@pytest.mark.parametrize("use", ["output", "ADD", "grouped", "declared", "esp-nn"])
def test_channels_stay_where_anything_else_sees_them(use):
    m = Network()
    x = m.conv(m.start(1, 4, 4, 3), 12, dead=DEAD)
    m.finish(m.conv(x, 4, groups=2 if use == "grouped" else 1))
    if use in ("output", "ADD"):
        m.finish(x if use == "output" else m.each("ADD", x, x))
    declared = {"CONV_2D": DeclaredOp(scratch=())} if use == "declared" else {}
    target = Target(use, chip="esp32s3", esp_nn="1.1.2") if use == "esp-nn" else Target()
    assert channels(shrunk_file(m.graph(), target, declared))[0] == 12


def test_a_bias_that_two_layers_share_is_narrowed_for_one():
    m = Network()
    x = m.conv(m.start(1, 4, 4, 3), 12, dead=DEAD)
    m.finish(m.conv(m.inputs[0], 12), m.conv(x, 4))
    m.nodes[1][1][2] = m.nodes[0][1][2]
    assert sorted(channels(assert_same_outputs(m.graph()))) == [4, 8, 12]


def roundings(total, real):
    """Once; twice, as TFLM does; and twice with ties upwards, as CMSIS-NN and Helium do."""
    fraction, shift = math.frexp(real)
    multiplier, right = round(fraction * 2**31), max(-shift, 0)
    yield (total * multiplier + (1 << 30 - shift)) >> 31 - shift
    product = (total << max(shift, 0)) * multiplier
    for high in ((product + 2**30) >> 31, int(math.copysign((abs(product) + 2**30) >> 31, product))):
        yield int(math.copysign((abs(high) + (1 << right) // 2) >> right, high))
        yield (high + (1 << right) // 2) >> right


def test_the_bounds_hold_under_each_rounding():
    rng, disagreed = random.Random(0), 0
    for _ in range(5000):
        real = 2 ** rng.uniform(-12, 2)
        total = round((rng.randint(-3, 3) + 0.5) / real) + rng.randint(-1, 1)
        results, (low, high) = set(roundings(total, real)), ranges._requantised(total, total, real, 0)
        assert low <= min(results) <= max(results) <= high <= low + 2
        disagreed += len(results) > 1
    assert disagreed > 500


def test_a_reshape_goes_only_if_no_reader_needs_it():
    m = Network()
    x = m.start(1, 4, 4, 3)
    needless, needed, output = (m.flat(x) for _ in range(3))
    m.finish(m.dense(needless, 5), m.dense(needed, 5), m.each("RELU", needed), output, m.dense(output, 5))
    assert [node.op for node in assert_same_outputs(m.graph()).nodes].count("RESHAPE") == 2


def test_a_reshape_that_changes_the_scale_stays():
    m = Network()
    m.finish(m.dense(m.layer("RESHAPE", [m.start(1, 4, 4, 3)], [1, 48], zero_point=77), 5))
    assert "RESHAPE" in assert_same_outputs(m.graph()).ops


def test_random_networks_and_the_estimate():
    helped = set()
    for seed in range(24):
        graph = random_network(seed).graph()
        assert_same_outputs(graph)
        stages = shrink(graph, Target()).stages
        helped |= {b.step for a, b in pairwise(stages) if b.size < a.size}
        assert (
            estimate_savings(graph, stages[0].arena, Runtime(Target())).flash
            <= stages[0].size - stages[-1].size
        )
    assert {"needless nodes", "dead channels"} <= helped
