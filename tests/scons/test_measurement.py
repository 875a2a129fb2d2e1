"""The measurement as a target of real scons. A program of ours stands in for the probe."""

import json

from tests.emulate.cross import STAND_IN_MINIMUM, stand_in_model
from tests.projects import DOUBLE, Project
from tests.support import ROOT, needs_cross_compiler

pytestmark = needs_cross_compiler

STAND_IN = f"""
import sys
sys.path.insert(0, {str(ROOT)!r})
from tests.emulate.cross import use_stand_in
use_stand_in(setattr)
"""
CONFIG = f"""
board: stm32f411
tflm: {{path: {json.dumps(str(DOUBLE))}, library: lib.a, static_memory: on}}
measure: {{sources: kernel.cc}}
models: {{net: {{path: net.tflite, arena: {{source: measured}}}}}}
limits: {{instructions: 1M}}
"""


def project_with(folder, script):
    project = Project.small(folder, STAND_IN + script, CONFIG)
    stand_in_model().save(project / "net.tflite")
    for name, text in (("lib.a", "!<arch>\n"), ("kernel.cc", '#include "kernel.h"'), ("kernel.h", "")):
        project.write(name, text)
    return project


def runs(project, *arguments, status=0):
    return project.scons(*arguments, status=status).count("on an emulated core for")


def test_one_run_serves_the_header_and_the_gate_until_what_it_read_changes(tmp_path):
    project = project_with(tmp_path, 'env.BudgetedProgram("firmware", ["main.cc", env.TflmSources("gen")])')
    assert runs(project) == 1
    assert f"NET_ARENA_MINIMUM {STAND_IN_MINIMUM}\n" in (project / "gen/net_arena.h").read_text()
    assert project.report()["models"][0]["arena"]["source"] == "measured"
    project.edit("budget.yaml", "1M", "100")
    assert runs(project, status=2) == 0
    assert "instructions is" in project.report()["failures"][0]
    project.edit("budget.yaml", "100", "1M")
    for name in ("lib.a", "kernel.h"):
        project.write(name, "/* changed */")
        assert runs(project) == 1


def test_the_library_may_be_built_in_the_same_run(tmp_path):
    script = 'env.TflmMeasurement(BUDGET_TFLM_LIB=env.StaticLibrary("tflm", "kernel.cc"))'
    project = project_with(tmp_path, script)
    assert runs(project, "measurement.json") == 1
    assert (project / "libtflm.a").exists()


def test_the_builder_names_the_file_and_is_cached(tmp_path):
    project = project_with(
        tmp_path, 'CacheDir("cache")\nenv.TflmMeasurement("out/run.json")\nenv.TflmArena("gen")'
    )
    assert runs(project) == 1
    (project / "out/run.json").unlink()
    assert "Retrieved `out/run.json' from cache" in project.scons()
    assert project.report("out/run.json")["models"][0]["measurement"]["minimum"] == STAND_IN_MINIMUM
    assert not (project / "gen/measurement.json").exists()
