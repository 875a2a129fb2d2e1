"""The search for the smallest arena finds it from any start, and at once from the right one."""

import pytest

from budget.arena.compute import arena_for, spare_of
from budget.emulate.minimum import smallest
from budget.target import Target, round_up
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime
from tests.projects import chain

LEAST, LARGEST = 1024, 1 << 20


def search(minimum, *spares):
    tried, likely = [], [LEAST + spare for spare in spares]
    return smallest(lambda size: tried.append(size) or size >= minimum, LEAST, LARGEST, likely=likely), tried


@pytest.mark.parametrize("spare", [-16, 0, 16, 32, 4096, 5008, 5024, 5040, LARGEST])
@pytest.mark.parametrize("minimum", [LEAST, LEAST + 16, LEAST + 5024, LARGEST])
def test_a_wrong_guess_does_not_change_the_result(minimum, spare):
    found, tried = search(minimum, 48, spare)
    assert found == minimum and all(LEAST <= size < LARGEST for size in tried)


def test_a_right_guess_is_still_tried_from_both_sides():
    assert search(LEAST + 5024, 5024) == (LEAST + 5024, [LEAST + 5024, LEAST + 5008])


def test_the_guess_is_what_the_calculation_needs_only_while_it_plans():
    graph, runtime = chain(*["RELU"] * 100, width=4).graph(), Runtime(Target())
    arena = arena_for(prepare(graph, runtime))
    assert arena.phase == "planning" and round_up(arena.used) + spare_of([graph], runtime) == arena.minimum
    assert spare_of([chain("MINE", width=4).graph()], runtime) == 0
