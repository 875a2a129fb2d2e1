"""`budget measure`, and the commands that use its figures. A program of ours stands in for the probe."""

import json
from pathlib import Path

import pytest

from budget import progress
from budget.report import FORMATS, read_report, render
from tests.emulate import tiny
from tests.emulate.cross import STAND_IN_MINIMUM, stand_in_model, use_stand_in
from tests.graphs import Model
from tests.projects import CORTEX_M4, DOUBLE, LINKER_SCRIPT, run
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

TFLM = f"tflm: {{path: {json.dumps(str(DOUBLE))}, library: lib.a}}\n"
COMPUTED = f"board: stm32f411\n{TFLM}models: {{net: net.tflite}}\n"
MEASURED = COMPUTED.replace("net.tflite", "{path: net.tflite, arena: {source: measured, margin: 0}}")


@pytest.fixture(autouse=True)
def project(budget, monkeypatch):
    stand_in_model().save(Path("net.tflite"))
    Path("lib.a").write_text("!<arch>\n")
    with monkeypatch.context() as patch:
        use_stand_in(patch.setattr)
        yield patch


def misbehave(project, mode):
    project.undo()
    use_stand_in(project.setattr, mode)


def linked(stack, arena=4096):
    script = LINKER_SCRIPT.replace("  .bss", f"  .stack (NOLOAD) : {{ . += {stack}; }} > RAM\n  .bss")
    Path("link.ld").write_text(script)
    Path("main.c").write_text(
        f"_Alignas(16) char tensor_arena[{arena}]; int main() {{ return *tensor_arena; }}"
    )
    flags = [*CORTEX_M4, "-nostdlib", "-fdata-sections", "-T", "link.ld", "-Wl,-Map=fw.map"]
    assert run("arm-none-eabi-gcc", *flags, "main.c").returncode == 0
    return "fw.map"


def test_the_report_and_its_formats(budget):
    result = budget("measure --format json=m.json", config=COMPUTED)
    report = read_report("m.json")
    (model,) = report.models
    found = model.measurement
    assert (result.status, model.arena.source, model.arena.minimum) == (0, "measured", STAND_IN_MINIMUM)
    assert found.estimated_seconds == found.inference.instructions / 100e6
    assert f"is {found.computed - found.minimum} B below the computed one" in result.out
    assert "estimate" in result.out and render(report) == result.out
    assert budget("measure --limit stack=1 --limit instructions=1 --format json=m.json").status == 1
    for name in FORMATS:
        assert "instructions" in render(read_report("m.json"), name)


@pytest.mark.parametrize("name", ["stack", "instructions"])
def test_a_limit_is_met_exactly_and_missed_by_one(budget, name):
    used = budget(f"measure --limit {name}=1M --format json", config=COMPUTED).json["limits"][0]["used"]
    for command in ("measure", f"check {linked(1024)}"):
        assert budget(command, config=f"{COMPUTED}limits: {{{name}: {used}}}").status == 0
        result = budget(command, config=f"{COMPUTED}limits: {{{name}: {used - 1}}}")
        assert result.status == 1
        assert f"{name} is 1 {'B ' * (name == 'stack')}over its limit (budget.yaml:4)" in result.out


def test_a_limit_that_cannot_be_measured_never_passes_silently(budget):
    config = "models: {net: net.tflite}\nlimits: {stack: 1K}"
    assert "measuring needs your TFLM" in budget(f"check {linked(1024)}", config=config).err
    assert "NOT CHECKED" in budget("check fw.map --without-tflm").out
    assert "no model is given" in budget("check fw.map", config="limits: {stack: 1K}").err
    assert "NOT CHECKED" in budget("measure --arena-only --limit stack=1K", config=COMPUTED).out


def test_the_gate_holds_the_depth_against_the_linked_stack(budget):
    budget("measure --format json=m.json", config=MEASURED)
    depth = read_report("m.json").models[0].measurement.stack
    assert budget(f"check {linked(depth)}").status == 0
    result = budget(f"check {linked(depth - 4)}")
    assert result.status == 1 and "the measured stack is 4 B over what the link reserves" in result.out


def test_the_gate_holds_a_computed_arena_against_the_measured_minimum(budget, project):
    misbehave(project, "CRASHES_IF_SMALL")
    result = budget(f"check {linked(1024, arena=1152)} --limit stack=1K", config=COMPUTED)
    assert result.status == 1 and "1,152 B is below the measured minimum, 1,168 B" in result.out


def test_the_header_takes_the_measured_minimum_only_when_asked(budget):
    for config, is_measured in ((MEASURED, True), (COMPUTED, False)):
        assert budget("generate --out gen", config=config).status == 0
        header = Path("gen/net_arena.h").read_text()
        assert (f"NET_ARENA_MINIMUM {STAND_IN_MINIMUM}\n" in header) == ("Measured" in header) == is_measured


def test_an_overrun_fails_and_no_header_is_made_from_it(budget, project):
    misbehave(project, "INTO_INPUT")
    result = budget("measure", config=MEASURED)
    assert result.status == 1 and "node 1 (RELU) writes into tensor 1 't1'" in result.out
    assert "the measured arena cannot be used" in budget("generate --out gen").err
    assert not Path("gen").exists()


def test_a_stored_measurement_serves_without_tflm_until_it_is_stale(budget):
    budget("measure --format json=m.json", config=MEASURED)
    budget("measure --arena-only --format json=part.json")
    use = "arena --no-config net.tflite --board stm32f411 --arena-source measured --measurement"
    assert budget(f"{use} m.json --format json").json["models"][0]["arena"]["minimum"] == STAND_IN_MINIMUM
    assert "--arena-only" in budget(f"{use} part.json").err
    assert "holds no measurement of net" in budget(f"{use} m.json --no-logging").err
    assert budget(f"{use} m.json --tflm-lib lib.a").status == 0
    Path("lib.a").write_text("!<arch>\nmore")
    assert "another library" in budget(f"{use} m.json --tflm-lib lib.a").err
    Path("net.tflite").write_bytes(Path("kws.tflite").read_bytes())
    assert "holds no measurement of net" in budget(f"{use} m.json").err


def test_a_stored_measurement_is_for_one_variant_of_cmsis_nn(budget):
    budget("measure --kernels cmsis-nn --format json=m.json", config=MEASURED)
    use = "arena --kernels cmsis-nn --measurement m.json"
    assert budget(use).status == 0
    for other in ("--cmsis-nn-for size", "--simd plain"):
        assert "holds no measurement of net" in budget(f"{use} {other}").err


def test_unknown_needs_point_to_measuring_and_can_be_measured(budget):
    model = Model()
    tensors = [model.input([16]), model.tensor([16]), model.output([16])]
    for first, second in ((0, 1), (1, 2)):
        model.op("MINE", [tensors[first]], [tensors[second]])
    model.save(Path("net.tflite"))
    own = "ops: {MINE: {registration: Register_MINE}}"
    assert "budget measure" in budget("arena", config=COMPUTED + own).err
    assert (
        budget("arena --format json", config=MEASURED + own).json["models"][0]["arena"]["source"]
        == "measured"
    )


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--board apollo510", "cortex-m55 cannot be emulated"),
        ("--board esp32", "not a Cortex-M"),
        ("--tflm-lib none.a", "none.a: cannot read the library"),
        ("--source none.cc", "none.cc: cannot read"),
        ("--max-instructions 1.5", "not a number of instructions"),
        ("--limit stack=10%", "stack"),
        ("--limit stack.sram=1K", "'stack: NUMBER'"),
    ],
)
def test_bad_input(budget, flags, words):
    result = budget(f"measure {flags}", config=COMPUTED)
    assert result.status == 2 and words in result.err


def test_progress_is_shown_at_intervals():
    shown = []
    for seconds in (0, 3600):
        with progress.shown(shown.append, seconds):
            progress.say(f"after {seconds}")
    progress.say("unheard")
    assert shown == ["after 0"]


@tiny.needs_compilers
def test_a_finished_firmware_needs_no_settings(budget):
    elf = tiny.firmware("riscv")
    # Unless one is named, the models are the firmware's and not those of budget.yaml.
    result = budget("measure --elf", elf, config=COMPUTED)
    assert result.status == 0 and f"minimum   {tiny.MINIMUM} B (measured)" in result.out
    image = ["--image", tiny.raw_image("riscv", elf), "--map", elf.with_suffix(".map")]
    result = budget("measure", tiny.model_file(tiny.MODEL, 64), *image)
    assert result.status == 1 and f"Set it to at least {tiny.minimum(tiny.MODEL, 64):,} B" in result.out
    for words, fault in [
        (image[:2], "--image and --map go together"),
        (["--elf", image[1]], "not an ELF file"),
        (["--image", elf, *image[2:]], "not a flash image"),
    ]:
        result = budget("measure", *words)
        assert result.status == 2 and fault in result.err
