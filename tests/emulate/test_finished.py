"""Following a firmware's set-up and running it again, on firmware whose figures follow from its source."""

import random
import struct

import pytest
from msgspec.structs import replace

from budget import api
from budget.config import Overrides, load_config
from budget.emulate.finished import imitation
from budget.emulate.finished.names import parameters
from budget.errors import BudgetError
from budget.linkmap.executable import read_executable
from budget.report import FORMATS, read_report, render
from tests.emulate import tiny
from tests.emulate.tiny import MINIMUM, MODEL, OTHER, TARGETS, firmware

pytestmark = tiny.needs_compilers
every_target = pytest.mark.parametrize("target", TARGETS)


def measure(file, map_path=None, *, arena_only=False, **settings):
    return api.measure_firmware(
        load_config(None, Overrides(**settings)), file, map_path, arena_only=arena_only
    )


def kinds(report):
    return [each.kind for each in (*(report.causes or ()), *report.unverified)]


def minima(report):
    return {row.name: row.arena.minimum for row in report.models}


def esp_image(elf):
    stored = [each for each in read_executable(elf).segments if each.content]
    parts = (struct.pack("<II", each.address, each.size) + each.content for each in stored)
    path = elf.with_suffix(".esp")
    path.write_bytes(
        bytes([0xE9, len(stored) + 1]).ljust(24, b"\0") + struct.pack("<II4x", 0, 4) + b"".join(parts)
    )
    return path


@every_target
def test_the_figures_of_a_plain_firmware(target, tmp_path):
    report = measure(firmware(target))
    (row,) = report.models
    found, startup = row.measurement, row.startup
    assert (report.outcome, row.name, row.ops) == ("passed", "g_model", ("RELU",))
    assert (found.head, found.tail, found.minimum) == (tiny.head(MODEL), 48 + tiny.tail(MODEL), MINIMUM)
    assert (startup.entry, startup.arena, startup.size, startup.allocates) == (
        "main",
        "tensor_arena",
        MINIMUM,
        True,
    )
    first, second = found.inference.nodes
    assert 3 * 64 < first.instructions == second.instructions < found.inference.instructions / 2
    assert found.overwrites_below and found.allocate_stack > 0 and not found.inference.overruns
    assert all("g_model" in render(report, name) for name in ("text", "markdown", "html"))
    assert all(isinstance(render(report, name), str) for name in FORMATS)
    (tmp_path / "report.json").write_text(render(report, "json"))
    assert read_report(tmp_path / "report.json") == report


@every_target
def test_an_image_with_its_map_gives_what_the_elf_does(target):
    elf = firmware(target)
    for image in [tiny.raw_image(target, elf), *([] if target == "arm" else [esp_image(elf)])]:
        report = measure(image, elf.with_suffix(".map"))
        assert report.outcome == "passed"
        assert report.models[0].measurement == measure(elf).models[0].measurement
        cut = image.with_suffix(".cut")
        cut.write_bytes(image.read_bytes()[:900])
        with pytest.raises(BudgetError, match="truncated, or is not what"):
            measure(cut, elf.with_suffix(".map"))


@every_target
def test_an_arena_that_is_16_bytes_short_fails_although_tflm_reports_success(target):
    (cause,) = measure(firmware(target, size=MINIMUM - 16)).causes
    assert (cause.kind, cause.fix) == ("arena-too-small", f"Set it to at least {MINIMUM} B.")


def test_a_failure_has_tflms_own_log():
    (cause,) = measure(firmware("arm", width=64, size=tiny.minimum(MODEL, 64) - 32)).causes
    assert cause.kind == "arena-too-small" and "Failed to resize buffer, missing: 32" in cause.fault


def test_an_arena_is_tried_at_its_own_address():
    (cause,) = measure(firmware("arm", "OFFSET=4")).causes
    assert cause.fix == f"Set it to at least {MINIMUM} B and align it to 16, or else to {MINIMUM + 16} B."
    assert measure(firmware("arm", "OFFSET=4", size=MINIMUM + 16)).outcome == "passed"


@every_target
@pytest.mark.parametrize(
    ("way", "entry"), [("DRIVERS", "main"), ("GLOBAL", "main"), ("TASK", "Task"), ("COPIED", "main")]
)
def test_ways_of_setting_up(target, way, entry):
    report = measure(firmware(target, way))
    assert (report.outcome, [row.arena.minimum for row in report.models]) == ("passed", [MINIMUM])
    assert report.models[0].startup.entry == entry


@every_target
def test_an_arena_on_the_heap_is_aligned_as_badly_as_it_may_be(target):
    report = measure(firmware(target, "HEAP", size=MINIMUM + 16))
    assert (kinds(report), report.models[0].startup.place) == (["arena-on-heap"], "heap")
    assert "arena-too-small" in kinds(measure(firmware(target, "HEAP")))


@every_target
def test_two_interpreters_from_one_function(target):
    report = measure(firmware(target, "TWO"))
    assert (report.outcome, minima(report)) == (
        "passed",
        {"g_other": tiny.minimum(OTHER), "g_model": MINIMUM},
    )


@every_target
def test_a_shared_allocator_has_one_minimum_even_if_the_first_model_does_not_fit(target):
    both = MINIMUM + tiny.tail(OTHER)
    report = measure(firmware(target, "SHARED", size=both))
    assert (report.outcome, minima(report)) == ("passed", {"g_other": both, "g_model": both})
    assert report.models[0].startup.shared_with == ("g_model",) and report.arena_size == both
    assert {cause.fix for cause in measure(firmware(target, "SHARED", size=256)).causes} == {
        f"Set it to at least {both} B."
    }


@every_target
def test_a_missing_op_is_named(target):
    (cause,) = measure(firmware(target, "NO_RELU")).causes
    assert cause.kind == "kernel-missing" and "lacks RELU. TFLM's log: No op 19." in cause.fault


@every_target
def test_a_resolver_is_supplied_where_the_set_up_cannot_be_followed(target):
    report = measure(firmware(target, "GUARDED"))
    assert (kinds(report), minima(report)) == (["setup-not-followed"], {"g_model": MINIMUM})
    assert report.models[0].startup.allocates is None
    other = measure(firmware(target, "GUARDED"), models=(tiny.model_file(OTHER),))
    assert list(minima(other).values()) == [tiny.minimum(OTHER)]
    assert "kernel-missing" in kinds(measure(firmware(target, "GUARDED"), models=(tiny.model_file(["SIN"]),)))


@pytest.mark.parametrize(
    ("macro", "kind", "words"),
    [
        ("STACK", "arena-not-reserved", "is on a stack"),
        ("CONSTANT", "arena-not-reserved", "not writable"),
        ("CHOSEN", "setup-not-followed", "depends on a call that cannot be run"),
        ("SPLIT", "setup-not-followed", "in two parts"),
        ("OVERSTATED", "arena-too-small", f"has {MINIMUM + 16} B, but it has {MINIMUM} B"),
        ("LOADED", "not-run", "holds no model"),
        ("WITHOUT", "not-run", "AllocateTensors is not among its functions"),
        ("QUIRK=kHardware", "run-needs-hardware", "0x50001000"),
        ("QUIRK=kHeap", "arena-not-reserved", "take 200 B of the heap"),
        ("QUIRK=kRefuse", "model-refused", "RELU has -1 inputs, not 2, at scale 0.25"),
        ("QUIRK=kAbort", "model-refused", "a call to abort()"),
        ("QUIRK=kEvalFails", "model-refused", "Invoke fails in the firmware. TFLM's log: Type not supported"),
        ("QUIRK=kOverrun", "overrun", "node 0 (RELU) writes"),
    ],
)
def test_what_does_not_pass(macro, kind, words):
    report = measure(firmware("riscv", macro))
    assert set(kinds(report)) == {kind}
    assert words in (report.causes or report.unverified)[0].fault


@every_target
def test_an_unknown_rom_routine_is_named(target):
    item = measure(firmware(target, "QUIRK=kRom")).unverified[-1]
    assert item.kind == "not-run" and "calls mystery in the chip's ROM" in item.fault


@pytest.mark.parametrize(("quirk", "more"), [("kFirstUse", 64), ("kLate", 2 * 512)])
def test_what_is_allocated_after_allocate_tensors_counts(quirk, more):
    plain = tiny.minimum(MODEL, 64)
    report = measure(firmware("arm", f"QUIRK={quirk}", width=64, size=plain))
    assert (kinds(report), minima(report)) == (["arena-too-small"], {"g_model": plain + more})


def test_other_models_take_the_place_of_the_firmwares():
    small, large = tiny.model_file(OTHER), tiny.model_file(MODEL, 64)
    report = measure(firmware("arm"), models=(small, large))
    assert list(minima(report).values()) == [tiny.minimum(OTHER), tiny.minimum(MODEL, 64)]
    assert [row.startup.allocates for row in report.models] == [True, False]
    assert measure(firmware("arm", "LOADED"), models=(small,)).outcome == "passed"
    with pytest.raises(BudgetError, match="--model-symbol: g_other, g_model"):
        measure(firmware("arm", "TWO"), models=(large,))
    assert measure(firmware("arm", "TWO"), models=(large,), model_symbol="g_other").outcome == "passed"


def test_limits_hold_a_run_and_are_not_checked_without_one():
    assert kinds(measure(firmware("arm"), limits=("instructions=100",))) == ["limit"]
    assert kinds(measure(firmware("arm"), limits=("stack=1K",), arena_only=True)) == ["limit-not-checked"]


@pytest.mark.parametrize(
    ("words", "why"),
    [
        (["--strip-all"], "it has no symbols"),
        (["--add-symbol", "__decompress1=.text:0,function"], "packed its initialised data"),
        (
            [
                "--redefine-sym",
                "_ZN6tflite16MicroInterpreter15AllocateTensorsEv=_ZN6tflite16MicroInterpreter15AllocateTensorsEv.isra.0",
            ],
            "not among its functions",
        ),
    ],
)
def test_files_that_lack_what_a_run_needs(words, why, tmp_path):
    tiny.tool("arm", "objcopy", *words, firmware("arm"), tmp_path / "changed.elf")
    (item,) = measure(tmp_path / "changed.elf").unverified
    assert item.kind == "not-run" and why in item.fault


@pytest.mark.parametrize(
    ("target", "flags", "why"),
    [
        ("arm", ["-mcpu=cortex-m55"], "Armv8.1-M"),
        ("arm", ["-mcpu=cortex-a7"], "no Cortex-M"),
        ("riscv", ["-march=rv64imac", "-mabi=lp64"], "64-bit RISCV"),
    ],
)
def test_other_cores_are_unverified(target, flags, why, tmp_path):
    (tmp_path / "main.c").write_text("void _start() {}")
    tiny.tool(target, "gcc", *flags, "-nostdlib", tmp_path / "main.c", "-o", tmp_path / "main.elf")
    report = measure(tmp_path / "main.elf")
    assert why in report.unverified[0].fault
    assert not api.measure_firmware(replace(load_config(None), strict=True), tmp_path / "main.elf").ok


def test_time_is_bounded(monkeypatch):
    monkeypatch.setattr("budget.emulate.work._BASE", 1_000_000)
    assert "no return after" in measure(firmware("arm", "QUIRK=kEndless")).unverified[-1].fault
    monkeypatch.setattr(imitation, "_SECONDS", -1)
    assert "had not ended" in measure(firmware("arm")).unverified[0].fault


@every_target
@pytest.mark.parametrize("is_image", [False, True])
def test_a_mutated_file_is_refused_or_gets_a_verdict(target, is_image, tmp_path, monkeypatch):
    monkeypatch.setattr("budget.emulate.work._BASE", 1_000_000)
    elf, noise, outcomes = firmware(target), random.Random(1), set()
    original = (tiny.raw_image(target, elf) if is_image else elf).read_bytes()
    places = [index for index, byte in enumerate(original) if byte]
    for _ in range(10):
        content = bytearray(original)
        for place in noise.sample(places, noise.choice([1, 4, 30])):
            content[place] = noise.randrange(256)
        (tmp_path / "mutant").write_bytes(content)
        try:
            outcomes.add(measure(tmp_path / "mutant", elf.with_suffix(".map") if is_image else None).outcome)
        except BudgetError:
            outcomes.add("refused")
    assert len(outcomes) > 1


@pytest.mark.parametrize(
    "symbol",
    [
        "_ZN6tflite16MicroInterpreterC2EPKNS_5ModelERKNS_15MicroOpResolverEPhjPNS_8ProfilerEb",
        "tflite::MicroInterpreter::MicroInterpreter(tflite::Model const*, tflite::MicroOpResolver const&, "
        "unsigned char*, unsigned int, tflite::Profiler*, bool)",
    ],
)
def test_parameters_are_read_from_either_spelling(symbol):
    assert parameters(symbol) == [
        "Model",
        "MicroOpResolver",
        "unsigned char",
        "unsigned int",
        "Profiler",
        "bool",
    ]
