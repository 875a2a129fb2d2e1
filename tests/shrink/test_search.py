"""The two searches, against brute force and against the lower bound."""

import itertools
import random

import pytest

from budget.arena.planner import head_size, lower_bound, place
from budget.records.models import Buffer
from budget.shrink import packing
from budget.shrink.edit import with_nodes
from budget.shrink.order import reorder
from budget.target import Target
from budget.tflm.runtime import Runtime
from tests.graphs import Model
from tests.shrink.models import load
from tests.support import compute_arena

KERNELS = Runtime(Target())


def random_buffers(seed, count):
    rng = random.Random(seed)
    starts = [rng.randrange(count // 2) for _ in range(count)]
    return [
        Buffer("", "tensor", 0, i, rng.randrange(900), first, first + int(rng.expovariate(0.4)))
        for i, first in enumerate(starts)
    ]


def test_packing_never_overlaps_and_nearly_always_reaches_the_bound():
    greedy_misses = misses = 0
    for seed in range(40):
        buffers = random_buffers(seed, 30)
        head = head_size(place(buffers))
        greedy_misses += head > lower_bound(buffers)
        for offsets in packing.pack(buffers, head):
            spans = [(b, at, at + -(-b.size // 16) * 16) for b, at in zip(buffers, offsets, strict=True)]
            for (a, a_start, a_end), (b, b_start, b_end) in itertools.combinations(spans, 2):
                assert a.last < b.first or b.last < a.first or min(a_end, b_end) <= max(a_start, b_start)
            assert all(offset % 16 == 0 for offset in offsets) and max(end for *_, end in spans) < head
            head = max(end for *_, end in spans)
        misses += head > lower_bound(buffers)
    assert greedy_misses >= 20 and misses <= 2


def test_packing_gives_up_when_its_work_is_spent(monkeypatch):
    monkeypatch.setattr(packing, "MAX_WORK", 1000)
    assert not list(packing.pack(random_buffers(0, 300), 2**30))


@pytest.mark.parametrize("seed", range(6))
def test_the_order_is_the_best_of_all(seed):
    rng, m = random.Random(seed), Model()
    live = [m.input([1, 20])]
    for _ in range(6):
        x, units = rng.choice(live), rng.choice([4, 40, 100, 300])
        live.append(m.tensor([1, units]))
        m.op("FULLY_CONNECTED", [x, m.weights([units, m.tensors[x]["shape"][1]])], live[-1:])
    m.outputs = rng.sample(live[1:], 2)
    graph = m.graph()

    def peak(graph):
        return lower_bound(compute_arena(graph, Target()).buffers)

    def is_valid(order):
        return all(n.input(0).index in (0, *(e.output.index for e in order[:i])) for i, n in enumerate(order))

    best = min(peak(with_nodes(graph, [o])) for o in itertools.permutations(graph.nodes) if is_valid(o))
    assert peak(reorder(graph, compute_arena(graph, Target()).buffers, {}, KERNELS)) == best


def test_stateful_ops_keep_their_order():
    def stateful(graph):
        return [
            (node.op, node.inputs, node.outputs) for node in graph.nodes if KERNELS.access(node).is_stateful
        ]

    graph = load("mixed", 1)
    moved = reorder(graph, compute_arena(graph, Target()).buffers, {}, KERNELS)
    assert list(moved.nodes) != list(graph.nodes)
    assert stateful(moved) == stateful(graph) and len(stateful(graph)) > 5
