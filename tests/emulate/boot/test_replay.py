"""What is measured by repeating a boot's calls of TFLM: shared and split arenas, and other models."""

from tests.emulate import tiny
from tests.emulate.boot.builder import doubts, failures, firmware, frames, measure, needs_compiler
from tests.emulate.tiny import MINIMUM, OTHER

pytestmark = needs_compiler
BOTH = MINIMUM + tiny.tail(OTHER)


def test_interpreters_on_one_allocator_have_one_minimum():
    report = measure(firmware("SHARED", size=BOTH))
    assert report.outcome == "passed"
    assert [(row.arena.minimum, row.startup.invoked) for row in report.models] == [(BOTH, True)] * 2


def test_the_size_to_set_is_for_all_of_them_even_if_the_first_does_not_fit():
    assert {cause.fix for cause in measure(firmware("SHARED", size=256)).causes} == {
        f"Set it to at least {BOTH} B."
    }


def test_a_split_arena_is_booted_but_has_no_one_minimum():
    report = measure(firmware("SPLIT"))
    (row,) = report.models
    assert (row.startup.is_split, row.startup.invoked, row.measurement) == (True, True, None)
    assert (failures(report), doubts(report)) == ([], ["setup-not-followed"])


def test_another_model_is_held_to_the_firmwares_resolver_arena_and_stack():
    def with_model(*ops, width=16, **built):
        return measure(firmware(**built), models=(tiny.model_file(ops, width),))

    report = with_model(*OTHER)
    (row,) = report.models
    assert (report.outcome, row.arena.minimum, row.startup.booted) == ("passed", tiny.minimum(OTHER), True)
    assert failures(with_model("SIN")) == ["kernel-missing"]
    assert failures(with_model("RELU", width=256)) == ["arena-too-small"]
    assert "stack-too-small" in failures(with_model("RELU", stack=512))


def test_firmware_for_helium_is_not_run_but_its_stack_is_bounded():
    elf = firmware(core="m55")
    (doubt,) = measure(elf).unverified
    bound = int(doubt.fault.partition("at most ")[2].partition(" B")[0].replace(",", ""))
    callers = sum(frames(elf)[name] for name in ("main", "Run", "Infer", "Invoke"))
    assert doubt.kind == "not-run" and callers < bound < callers + 256
