"""The example against a real TFLM: TFLM names its tree, and TFLM_LIB a library for a Cortex-M4F.

Run these once with a library of reference kernels, and once with one of CMSIS-NN.
"""

import functools
import os
import shutil
from pathlib import Path

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.model.reader import read_model
from budget.report import read_report
from budget.tflm.tree import TflmTree
from tests.examples.emulator import OK, run_firmware
from tests.maps import needs_lld
from tests.projects import Project, run
from tests.remedy.pasting import assert_kept, merged, written
from tests.shrink.models import with_plan, without_softmax
from tests.shrink.networks import Network
from tests.support import (
    EXAMPLE_MODEL,
    ROOT,
    corpus_model,
    corpus_rows,
    library_kernels,
    needs_corpus,
    needs_cross_compiler,
    needs_tflm,
)

pytestmark = [needs_tflm, needs_cross_compiler]

CONFIG = """
board: stm32f411
specialise: {specialise}
logging: {logging}
models: {{kws: {{path: replaced.tflite, arena: {{margin: 0}}, shrink: {shrink}}}}}
limits: {{total: {{flash: 100%, sram: 100%}}, kernels: {{flash: 200K}}, interpreter: {{flash: 20K}}}}
"""


def given(name):
    return Path(os.environ[name]).resolve()


@functools.cache
def library_has(text):
    return text in given("TFLM_LIB").read_bytes()


def build(project, model, *, specialise=True, shrink=False, kernel_set=None, status=0):
    logging = library_has(b"Failed to allocate tail memory")
    project.write("exact.yaml", CONFIG.format(specialise=specialise, shrink=shrink, logging=logging))
    variables = [f"{name}={given(name)}" for name in ("TFLM", "TFLM_LIB")]
    variables += [f"MODEL={model}", f"KERNELS={kernel_set or library_kernels()}", "CONFIG=exact.yaml"]
    return project.scons("BOARD=stm32f411", *variables, status=status)


@needs_corpus
@pytest.mark.parametrize("name", ["mlperf_kws_int8", "mlperf_ic_int8", "mww_v2_okay_nabu", "example"])
def test_it_infers_in_exactly_the_minimum_with_either_resolver(tmp_path, name):
    project = Project.example(tmp_path)
    model = EXAMPLE_MODEL if name == "example" else corpus_model(name)
    scores, flash = [], []
    for specialise in (True, False):
        build(project, model, specialise=specialise)
        report = project.report("build/stm32f411/report.json")
        arena = report["models"][0]["arena"]
        result = run_firmware(
            project / "build/stm32f411/firmware.elf", load_config(project / "exact.yaml").board
        )
        computed = report["models"][0]["measurement"]["computed"]
        assert (result.status, result.arena_size, result.arena_used) == (OK, computed, arena["used"])
        assert 0 < computed - arena["minimum"] <= 160  # the stored plan takes no room in the arena
        scores.append(result.scores)
        flash.append(report["total"]["flash"])
    assert scores[0] == scores[1] != b""
    assert flash[0] < flash[1] if library_kernels() == "cmsis-nn" else flash[0] == flash[1]


@needs_corpus
@pytest.mark.parametrize("name", ["mlperf_kws_int8", "mlperf_vww_int8", "mlperf_ic_int8"])
def test_the_smallest_firmware_gives_the_same_logits(tmp_path, name):
    project, scores, flash = Project.example(tmp_path), [], []
    (project / "logits.tflite").write_bytes(without_softmax(read_model(corpus_model(name))).data)
    for settings in ({"shrink": True}, {"shrink": "{overlap: true}", "specialise": "shapes"}):
        build(project, project / "logits.tflite", **settings)
        report = project.report("build/stm32f411/report.json")
        result = run_firmware(
            project / "build/stm32f411/firmware.elf", load_config(ROOT / "budget.yaml").board
        )
        assert (result.status, report["outcome"]) == (OK, "passed")
        scores.append(result.scores)
        flash.append(report["total"]["flash"])
    assert scores[0] == scores[1] != b""
    assert flash[1] < flash[0] - 4000 or library_kernels() == "reference"


def test_a_run_of_the_firmware_catches_a_lead_that_is_too_short(tmp_path):
    project, m = Project.example(tmp_path), Network()
    graph = m.finish(m.conv(m.start(1, 8, 8, 16), 16)).graph()
    for lead, status, kinds in ((160, 0, set()), (112, 2, {"unsafe-plan"})):
        (project / "net.tflite").write_bytes(with_plan(graph, (lead, -1, -1, 0)).data)
        build(project, project / "net.tflite", status=status)
        report = api.measure_firmware(load_config(), project / "build/stm32f411/firmware.unchecked.elf")
        assert {each.kind for each in (*(report.causes or ()), *report.unverified)} == kinds


def test_a_library_of_the_other_kernels_fails_the_build(tmp_path):
    other = "reference" if library_kernels() == "cmsis-nn" else "cmsis-nn"
    output = build(Project.example(tmp_path), EXAMPLE_MODEL, kernel_set=other, status=2)
    assert "but the arena was computed for" in output


@needs_corpus
def test_the_generated_code_compiles_and_links_for_every_model(tmp_path):
    rows = [
        row
        for row in corpus_rows("arena.csv")
        if (row["kernels"], row["status"]) == (library_kernels(), "ok")
    ]
    paths = tuple(corpus_model(row["model"]) for row in rows)
    config = load_config(
        None, Overrides(board="stm32f411", kernels=library_kernels(), tflm=given("TFLM"), models=paths)
    )
    api.generate(config, tmp_path, kinds=["resolver"])
    names = [model.name for model in config.models]
    includes = "".join(f'#include "{name}_resolver.h"\n' for name in names)
    calls = "".join(f"{{ static {name}::OpResolver r; {name}::RegisterOps(r); }}\n" for name in names)
    (tmp_path / "all.cc").write_text(f"{includes}int main() {{\n{calls}}}\n")
    flags = [*config.core.flags, "-std=c++17", "-fno-rtti", "-fno-exceptions", "-DTF_LITE_STATIC_MEMORY"]
    flags += [f"-I{folder}" for folder in TflmTree.open(given("TFLM")).include_dirs]
    flags += ["-DCMSIS_NN"] * (library_kernels() == "cmsis-nn")
    done = run("arm-none-eabi-g++", *flags, "all.cc", given("TFLM_LIB"), "--specs=nosys.specs", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert len(names) > 50


@pytest.mark.parametrize(
    ("specialise", "flags"),
    [(True, ""), (False, ""), pytest.param(True, "-fuse-ld=lld -B.", marks=needs_lld), (True, "-flto")],
)
def test_the_gate_runs_it(tmp_path, specialise, flags):
    project, model = Project.example(tmp_path), EXAMPLE_MODEL
    if "lld" in flags:
        (project / "ld.lld").symlink_to(shutil.which("ld.lld"))
    added = f"env.Append(CCFLAGS={flags.split()}, LINKFLAGS={flags.split()}, BUDGET_RUN='on')"
    project.edit("examples/kws/SConscript", "sources = [", f"{added}\nsources = [")
    build(project, model, specialise=specialise)
    report = project.report("build/stm32f411/report.json")
    arena = report["models"][0]["arena"]
    assert (report["outcome"], arena["source"]) == ("passed", "measured")

    project.edit("examples/kws/main.cc", "kws::kArenaSize)", f"{arena['minimum'] - 16})")
    assert f"Set it to at least {arena['minimum']:,} B" in build(
        project, model, specialise=specialise, status=2
    )
    own = """[&] {
        static tflite::MicroMutableOpResolver<1> resolver;
        resolver.AddConv2D();
        static tflite::MicroInterpreter made(tflite::GetModel(model), resolver, arena, arena_size);
        return &made;
    }()"""
    project.edit("examples/kws/inference.cc", "kws::CreateInterpreter(model, arena, arena_size)", own)
    assert "resolver lacks DEPTHWISE_CONV_2D" in build(project, model, specialise=specialise, status=2)


@needs_corpus
def test_a_retrained_model_stops_the_build_and_its_remedy_passes(tmp_path):
    project, report = Project.example(tmp_path), "build/stm32f411/report.json"
    settings = {
        "board": "stm32f411",
        "kernels": library_kernels(),
        "logging": library_has(b"Failed to allocate tail memory"),
        "tflm": {"path": str(given("TFLM")), "library": str(given("TFLM_LIB"))},
        "models": {"kws": {"path": str(EXAMPLE_MODEL)}},
        "limits": {"total": {"flash": "140K"}, "arena": {"sram": "34K"}},
    }
    written(tmp_path, settings)
    project.scons()
    settings["models"]["kws"]["path"] = str(corpus_model("mlperf_ic_int8"))
    written(tmp_path, settings)
    assert "What to do:" in project.scons(status=2)
    remedy = read_report(project / report).remedy
    written(tmp_path, merged(settings, remedy.settings))
    project.scons()
    assert remedy.steps[-1].kind == "bake"
    assert_kept(remedy, read_report(project / report), within=0.03)
