"""The emulated core, on programs whose figures are known from their assembly."""

import pytest

from budget.cores import CORES
from budget.emulate.cores import emulated_cpu
from budget.emulate.faults import Fault
from budget.emulate.machine import Machine
from budget.errors import BudgetError
from tests.emulate.cross import program
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

LIMIT = 20_000_000
EMULATED = [name for name, core in CORES.items() if core.is_arm and core.simd != "mve"]


def machine(core="cortex-m4f", tick=None):
    return Machine(program("programs.c", core), emulated_cpu(CORES[core]), tick)


@pytest.mark.parametrize("turns", [1, 126, 127, 128, 129, 5_000, 3_000_000])
def test_instructions_are_counted_exactly_wherever_a_slice_ends(turns):
    assert machine().call("budget_count", turns, limit=LIMIT) == (42, 2 * turns + 2, 0)


@pytest.mark.parametrize("core", EMULATED)
def test_every_core_runs_its_own_code(core):
    own = machine(core)
    assert own.call("budget_count", 1000, limit=LIMIT).instructions == 2002
    assert own.call("budget_nest", 5, limit=LIMIT).stack == 5 * 408
    assert own.call("budget_float", 9, limit=LIMIT).value == 13


def test_each_call_has_its_own_stack_depth():
    own = machine()
    assert [own.call("budget_nest", levels, limit=LIMIT).stack for levels in (100, 1)] == [40_800, 408]


def test_interception_changes_no_figure():
    own, seen = machine(), []
    pointer = own.program.addresses["budget_pointer"]
    plain = own.call("budget_twice", pointer, limit=LIMIT)

    def interceptor(proceed, turns, _):
        before = own.instructions
        own.query("budget_nest", 3)
        seen.append((turns, proceed(LIMIT), own.instructions - before))

    own.intercept(pointer, interceptor)
    assert own.call("budget_twice", pointer, limit=LIMIT) == plain == (42, 7 + 2 * 202, 8)
    assert seen == [(100, 42, 202)] * 2


def test_a_reset_forgets_everything_even_after_a_fault():
    own = machine()
    assert [own.query("budget_remember") for _ in range(2)] == [8, 9]
    with pytest.raises(Fault):
        own.call("budget_write", 0, limit=LIMIT)
    own.reset()
    assert own.query("budget_remember") == 8


@pytest.mark.parametrize(
    ("function", "argument", "words"),
    [
        (
            "budget_write",
            0x4000_0000,
            r"a write to 0x40000000, where there is no memory, in scribble .*budget_write",
        ),
        ("budget_write", 8, "a write to 0x00000008, through a null pointer, in scribble"),
        ("budget_write", 0x0800_0000, "a write to Flash at 0x08000000, in scribble"),
        ("budget_read", 0x5000_0000, "a read of 0x50000000, where there is no memory, in budget_read"),
        ("budget_jump", 0x1234_5671, r"a jump to 0x12345670, where there is no code .*budget_jump"),
        ("budget_jump", 0, "a jump .*budget_jump"),
        ("budget_nest", 10_000, "the stack grew beyond 1 MiB, in budget_nest"),
        ("budget_halt", 0, "halted by a loop that does nothing, in budget_halt"),
        ("budget_abort", 0, r"a call to abort\(\), in give_up .*budget_abort"),
    ],
)
def test_a_fault_names_its_function(function, argument, words):
    with pytest.raises(Fault, match=words) as caught:
        machine().call(function, argument, limit=LIMIT)
    assert caught.value.limit is None


def test_an_endless_loop_ends_at_the_limit_and_shows_progress():
    ticks = []
    own = machine(tick=ticks.append)
    with pytest.raises(Fault, match="no return after 1,000,000 instructions, in wander") as caught:
        own.call("budget_wander", limit=1_000_000)
    assert caught.value.limit == 1_000_000
    assert 1_000_000 < own.instructions < 1_300_000
    assert len(ticks) > 10 and ticks == sorted(ticks)


def test_a_cortex_m0_is_as_strict_as_the_real_one():
    unaligned = program("programs.c").addresses["budget_pointer"] + 1
    machine().call("budget_divide", 6, 3, limit=LIMIT)
    machine().call("budget_read", unaligned, limit=LIMIT)
    with pytest.raises(Fault, match="an instruction that this core does not have, in budget_divide"):
        machine("cortex-m0plus").call("budget_divide", 6, 3, limit=LIMIT)
    with pytest.raises(Fault, match="an unaligned access, in budget_read"):
        machine("cortex-m0plus").call("budget_read", unaligned, limit=LIMIT)


@pytest.mark.parametrize("core", sorted(CORES.keys() - EMULATED))
def test_other_cores_are_refused(core):
    with pytest.raises(BudgetError, match=f"{core} cannot be emulated"):
        emulated_cpu(CORES[core])
