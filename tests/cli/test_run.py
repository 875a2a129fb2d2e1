"""The run in the gate: the command, init, SCons and CMake, on firmware around a toy interpreter."""

import shutil
import sys
from pathlib import Path

import pytest

from budget import api
from budget.cli import main
from budget.config import load_config
from budget.installed import FILES
from tests.emulate import tiny
from tests.emulate.tiny import MINIMUM, MODEL
from tests.graphs import Model
from tests.projects import Project, run
from tests.support import needs_programs

pytestmark = tiny.needs_compilers

CONFIG = "strict: true\nmodels: {net: net.tflite}\n"
KEPT = "--undefined=_ZN6tflite16MicroInterpreter15AllocateTensorsEv"


def link(*macros, target="arm", **sizes):
    elf = tiny.firmware(target, *macros, **sizes)
    shutil.copy(elf, "fw.elf")
    shutil.copy(elf.with_suffix(".map"), "fw.map")
    shutil.copy(tiny.model_file(MODEL), "net.tflite")


def check(budget, flags="", config=CONFIG):
    result = budget(f"check fw.map --elf fw.elf --format json {flags}", config=config)
    found = [*result.json.get("causes", ()), *result.json["unverified"]]
    return result.json, {each["kind"]: each for each in found if each["kind"] != "strict"}


def test_the_measured_minimum_replaces_the_computed_one_and_settles_the_map(budget):
    link()
    computed, doubts = check(budget, "--no-run")
    report, found = check(budget)
    (model,) = report["models"]
    assert doubts and not found and report["outcome"] == "passed"
    assert (model["arena"]["source"], model["arena"]["minimum"]) == ("measured", MINIMUM)
    assert model["measurement"]["computed"] == computed["models"][0]["arena"]["minimum"] != MINIMUM
    assert model["arena"]["size"] == computed["models"][0]["arena"]["size"]
    assert budget("check fw.map --run", config="strict: true").status == 0


def test_a_failure_says_what_to_set(budget):
    link(size=MINIMUM - 16)
    report, found = check(budget)
    assert list(found) == ["arena-too-small"] and len(report["causes"]) == 1
    assert found["arena-too-small"]["fix"] == f"Set it to at least {MINIMUM} B."
    link("NO_RELU")
    assert "lacks RELU" in check(budget)[1]["kernel-missing"]["fault"]


def test_a_model_that_is_not_listed_is_judged_too(budget):
    link("SHARED")
    report, found = check(budget)
    assert [model["name"] for model in report["models"]] == ["net", "g_other"]
    assert list(found) == ["arena-too-small"]


def test_what_a_run_cannot_see_stays_unverified(budget):
    link("GUARDED")
    assert {"setup-not-followed", *check(budget, "--no-run")[1]} - {"tflm-build"} <= check(budget)[1].keys()
    link()
    shutil.copy(tiny.model_file(MODEL, 64), "net.tflite")
    assert "model-differs" in check(budget)[1]


def test_a_model_whose_arena_cannot_be_computed_needs_no_size(budget):
    link("LOADED", "CUSTOM", size=2048)
    model = Model()
    model.op("MY_OP", [model.input([1, 16])], [model.output([1, 16])])
    model.save(Path("net.tflite"))
    assert budget("check fw.map --elf fw.elf --no-run", config=CONFIG).status == 2
    report, found = check(budget)
    assert (found, report["models"][0]["arena"]["minimum"]) == ({}, tiny.minimum(["MY_OP"]))


def test_invoke_runs_for_a_limit(budget):
    link()
    assert check(budget)[0]["models"][0]["measurement"]["inference"] is None
    assert "limit" in check(budget, "--limit instructions=100")[1]
    assert "limit" in check(budget, "--limit stack=32")[1]


def test_invoke_runs_for_a_warning_level_too(budget):
    link()
    report, _ = check(budget, "--warn instructions=1")
    assert report["ok"] and [level["name"] for level in report["warnings"]] == ["instructions"]


def test_an_imitated_stack_that_does_not_clear_its_bound_is_in_doubt(budget):
    link("STACK", size=2048)
    assert "what the link reserves" in check(budget)[1]["stack-tight"]["fault"]


def test_an_arena_in_psram_takes_none_of_the_chips_own_ram(budget):
    needs = []
    for way in ("HEAP", "PSRAM=1"):
        link(way, size=4096)
        report = check(budget, "--limit total.sram=64K")[0]
        needs.append((report["models"][0]["startup"].get("in_psram", False), report["limits"][0]["used"]))
    (in_psram, used), (in_psram_then, used_then) = needs
    assert (in_psram, in_psram_then) == (False, True) and used - used_then == 4096


def test_an_arena_from_psram_fails_where_that_is_never_started(budget):
    link("PSRAM=0", size=4096)
    assert "4,096 B of PSRAM" in check(budget)[1]["heap-too-small"]["fault"]


def test_a_resolver_in_a_dead_frame_is_in_doubt_where_there_is_no_boot(budget):
    link("LOST")
    assert "a function that has returned" in check(budget)[1]["unproven"]["fault"]


def test_invoke_runs_for_a_stack_and_where_a_typed_kernel_could_hide(budget):
    link()
    assert (
        "stack-too-small"
        in check(budget, config=CONFIG.replace("net.tflite", "{path: net.tflite, stack: 32}"))[1]
    )
    # Without its list of discarded sections, a map does not show which kernels are registered.
    text = Path("fw.map").read_text()
    Path("fw.map").write_text(text[text.index("Memory Configuration") :])
    assert check(budget, "--kernels cmsis-nn")[0]["models"][0]["measurement"]["inference"]


def was_run(report):
    return report["models"][0]["arena"]["source"] == "measured"


def test_the_same_firmware_is_not_run_twice(budget):
    link()
    first, kept = check(budget), Path("fw.elf.run.json").stat().st_ino
    assert was_run(first[0]) and check(budget) == first and Path("fw.elf.run.json").stat().st_ino == kept


def test_without_the_emulator_there_is_a_doubt_and_no_error(budget, monkeypatch):
    link(size=8192)
    monkeypatch.setattr("budget.firmware.load.find_spec", lambda name: None)
    report, found = check(budget, "--no-strict")
    assert report["outcome"] == "unverified" and "pip install 'unicorn" in found["not-run"]["fix"]


@pytest.mark.parametrize("name", ["fw.elf", "fw.axf", "fw", "firmware.elf"])  # the map names the last
def test_the_elf_beside_the_map_is_run(budget, name):
    link()
    Path("fw.elf").rename(name)
    assert was_run(budget("check fw.map --format json", config=CONFIG).json)
    assert api.check(load_config("budget.yaml"), "fw.map").models[0].arena.source == "measured"


@pytest.mark.parametrize("beside", ["nothing", "another link's", "text"])
def test_a_map_with_no_elf_of_its_link_is_reported_and_doubted(budget, beside):
    link(size=8192)
    Path("fw.elf").unlink()
    if beside != "nothing":
        shutil.copy(tiny.firmware("arm") if beside != "text" else "fw.map", "fw.elf")
    report = budget("check fw.map --no-strict --format json", config=CONFIG).json
    (doubt,) = (each for each in report["unverified"] if each["kind"] == "not-run")
    assert report["outcome"] == "unverified" and report["total"] and "--elf" in doubt["fix"]
    assert "not-run" not in budget("check fw.map --no-run").out + budget("check fw.map --without-tflm").out
    assert "not-run" not in budget("check fw.map --limit total.flash=1").out
    assert budget("check fw.map --elf fw.elf").status == 2
    limited = budget("check fw.map --no-strict --limit stack=1K --format json").json
    assert [cause["kind"] for cause in limited["causes"]] == ["limit-not-checked"]


def test_a_flash_image_is_run_with_its_map(budget):
    link(size=MINIMUM - 16)
    tiny.raw_image("arm", Path("fw.elf"))
    Path("fw.elf").unlink()
    report = budget("check fw.map --image fw.bin --format json", config=CONFIG).json
    assert was_run(report) and "arena-too-small" in {cause["kind"] for cause in report["causes"]}
    assert "model-unseen" not in budget("check fw.map --image fw.bin --no-run").out
    Path("fw.bin").write_bytes(Path("fw.bin").read_bytes()[:100])
    assert "truncated" in budget("check fw.map --image fw.bin --no-run").err


def test_an_elf_with_no_map_is_run_and_has_the_same_totals(budget):
    link()
    with_map = check(budget)[0]
    Path("fw.map").unlink()
    alone = budget("check --elf fw.elf --limit total.flash=64K --format json").json
    assert (alone["outcome"], alone["total"], alone["setup"]["map"]) == ("passed", with_map["total"], None)
    assert alone["models"][0]["arena"] == with_map["models"][0]["arena"]
    link(size=MINIMUM - 16)
    assert f"Set it to at least {MINIMUM} B" in budget("check --elf fw.elf").out


@pytest.mark.parametrize("limit", ["interpreter.flash=60K", "regions.RAM=60K", "total.flash=90%"])
def test_an_elf_with_no_map_says_which_limits_need_one(budget, limit):
    link()
    result = budget(f"check --elf fw.elf --no-strict --limit {limit}", config=CONFIG)
    assert result.status == 1 and "NOT CHECKED: needs a map" in result.out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("", "nothing to check"),
        ("--image fw.elf", "goes with a map"),
        ("fw.map --image fw.elf", "not a flash image"),
        ("--elf fw.map", "not an ELF"),
        ("--elf bare.elf", "no symbols"),
        ("--elf short.elf", "truncated or damaged"),
    ],
)
def test_a_file_of_the_wrong_kind_is_named(budget, flags, words):
    link()
    tiny.tool("arm", "strip", "fw.elf", "-o", "bare.elf")
    Path("short.elf").write_bytes(Path("fw.elf").read_bytes()[:999])
    result = budget(f"check {flags}")
    assert result.status == 2 and words in result.err


def init(budget, flags=""):
    Path("kws.tflite").unlink()
    return budget(f"init {flags}"), load_config("budget.yaml")


@pytest.mark.parametrize("macros", [(), ("GUARDED",)])
def test_init_leaves_the_run_on_whatever_is_unknown(budget, macros):
    link(*macros, size=8192)
    result, config = init(budget)
    assert config.run and result.status == budget("check fw.map").status == 0
    assert macros or config.accept == ()


def test_init_finds_an_elf_that_is_not_beside_its_map(budget):
    link(size=8192)
    Path("bin").mkdir()
    Path("fw.elf").rename("bin/app.elf")
    result, config = init(budget)
    assert (result.status, config.accept) == (0, ()) and "--elf bin/app.elf" in result.out


def test_init_leaves_out_a_file_that_is_another_model_than_the_linked_one(budget):
    link(size=8192)
    shutil.copy(tiny.model_file(tiny.OTHER), "net.tflite")
    result, config = init(budget)
    assert (result.status, config.models, config.accept) == (0, (), ())
    assert "net.tflite, which is another model" in result.out


def test_init_writes_a_file_for_firmware_that_fails(budget):
    link(size=MINIMUM - 16)
    result, config = init(budget)
    assert config.run and config.limits and result.status == budget("check fw.map").status == 1


def flags(size):
    compiling = [*tiny.TARGETS["arm"][1], *tiny.FLAGS.split(), *tiny.defines(size=size)]
    return compiling, [*tiny.TARGETS["arm"][1], *map(str, tiny.link_flags("arm")), "-Wl,-u,main"]


def project_in(folder):
    project = Project(folder)
    project.write("budget.yaml", CONFIG)
    for name in ("app.cc", "tiny.h"):
        shutil.copy(tiny.SOURCES / name, folder)
    shutil.copy(tiny.library("arm"), folder / "tiny.o")
    shutil.copy(tiny.model_file(MODEL), folder / "net.tflite")
    return project


# PlatformIO's gate is the second.
@pytest.mark.parametrize("builder", ["env.BudgetedProgram({})", "env.BudgetCheck(env.Program({}))"])
def test_scons_runs_after_a_link_and_keeps_what_that_needs_under_lto(tmp_path, builder):
    project, (compiling, linking) = project_in(tmp_path), flags(MINIMUM)
    script = f"""
        import budget
        DefaultEnvironment(tools=[])
        env = Environment(tools=["g++", "gnulink", budget.generate], CXX="arm-none-eabi-g++", LIBS="gcc")
        env.Replace(CCFLAGS={compiling}, LINKFLAGS={linking})
        {builder.format('"fw", ["app.cc", "tiny.o"]')}
        env.Append(CCFLAGS=ARGUMENTS.get("more", "").split())
    """
    project.write("SConstruct", script)
    assert KEPT not in project.scons()
    assert project.report()["models"][0]["arena"]["minimum"] == MINIMUM
    assert "up to date" in project.scons()
    output = project.scons(f"more=-flto -USIZE -DSIZE={MINIMUM - 16}", status=2)
    assert KEPT in output and f"Set it to at least {MINIMUM} B" in output


@needs_programs("cmake")
def test_cmake_does_too(tmp_path):
    project, (compiling, linking) = project_in(tmp_path), flags(MINIMUM)
    script = f"""
        cmake_minimum_required(VERSION 3.20)
        set(CMAKE_SYSTEM_NAME Generic)
        set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
        set(CMAKE_CXX_COMPILER_FORCED ON)
        project(fw CXX)
        include("{FILES["cmake"]}")
        add_executable(fw app.cc tiny.o)
        budget_check(fw)
        target_compile_options(fw PRIVATE -flto {" ".join(compiling)})
        target_link_libraries(fw PRIVATE "{" ".join(linking)}" gcc)
    """
    project.write("CMakeLists.txt", script)
    command = Path(sys.executable).with_name("budget")
    assert run("cmake", "-B", "out", f"-DBUDGET_EXECUTABLE={command}", cwd=tmp_path).returncode == 0
    done = run("cmake", "--build", "out", "--verbose", cwd=tmp_path)
    assert done.returncode == 0 and KEPT in done.stdout, done.stdout
    assert project.report("out/fw.report.json")["models"][0]["arena"]["minimum"] == MINIMUM
    before = (project / "out/fw.run.json").stat().st_ino
    assert run("cmake", "--build", "out", cwd=tmp_path).returncode == 0
    assert (project / "out/fw.run.json").stat().st_ino == before


@pytest.mark.parametrize(
    ("settings", "flags", "runs"),
    [
        ("run: True", [], True),
        ("# run: false", [], True),
        ("run: false", [], False),
        ("run: true", ["--no-run"], False),
        ("boards: {rp2040: {run: yes}, samd51: {}}", ["--board", "rp2040", "--brief"], True),
        ("boards: {rp2040: {run: yes}, samd51: {run: no}}", ["--board=samd51"], False),
    ],
)
def test_a_build_can_ask_whether_its_gate_runs_the_firmware(tmp_path, capsys, settings, flags, runs):
    (tmp_path / "budget.yaml").write_text(settings)
    asked = [f"--check-flag={flag}" for flag in ("--config", tmp_path / "budget.yaml", *flags)]
    assert main(["locate", "keep", *asked]) == 0
    assert capsys.readouterr().out.strip() == (FILES["keep"].as_posix() if runs else "")
