"""The stack of a booted firmware, against the compiler's own figures for its frames."""

import re

import pytest

from budget.records.measurement import Stack
from tests.emulate.boot.builder import (
    CORES,
    depth,
    doubts,
    failures,
    firmware,
    measure,
    needs_compiler,
    passed,
)

pytestmark = needs_compiler
every_core = pytest.mark.parametrize("core", CORES)
MAIN, BASIC_FRAME, FLOAT_FRAME = "the main stack", 32, 104


def stack_of(report):
    return report.models[0].startup.stack


def shortfall(report):
    """The bytes that the only failure asks for."""
    assert failures(report) == ["stack-too-small"]
    fix = report.causes[0].fix
    more = int(re.match(r"Give it ([\d,]+) B more", fix)[1].replace(",", ""))
    assert (f"add {more // 4:,} to its size" in fix) == (MAIN not in report.causes[0].fault)
    return more


@every_core
def test_the_peak_is_the_sum_of_the_frames(core):
    elf = firmware(core=core)
    assert passed(measure(elf)).stack == Stack(MAIN, 4096, depth(elf), BASIC_FRAME)


@pytest.mark.parametrize("core", ["m4f", "m7"])
def test_a_frame_counts_although_it_is_not_written(core):
    elf = firmware("UNWRITTEN", core=core)
    assert passed(measure(elf)).stack.peak == depth(elf)


@pytest.mark.parametrize(("core", "number"), [("m4f", "float"), ("m33", "float"), ("m7", "double")])
def test_an_interrupt_takes_more_once_the_fpu_is_used(core, number):
    elf = firmware(f"NUMBER={number}", core=core)
    assert passed(measure(elf)).stack == Stack(MAIN, 4096, depth(elf), FLOAT_FRAME)


@every_core
@pytest.mark.parametrize("size", [64, 800])
def test_a_stack_that_is_too_small_fails_and_the_size_in_the_fix_is_the_least_that_passes(core, size):
    elf = firmware(core=core, stack=size)
    enough = size + shortfall(measure(elf))
    assert enough == depth(elf) + BASIC_FRAME
    assert passed(measure(firmware(core=core, stack=enough))).stack.usable == enough
    assert shortfall(measure(firmware(core=core, stack=enough - 8))) == 8


def test_an_arena_among_the_locals_is_part_of_the_peak():
    elf = firmware("LOCAL")
    startup = passed(measure(elf))
    assert (startup.place, startup.stack.peak) == ("stack", depth(elf))
    assert shortfall(measure(firmware("LOCAL", stack=512))) == depth(elf) + BASIC_FRAME - 512


def test_a_reservation_with_free_ram_below_it_is_no_bound():
    assert passed(measure(firmware(stack=256, gap=8192))).stack.usable == 256 + 8192


def test_nor_is_the_reservation_of_a_second_core():
    assert passed(measure(firmware("SECOND_CORE", stack=256, gap=4096))).stack.usable == 256 + 256 + 4096


@pytest.mark.parametrize(
    ("core", "call"), [("m0plus", "SetGuard"), ("m4f", "SetGuard"), ("m33", "SetGuard"), ("m33", "SetLimit")]
)
def test_a_guard_or_a_limit_is_a_bound_whatever_lies_below_it(core, call):
    elf = firmware(f"BEFORE={call}()", core=core, stack=512, gap=4096)
    report = measure(elf)
    assert stack_of(report) == Stack(MAIN, 512 - 64, depth(elf), BASIC_FRAME)
    enough = 512 + shortfall(report)
    assert not passed(measure(firmware(f"BEFORE={call}()", core=core, stack=enough, gap=4096))).left_out


def test_too_little_for_an_enabled_handler_is_only_a_doubt():
    macros = "HANDLER=200", "BEFORE=EnableInterrupt()"
    stack = passed(measure(firmware(*macros))).stack
    assert stack.handlers == 200
    report = measure(firmware(*macros, stack=stack.need + 192))
    assert (failures(report), doubts(report)) == ([], ["stack-tight"])
    assert passed(measure(firmware("HANDLER=200", stack=stack.need))).stack.handlers == 0


@pytest.mark.parametrize(("core", "saved"), [("m0plus", 32), ("m4f", 36), ("m33", 40), ("m7", 36)])
def test_a_task_in_an_array(core, saved):
    """The task first waits for ticks, and for another task."""
    elf = firmware("TASK=2048", "AFTER_BLINK", core=core)
    startup = passed(measure(elf))
    assert startup.stack == Stack("'task_memory'", 2048, depth(elf, "Task"), BASIC_FRAME, saved)
    assert not startup.left_out


def test_a_task_on_the_heap_that_uses_the_fpu():
    elf = firmware("TASK=2048", "ON_HEAP", "NUMBER=float")
    name = "the stack of the task 'inference'"
    assert passed(measure(elf)).stack == Stack(name, 2048, depth(elf, "Task"), FLOAT_FRAME, 36 + 64)


@pytest.mark.parametrize(("core", "macros"), [("m4f", ()), ("m4f", ("ON_HEAP",)), ("m33", ())])
def test_a_task_whose_stack_is_too_small(core, macros):
    enough = 512 + shortfall(measure(firmware("TASK=512", *macros, core=core)))
    stack = passed(measure(firmware(f"TASK={enough}", *macros, core=core))).stack
    assert stack.need <= stack.usable < stack.need + 8


@pytest.mark.parametrize(("macros", "callers"), [((), ()), (("TASK=2048",), ("Task",))])
def test_invoke_is_called_at_its_own_depth_if_the_firmware_waits_for_a_sensor(macros, callers):
    elf = firmware("SENSOR", *macros)
    assert passed(measure(elf)).stack.peak == depth(elf, *callers)


def test_and_then_a_stack_that_is_too_small_still_fails():
    elf = firmware("SENSOR", stack=800)
    assert shortfall(measure(elf)) == depth(elf) + BASIC_FRAME - 800


def test_with_no_chain_of_callers_to_invoke_its_stack_is_in_doubt():
    report = measure(firmware("SENSOR", "CALLBACK"))
    assert (failures(report), doubts(report)) == ([], ["stack-not-found"])
    assert report.models[0].startup.invoked


def test_an_invoke_that_uses_hardware_gets_a_bound_which_proves_no_failure():
    elf = firmware("ACCELERATED")
    report = measure(elf)
    assert doubts(report) == ["invoke-not-run"] and "0x40003000" in report.unverified[0].fault
    assert stack_of(report).at_most and depth(elf) <= stack_of(report).peak <= depth(elf) + 64
    report = measure(firmware("ACCELERATED", stack=800))
    assert (failures(report), sorted(doubts(report))) == ([], ["invoke-not-run", "stack-tight"])
