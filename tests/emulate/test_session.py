"""The search for the minimum, the overrun watch and the messages, on a program with known faults."""

import pytest

from budget.cores import CORES
from budget.emulate.inputs import model_inputs
from budget.emulate.library.session import measure_model
from budget.emulate.runner import Job
from budget.errors import BudgetError
from budget.records.measurement import Overrun
from tests.emulate.cross import MODES, STAND_IN_MINIMUM, program, stand_in_model
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

TAIL = 96 + 2 * 32


def measure(mode, general=None, core="cortex-m4f", **how):
    graph = stand_in_model().graph()
    job = Job(graph, 0, model_inputs(graph), max_instructions=200_000)
    resolvers = {"generated": MODES.index(mode), "general": MODES.index(general or mode)}
    return measure_model(program("stand_in.c", core), CORES[core], job, **resolvers, **how)


@pytest.mark.parametrize("core", ["cortex-m0plus", "cortex-m4f"])
def test_a_sound_program(core):
    found = measure("SOUND", core=core)
    assert (found.head, found.tail, found.minimum, found.kernel_bytes) == (192, TAIL, STAND_IN_MINIMUM, 64)
    inference = found.inference
    assert (inference.overruns, inference.resolver, found.overwrites_below) == ((), "unspecialised", False)
    first, second = inference.nodes
    assert first.calls == second.calls == 1
    assert 64 * 4 < first.instructions < second.instructions - 64 * 4  # the second loops twice as long
    assert 0 < inference.instructions - first.instructions - second.instructions < 100


@pytest.mark.parametrize("mode", ["CRASHES_IF_SMALL", "HANGS_IF_SMALL"])
def test_the_search_survives_what_a_small_arena_does(mode):
    found = measure(mode)
    assert (found.head + found.tail, found.minimum) == (STAND_IN_MINIMUM, 1008 + TAIL)


def test_a_size_at_which_memory_is_overwritten_is_not_the_minimum():
    found = measure("OVERLAPS_IF_SMALL")
    assert (found.minimum, found.overwrites_below) == (1008 + TAIL + 32, True)


def test_memory_that_is_taken_during_invoke_counts():
    found = measure("ALLOCATES_IN_INVOKE")
    assert (found.minimum, found.inference.overruns) == (192 + 1008 + TAIL, ())
    assert measure("ALLOCATES_IN_INVOKE", invoke=False).minimum == STAND_IN_MINIMUM


@pytest.mark.parametrize(
    ("mode", "node", "into", "span", "after", "harmful"),
    [
        ("INTO_INPUT", 1, "tensor 1 't1'", (124, 128), "", True),
        ("INTO_FREE", 0, "a part of the arena that is free just then", (128, 136), "tensor 1 't1'", False),
        ("PAST_ARENA", 1, "the memory after the arena", (352, 364), "the op data of node 1 (RELU)", True),
        ("INTO_OP_DATA", 1, "the op data of node 0 (RELU)", (224, 226), "the op data of node 1 (RELU)", True),
    ],
)
def test_an_overrun_names_the_node_and_both_buffers(mode, node, into, span, after, harmful):
    expected = Overrun(f"node {node} (RELU)", "spill", into, *span, after, harmful)
    assert measure(mode).inference.overruns == (expected,)


def test_the_two_resolvers_are_compared():
    assert measure("SOUND", "HANGS_IF_SMALL").inference.resolver == "same"
    different = measure("SOUND", "OTHER_OUTPUT").inference
    assert (different.resolver, different.differing) == ("different", ("tensor 2 't2'",))
    assert "abort()" in measure("SOUND", "ABORTS").inference.differing[0]


@pytest.mark.parametrize(
    ("mode", "words"),
    [
        (
            "ENDLESS",
            r"node 1 \(RELU\): Invoke failed .* no return after 200,000 .* in invoke_node.*--max-instr",
        ),
        ("ABORTS", r"node 1 \(RELU\): .* a call to abort\(\), in invoke_node.*\n  TFLM's log: check failed"),
        ("REFUSES", r"node 1 \(RELU\): AllocateTensors failed .* status 1.*\n  TFLM's log: no such type"),
        (
            "OVERRUN_THEN_CRASH",
            r"null pointer, in spill.*\n  Before that: node 1 \(RELU\) writes into tensor 1",
        ),
        ("OTHER_LAYOUT", "TF_LITE_STATIC_MEMORY"),
    ],
)
def test_a_failure_is_one_clear_error(mode, words):
    with pytest.raises(BudgetError, match=words):
        measure(mode)
