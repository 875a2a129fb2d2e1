"""The explanation of an arena, and what lives at an address."""

import pytest

from budget.arena.explain import explain, locate
from budget.model.reader import read_model
from budget.target import Target
from tests.graphs import Model
from tests.support import compute_arena, corpus_model, needs_corpus

BASE, SIZE = 0x2000_0000, 4096


@pytest.fixture
def residual():
    """Tensor 0 waits for the ADD while two RELUs run. Each tensor has 40 B, and takes 48."""
    model = Model()
    tensors = [model.input([10]), model.tensor([10]), model.tensor([10]), model.output([10])]
    model.op("RELU", tensors[:1], tensors[1:2])
    model.op("RELU", tensors[1:2], tensors[2:3])
    model.op("ADD", [tensors[0], tensors[2]], tensors[3:])
    graph = model.graph()
    return compute_arena(graph, Target()), graph


def test_live_bytes_and_the_peak(residual):
    plan = explain(residual[0])
    assert [step.live for step in plan.steps] == [96, 144, 144]
    assert (plan.peak.node, plan.lower_bound, plan.gap) == (1, 144, residual[0].head - 144)
    assert sorted(buffer.index for buffer in plan.peak_buffers) == [0, 1, 2]


def test_an_address_in_the_head_has_a_role_during_each_node(residual):
    arena, graph = residual
    offsets = {buffer.index: buffer.offset for buffer in arena.buffers}

    def roles(tensor, byte, base=BASE):
        found = locate(arena, graph, BASE + offsets[tensor] + byte, base, SIZE)
        return [(each.role, each.byte) for each in found.occupants]

    assert roles(0, 5) == roles(0, 5, BASE - 12) == [("input", 5), ("kept", 5), ("input", 5)]
    assert roles(2, 44) == [("free", None), ("output", 44), ("input", 44)]


def test_every_edge_of_the_arena(residual):
    arena, graph = residual
    tail = SIZE - arena.tail
    offsets = (-1, 0, arena.head - 1, arena.head, tail - 1, tail, SIZE - 1, SIZE)
    found = [locate(arena, graph, BASE + offset, BASE, SIZE) for offset in offsets]
    assert [each.area for each in found] == [
        "before",
        "head",
        "head",
        "spare",
        "spare",
        "tail",
        "tail",
        "after",
    ]
    assert "tensor 3 't3', byte 0 of 32" in found[5].what
    assert "allocator objects, byte 35 of 36" in found[6].what


@needs_corpus
@pytest.mark.parametrize("name", ["mlperf_vww_int8", "gen_while_fc", "mww_v2_vad", "mlon_rnnoise_int8"])
def test_the_parts_add_up(name):
    arena = compute_arena(read_model(corpus_model(name)), Target("cmsis-nn"))
    plan = explain(arena)
    assert sum(use.bytes for use in plan.tail) == arena.tail
    assert sum(-(-buffer.size // 16) * 16 for buffer in plan.peak_buffers) == plan.lower_bound
    assert (
        max(step.live for step in plan.steps) == plan.peak.live == plan.lower_bound == arena.head - plan.gap
    )
