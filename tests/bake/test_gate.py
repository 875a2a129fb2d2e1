"""The gate attributes baked firmware, boots it, judges its stack, and holds it to its library."""

import functools
import json
import shutil
import tempfile
from pathlib import Path

import pytest
from msgspec.structs import replace

from budget import api
from budget.cli import main
from budget.config import load_config
from budget.cores import CORES
from budget.linkmap.executable import read_executable
from budget.report import FORMATS, read_report, render
from budget.workflows.build import gate
from tests.bake import toy
from tests.bake.test_baking import BAKED, PLAIN, branches
from tests.emulate import tiny
from tests.emulate.boot import builder
from tests.emulate.boot.builder import doubts, failures
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

CORE = "cortex-m4f"
FLAGS = (*CORES[CORE].flags, *toy.FLAGS.split(), "-DCMSIS_NN")
PROJECTS = {
    "alone": ({"net": (toy.network, BAKED)}, ""),
    "two": ({"net": (toy.stateful, BAKED), "other": (branches, BAKED)}, "groups: {both: {}}"),
    "turns": (
        {"net": (toy.stateful, BAKED), "other": (branches, BAKED)},
        "groups: {both: {loaded: one-at-a-time}}",
    ),
    "mixed": ({"net": (toy.network, BAKED), "other": (toy.stateful, PLAIN)}, ""),
    "plain": ({"net": (toy.network, PLAIN)}, ""),
}
APPLICATION = """
extern "C" {
void xTaskCreateStatic(void (*)(), const char*, size_t, void*, int, uint8_t*);
void vTaskStartScheduler();
}
#define START(name, owner) \\
  auto* name = name::CreateInterpreter(name::kModelData, owner::arena, owner::kArenaSize); \\
  if (!name || name->AllocateTensors() != kTfLiteOk) return;
volatile int ready;
alignas(16) uint8_t spare[16384];
__attribute__((noipa)) void Infer() { BODY }
int main() { MAIN }
"""
RUNS = "START(net, net) net->Invoke();"
IN_TASK = """alignas(8) static uint8_t memory[%d];
xTaskCreateStatic([] { Infer(); for (;;) {} }, 0, sizeof memory, 0, 0, memory); vTaskStartScheduler();"""


@functools.cache
def project(name):
    """The folder of a project whose code is generated."""
    folder, (models, more) = Path(tempfile.mkdtemp(dir=tiny.folder())), PROJECTS[name]
    config = toy.project(folder, {key: (make(), how) for key, (make, how) in models.items()}, more)
    api.generate(config, folder / "gen", kinds=("resolver", "arena", "model", "startup"))
    return folder


@functools.cache
def compiled(source, *flags):
    output = Path(tempfile.mkdtemp(dir=tiny.folder()), f"{source.stem}.o")
    toy.tool("g++", *FLAGS, f"-I{toy.tree()}", *flags, "-c", source, "-o", output)
    return output


@functools.cache
def application(name, body, main, *flags):
    gen, source = project(name) / "gen", Path(tempfile.mkdtemp(dir=tiny.folder()), "main.cc")
    lines = [f'#include "{each.name}"' for each in sorted(gen.glob("*.h"))]
    lines += (f"{each.name.split('_')[0].upper()}_DEFINE_ARENA;" for each in gen.glob("*_arena.h"))
    source.write_text("\n".join(lines) + APPLICATION.replace("BODY", body).replace("MAIN", main))
    return [compiled(each, f"-I{gen}", *flags) for each in (source, *sorted(gen.glob("*.cc")))]


@functools.cache
def firmware(name="alone", body=RUNS, main="Infer();", *, stack=4096, library=None, flags=()):
    """The ELF, with its map beside it."""
    own = ["startup.cc", "rtos.cc", "heap.cc"] if "Task" in main else ["startup.cc"]
    objects = [
        *application(name, body, main, *flags),
        *(builder.compiled(builder.HERE / f, "m4f") for f in own),
    ]
    elf = Path(tempfile.mkdtemp(dir=tiny.folder()), "firmware.elf")
    link = f"-Wl,--gc-sections,--defsym=STACK={stack},--defsym=GAP=0,-Map={elf.with_suffix('.map')}"
    plain = "-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs", "-T", builder.HERE / "board.ld"
    toy.tool("g++", *FLAGS, *flags, *plain, link, *objects, library or toy.library(CORE, ""), "-o", elf)
    return elf


def settings(name="alone", more=""):
    """The settings of a project, with further lines."""
    folder = project(name)
    (folder / "more.yaml").write_text(f"{more}\n{(folder / 'budget.yaml').read_text()}")
    return load_config(folder / "more.yaml")


def check(elf, name="alone", more=""):
    return api.check(settings(name, more), elf.with_suffix(".map"))


def map_alone(elf, folder):
    return shutil.copy(elf.with_suffix(".map"), folder)


def passed(report):
    """The start-up of each model, which has been booted and invoked with nothing in doubt."""
    assert (report.outcome, report.causes or (), report.unverified) == ("passed", (), ())
    assert all(row.startup.booted and row.startup.invoked for row in report.models)
    return {row.name: row.startup for row in report.models}


def component(report, name):
    return next((row for row in report.components if row.name == name), None)


def symbols(report, name):
    return " ".join(item.symbol for part in component(report, name).parts for item in part.contributors)


def test_a_sound_firmware_passes_and_its_report_is_whole(tmp_path):
    report = check(firmware())
    startup, arena = passed(report)["net"], report.models[0].arena
    assert (startup.arena, startup.size, arena.linked) == ("net::arena", arena.minimum, arena.minimum)
    assert all(isinstance(render(report, name), str) for name in FORMATS)
    (tmp_path / "report.json").write_text(render(report, "json"))
    assert read_report(tmp_path / "report.json") == report


@pytest.mark.parametrize("source", ["both", "map", "elf", "lto"])
def test_each_part_of_the_generated_source_has_its_owner(tmp_path, source):
    elf = firmware(flags=("-flto",) * (source == "lto"))
    map_file = {"map": map_alone(elf, tmp_path), "elf": None}.get(source, elf.with_suffix(".map"))
    report = api.check(settings(), map_file, None if source == "map" else elf)
    assert (failures(report), doubts(report)) == ([], ["model-unseen", "not-run"] if source == "map" else [])
    assert {part.name for part in component(report, "model").parts} == {
        "net::kModelData",
        "net::baked::kTables",
    }
    assert all(name in symbols(report, "interpreter") for name in ("Create", "Invoke", "Call"))
    assert "baked" not in symbols(report, "application")
    parts = {part.name: part for part in component(report, "kernels").parts}
    assert "arm_convolve_s8" in parts["CONV_2D"].contributors[0].symbol
    # A copy of a function that is local to its file counts for an op of that file.
    assert any("EvalRelu" in item.symbol for item in parts["RELU"].contributors)


def test_why_finds_an_op_that_nothing_registers():
    why = api.why("CONV_2D", firmware().with_suffix(".map")).why
    assert "net_model.o" in [chain.object for chain in why.chains]


def test_limits_hold_what_is_linked_and_nothing_for_what_baking_has_removed():
    rows = {row.name: row for row in check(firmware()).components}
    names = "interpreter", "allocator", "kernels", "model"
    limits = [f"{name}: {{flash: {rows[name].flash} B}}" for name in names]
    limits += ["resolver: {flash: 1 B}", f"arena: {{sram: {rows['arena'].sram} B}}"]
    assert passed(check(firmware(), more=f"limits: {{{', '.join(limits)}}}"))
    for name in names:
        report = check(firmware(), more=f"limits: {{{name}: {{flash: {rows[name].flash - 1} B}}}}")
        assert failures(report) == ["limit"]


def test_the_main_stack_passes_at_its_need_and_fails_below():
    need = passed(check(firmware()))["net"].stack.need
    enough = -(-need // 8) * 8
    assert passed(check(firmware(stack=enough)))["net"].stack.usable == enough
    assert failures(check(firmware(stack=enough - 8))) == ["stack-too-small"]
    assert failures(check(firmware(stack=64))) == ["stack-too-small"]


def test_a_flash_image_with_its_map_gives_what_the_elf_does():
    report = api.check(settings(), firmware().with_suffix(".map"), image=tiny.raw_image("arm", firmware()))
    assert passed(report)["net"].stack == passed(check(firmware()))["net"].stack


def test_the_stack_of_a_task():
    stack = passed(check(firmware(main=IN_TASK % 2048)))["net"].stack
    assert (stack.name, stack.usable, stack.scheduler > 0) == ("'main::memory'", 2048, True)
    assert failures(check(firmware(main=IN_TASK % (stack.need - 8 & ~7)))) == ["stack-too-small"]


def test_invoke_is_forced_where_the_firmware_waits():
    waits = "START(net, net) while (!ready) {} net->Invoke();"
    stack = passed(check(firmware(body=waits)))["net"].stack
    assert abs(stack.peak - passed(check(firmware()))["net"].stack.peak) <= 8
    assert failures(check(firmware(body=waits, stack=stack.peak - 8 & ~7))) == ["stack-too-small"]


@pytest.mark.parametrize(
    ("arguments", "kind", "words"),
    [
        ("spare, net::arena, net::kArenaSize", "other-model", "given the model at spare"),
        ("net::kModelData, spare, sizeof spare", "arena-misplaced", "at spare, and is baked for net::arena"),
        ("net::kModelData, net::arena, 100", "arena-too-small", "its arena has 100 B, and needs"),
    ],
)
def test_arguments_that_create_refuses_fail(arguments, kind, words):
    report = check(firmware(body=f"if (auto* own = net::CreateInterpreter({arguments})) own->Invoke();"))
    assert failures(report) == [kind] and words in report.causes[0].fault


def patched(folder, symbol, start):
    """The firmware, with other bytes at the start of a function or an array."""
    program = read_executable(firmware())
    address, size, _ = next(each for each in (*program.functions, *program.objects) if symbol in each.name)
    old = program.read(address, size)
    (folder / "patched.elf").write_bytes(firmware().read_bytes().replace(old, start + old[len(start) :]))
    return folder / "patched.elf"


def test_a_crash_in_invoke_fails(tmp_path):
    report = api.check(settings(), elf=patched(tmp_path, "EvalRelu", b"\xff\xde"))
    assert failures(report) == ["crash"] and "a trap instruction" in report.failures[0]


def test_a_boot_that_does_not_reach_the_model_is_in_doubt_and_has_its_figures():
    report = check(firmware(main="while (!ready) {} Infer();"), more="limits: {instructions: 100}")
    assert (failures(report), doubts(report)) == (["limit"], ["setup-not-followed"])
    assert report.models[0].startup.stack.peak >= passed(check(firmware()))["net"].stack.peak - 16


def test_each_node_has_its_instructions_and_the_limits_hold_them():
    (row,) = api.measure_firmware(settings(), firmware()).models
    inference = row.measurement.inference
    assert [node.op for node in inference.nodes] == [
        *["CONV_2D"] * 2,
        "RELU",
        *["CONV_2D"] * 2,
        "RESHAPE",
        "FULLY_CONNECTED",
    ]
    assert all(
        node.calls == 1 and (node.instructions > 0 or node.op == "RESHAPE") for node in inference.nodes
    )
    assert 0 < inference.instructions - sum(node.instructions for node in inference.nodes) < 1000
    for name, figure in (("instructions", inference.instructions), ("stack", inference.stack)):
        assert passed(check(firmware(), more=f"limits: {{{name}: {figure}}}"))
        assert failures(check(firmware(), more=f"limits: {{{name}: {figure - 1}}}")) == ["limit"]


def test_a_subgraph_s_nodes_are_not_charged_to_the_node_that_calls_them():
    elf = firmware(
        "two", "START(net, both) START(other, both) net->Invoke(); other->Invoke(); net->Invoke();"
    )
    assert list(passed(check(elf, "two"))) == ["net", "other"]
    inference = api.measure_firmware(settings("two"), elf).models[1].measurement.inference
    assert [(node.op, node.calls) for node in inference.nodes] == [("IF", 1), ("TANH", 1), ("RELU", 0)]
    assert sum(node.instructions for node in inference.nodes) < inference.instructions


def test_models_that_replace_each_other_have_to_be_allocated_again():
    both = "START(net, both) START(other, both) other->Invoke();"
    assert passed(check(firmware("turns", f"{both} net->AllocateTensors(); net->Invoke();"), "turns"))
    report = check(firmware("turns", f"{both} net->Invoke();"), "turns")
    assert "since been given the same arena" in (*(report.causes or ()), *report.unverified)[0].fault


def test_without_a_run_the_limits_get_the_figures_of_the_self_check():
    ran = api.measure_firmware(settings(), firmware()).models[0].measurement.inference
    report = check(firmware(), more="run: false\nlimits: {instructions: 1, stack: 4 KiB}")
    used = {verdict.name: verdict.used for verdict in report.limits}
    assert failures(report) == ["limit"] and not report.models[0].startup
    assert used == pytest.approx({"instructions": ran.instructions, "stack": ran.stack}, rel=0.1)


def test_the_command_names_the_nodes_of_a_listed_model_and_measures_it_baked_on_the_library(capsys):
    config = ("--config", str(settings().path), "--format", "json")
    rows = []
    for more in (("--elf", str(firmware())), ()):
        assert main(["measure", *config, *more]) == 0
        rows += json.loads(capsys.readouterr().out)["models"]
    assert rows[0]["measurement"]["inference"]["nodes"][2]["op"] == "RELU"
    assert rows[0]["measurement"]["minimum"] == rows[1]["measurement"]["minimum"]


def test_measure_needs_no_settings_and_knows_that_no_other_model_can_run():
    (row,) = api.measure_firmware(load_config(None), firmware()).models
    assert row.arena.minimum == check(firmware()).models[0].arena.minimum
    assert row.measurement.inference.instructions > 0
    assert failures(api.measure_firmware(settings("plain"), firmware())) == ["model-refused"]


def test_baked_and_interpreted_models_in_one_firmware():
    elf = firmware("mixed", f"{RUNS} START(other, other) other->Invoke();")
    report = check(elf, "mixed")
    assert failures(report) == [] and report.models[0].startup.invoked
    # The run reaches the interpreter, whose allocator is too unlike TFLM's to be measured.
    assert [each.subject for each in report.unverified if each.kind == "not-run"] == ["other"]
    assert {part.name for part in component(report, "kernels").parts} >= {"CONV_2D", "TANH"}


def test_a_link_and_settings_that_disagree_on_baking_fail():
    interpreted, baked = check(firmware("plain")), check(firmware(), "plain")
    assert "it is set to be baked, but the link interprets 'net::kModelData'" in interpreted.failures[0]
    assert "the link holds it baked, and the settings do not bake it" in baked.failures[0]
    assert failures(baked) == ["other-model"]


@pytest.mark.parametrize("run", [True, False])
def test_a_baked_model_that_is_not_listed_stays_in_doubt(run):
    report = api.check(replace(load_config(None), run=run), firmware().with_suffix(".map"))
    assert (failures(report), doubts(report)) == ([], ["model-not-listed"])
    assert "the baked model 'net'" in report.unverified[0].fault


def test_a_source_that_was_baked_from_other_weights_fails(tmp_path):
    report = api.check(settings(), elf=patched(tmp_path, "kModelData", b"other"))
    assert failures(report) == ["other-model"] and "net_model.cc was baked from another" in report.failures[0]


def test_another_library_fails_by_its_digest_or_else_by_its_code(tmp_path):
    other = Path(shutil.copy(toy.library(CORE, "-fno-inline -fno-omit-frame-pointer -O0"), tmp_path))
    elf = firmware(library=other)
    report = check(elf)
    assert failures(report) == ["other-library"] and other.as_posix() in report.failures[0]
    other.unlink()
    for files in ((elf.with_suffix(".map"), elf), (None, elf), (map_alone(elf, tmp_path), None)):
        report = api.check(settings(), *files)
        assert failures(report) == ["other-library"] and "has other code for" in report.failures[0]


def test_a_copy_of_the_library_is_the_same_library(tmp_path):
    assert passed(check(firmware(library=shutil.copy(toy.library(CORE, ""), tmp_path))))


def test_a_plan_counts_the_baked_code_and_no_interpreter():
    plan, linked = api.plan(settings()), check(firmware())
    assert not (plan.forecast or component(plan, "resolver") or plan.unverified)
    assert component(plan, "model").flash == component(linked, "model").flash
    assert component(plan, "arena").sram == component(linked, "arena").sram
    assert plan.total.flash == pytest.approx(linked.total.flash, abs=400)


def bakeable():
    """The settings of the interpreted firmware, without the reserved op that rules baking out."""
    config = settings("plain")
    config.path.write_text(config.path.read_text().replace(", reserve_ops: [RELU]", ""))
    return load_config(config.path)


def advice_on_baking(report):
    return next(item for item in report.advice if item.kind == "bake")


def test_the_advice_gives_what_baking_really_saves():
    plain, baked = api.check(bakeable(), firmware("plain").with_suffix(".map")), check(firmware())
    advice = advice_on_baking(plain)
    assert advice.sram == pytest.approx(plain.total.sram - baked.total.sram, abs=160)
    assert advice.flash == pytest.approx(plain.total.flash - baked.total.flash, abs=1024)


def test_a_build_does_not_wait_for_a_bake_that_only_the_advice_needs(monkeypatch, tmp_path):
    map_file, config = firmware("plain").with_suffix(".map"), bakeable()
    monkeypatch.setattr("budget.bake.oven.bake", lambda *_: pytest.fail("it baked"))
    main(
        ["check", str(map_file), f"--config={config.path}", "--brief", f"--format=json={tmp_path / 'r.json'}"]
    )
    for report in (read_report(tmp_path / "r.json"), gate(config, map_file, None, None)):
        advice = advice_on_baking(report)
        assert advice.flash is None and "run 'budget check'" in advice.change
