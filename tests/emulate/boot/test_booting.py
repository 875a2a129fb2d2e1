"""The way from reset to the first inference, and what is proven or left in doubt on it."""

import pytest

from budget import api
from budget.config import load_config
from budget.report import FORMATS, read_report, render
from tests.emulate import tiny
from tests.emulate.boot.builder import doubts, failures, firmware, measure, needs_compiler, passed
from tests.emulate.tiny import MINIMUM

pytestmark = needs_compiler
READS_ID = "BEFORE=CHIP_ID"


def test_the_figures_of_a_plain_firmware(tmp_path):
    report = measure(firmware())
    startup, found = passed(report), report.models[0].measurement
    assert (startup.arena, startup.place, startup.size) == ("tensor_arena", "static", MINIMUM)
    assert (found.minimum, len(found.inference.nodes), startup.left_out) == (MINIMUM, 2, ())
    assert all(isinstance(render(report, name), str) for name in FORMATS)
    (tmp_path / "report.json").write_text(render(report, "json"))
    assert read_report(tmp_path / "report.json") == report


def test_the_gate_boots_with_no_setting_from_a_map_or_an_elf():
    good, bad, config = firmware(), firmware(stack=800), load_config(None)
    assert passed(api.check(config, good.with_suffix(".map"))).stack == passed(measure(good)).stack
    assert failures(api.check(config, bad.with_suffix(".map"))) == ["stack-too-small"]
    assert failures(api.check(config, elf=bad)) == ["stack-too-small"]


@pytest.mark.parametrize("macros", [(), ("TASK=2048",)])
def test_a_flash_image_with_its_map_gives_what_the_elf_does(macros):
    elf = firmware(*macros)
    report = measure(tiny.raw_image("arm", elf), elf.with_suffix(".map"))
    assert passed(report).stack == passed(measure(elf)).stack
    assert report.models[0].measurement.minimum == MINIMUM


@pytest.mark.parametrize("call", ["StartClock()", "HAL_Delay(5)", "WaitForTicks()", "CallRom()"])
def test_polling_delays_ticks_and_a_rom_need_nothing_left_out(call):
    assert passed(measure(firmware(f"BEFORE={call}"))).left_out == ()


@pytest.mark.parametrize(
    ("statement", "left_out"),
    [
        ("if (StartCamera()) return 1", "ReadIdentity"),
        ("if (!StartCamera()) return 1", "StartCamera"),  # which has to answer 1
        ("Restart()", "Restart"),
    ],
)
def test_a_driver_that_gets_stuck_is_left_out_and_listed(statement, left_out):
    report = measure(firmware(f"BEFORE={statement}"))
    assert passed(report).left_out == (left_out,)
    assert left_out in render(report, "text")


def test_a_boot_that_gets_nowhere_falls_back_on_the_imitation():
    report = measure(firmware("BEFORE=while (BUS_DATA != 0x5EB5012B) {}"))
    assert failures(report) == [] and not report.models[0].startup.booted


def test_an_interpreter_that_is_made_before_main_and_allocates_in_invoke():
    assert passed(measure(firmware("GLOBAL"))).allocates


def test_an_arena_on_the_heap_is_judged_where_it_lies():
    startup = passed(measure(firmware("HEAP")))
    assert (startup.place, startup.size, startup.room) == ("heap", MINIMUM, MINIMUM)
    assert failures(measure(firmware("HEAP", size=MINIMUM - 16))) == ["arena-too-small"]


@pytest.mark.parametrize(
    ("macros", "size", "request_"),
    [
        (("HEAP",), 9000, "9,000 B for main"),
        (("HEAP", READS_ID), 9000, "9,000 B for main"),
        (("COPIED", "BEFORE=malloc(8100)"), MINIMUM, "B for main"),
        (("TASK=9000", "ON_HEAP"), MINIMUM, "9,000 B for xTaskCreate"),
    ],
)
def test_a_heap_that_is_too_small_fails(macros, size, request_):
    report = measure(firmware(*macros, size=size))
    assert failures(report) == ["heap-too-small"] and request_ in report.causes[0].fault


def test_a_refusal_by_the_heap_that_the_firmware_survives_is_a_doubt():
    report = measure(firmware("BEFORE=malloc(9000)"))
    assert (failures(report), doubts(report)) == ([], ["unproven"])


def test_a_model_that_is_copied_to_the_heap():
    report = measure(firmware("COPIED"))
    assert passed(report)
    assert (report.models[0].name, report.models[0].measurement.minimum) == ("g_model", MINIMUM)


def test_an_arena_in_flash_fails():
    assert failures(measure(firmware("CONSTANT"))) == ["arena-misplaced"]


def test_an_arena_outside_the_link_is_a_doubt():
    report = measure(firmware("FIXED"))
    assert (doubts(report), report.models[0].startup.address) == (["arena-not-reserved"], 0x6000_0000)


def test_only_the_last_try_of_a_retry_loop_counts():
    assert passed(measure(firmware("RETRY", size=1024))).size == 1024
    (cause,) = measure(firmware("RETRY", size=512)).causes
    assert (cause.kind, cause.fix) == ("arena-too-small", f"Set it to at least {MINIMUM} B.")
    assert "has 512 B" in cause.fault


def test_a_resolver_in_a_dead_frame_fails():
    (cause,) = measure(firmware("DEAD_RESOLVER")).causes
    assert cause.kind == "crash" and "a local of a function that has returned" in cause.fault


def test_two_interpreters_on_one_array_fail():
    (cause,) = measure(firmware("SECOND_ARENA=tensor_arena")).causes
    assert cause.kind == "crash" and "the same arena" in cause.fault


@pytest.mark.parametrize("macro", ["SECOND_ARENA=other_arena", "IN_TURN"])
def test_but_not_on_two_arrays_or_one_after_the_other(macro):
    report = measure(firmware(macro))
    assert report.outcome == "passed"
    assert {row.name: row.startup.invoked for row in report.models} == {"g_model": True, "g_other": True}


@pytest.mark.parametrize(
    ("macro", "kind", "words"),
    [
        ("NO_RELU", "kernel-missing", "lacks RELU"),
        ("KERNEL=EvalInt8", "kernel-missing", "EvalInt8, which is for other types"),
        ("QUIRK=kRefuse", "model-refused", "RELU has -1 inputs"),
        ("QUIRK=kAbort", "model-refused", "abort()"),
        ("QUIRK=kEvalFails", "model-refused", "Type not supported"),
        ("QUIRK=kLate", "arena-too-small", "the measured minimum"),
        ("TRAP", "crash", "a trap instruction, in tflite::Kernel"),
    ],
)
def test_a_failure_within_tflm(macro, kind, words):
    (cause,) = measure(firmware(macro)).causes
    assert cause.kind == kind and words in cause.fault


@pytest.mark.parametrize(
    ("macro", "kind"), [("QUIRK=kHardware", "run-needs-hardware"), ("QUIRK=kRom", "not-run")]
)
def test_an_allocation_that_needs_the_chip_is_a_doubt(macro, kind):
    report = measure(firmware(macro))
    assert (failures(report), doubts(report)) == ([], [kind])


def test_an_invoke_that_exceeds_the_limit_is_a_doubt():
    report = measure(firmware("ENDLESS"), max_instructions="100000")
    assert failures(report) == [] and "invoke-not-run" in doubts(report)


@pytest.mark.parametrize("macro", ["SIZE_BY_ID", "HEAP_BY_ID"])
def test_a_failure_that_depends_on_a_guessed_register_is_not_proven(macro):
    report = measure(firmware(macro))
    assert (report.outcome, failures(report), doubts(report)) == ("unverified", [], ["unproven"])


@pytest.mark.parametrize(
    ("macros", "sizes", "kind"),
    [
        ((), {"size": MINIMUM - 16}, "arena-too-small"),
        ((), {"stack": 800}, "stack-too-small"),
        (("NO_RELU",), {}, "kernel-missing"),
    ],
)
def test_a_failure_that_only_follows_a_guess_is(macros, sizes, kind):
    assert failures(measure(firmware(READS_ID, *macros, **sizes))) == [kind]


def test_semihosting_reaches_nothing_on_the_host(tmp_path, capfd):
    """The firmware asks to read, make, write and remove files, to print, and to run a command."""
    kept = tmp_path / "kept"
    kept.write_text("as it was")
    startup = passed(measure(firmware(f'HOST_FILE="{kept}"', "BEFORE=AskTheHost()")))
    assert startup.left_out == ()  # it would be stuck, had it read a byte
    assert (list(tmp_path.iterdir()), kept.read_text()) == ([kept], "as it was")
    assert "from the firmware" not in "".join(capfd.readouterr())
