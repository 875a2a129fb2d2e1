"""Each kind of limit, met exactly and missed by one byte, through real scons and a real link."""

import json

import pytest

from tests.projects import CONFIG, Project
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

# Objects with the names of TFLM's, and nothing of their behaviour.
LIBRARY = {
    "micro_interpreter": "struct MicroInterpreter { int Invoke(); }; int MicroInterpreter::Invoke()",
    "micro_allocator": "struct MicroAllocator { int Create(); }; int MicroAllocator::Create()",
    "activations": "int Register_RELU()",
}
SCRIPT = f"""
import json
code = env.Object(["main.cc", "radio.cc", env.TflmSources("gen")[-1]])
library = env.StaticLibrary("tensorflow-microlite", {[f"{name}.cc" for name in LIBRARY]})
env.Append(LINKFLAGS=["-Wl,--whole-archive"])
for name, limits in json.loads(ARGUMENTS["programs"]).items():
    env.BudgetedProgram(name + "/firmware", [code, library], BUDGET_LIMITS=limits)
"""
LIMITS = (
    *("total.flash", "total.sram", "regions.FLASH", "regions.RAM", "interpreter.flash", "interpreter.sram"),
    *("kernels.flash", "allocator.flash", "allocator.sram", "model.flash", "arena.sram", "radio.sram"),
)


def programs(project, limits, status):
    return project.scons("-k", f"programs={json.dumps(limits)}", status=status)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    config = CONFIG + "components: {radio: {objects: [radio.o]}}\n"
    project = Project.small(tmp_path_factory.mktemp("limits"), SCRIPT, config)
    project.write("radio.cc", "char packets[700];")
    for name, function in LIBRARY.items():
        project.write(f"{name}.cc", f"namespace tflite {{ {function} {{ return 1; }} }}")
    programs(project, {limit: [f"{limit}=16K"] for limit in LIMITS}, status=0)
    used = {limit: project.report(f"{limit}/report.json")["limits"][0]["used"] for limit in LIMITS}
    assert used["radio.sram"] == 700
    assert used["model.flash"] == (project / "net.tflite").stat().st_size
    cases = {limit: [f"{limit}={used[limit] - 1}"] for limit in LIMITS}
    cases |= {"exact": [f"{limit}={used[limit]}" for limit in LIMITS], "missing": ["logging.flash=1K"]}
    cases |= {"share": ["total.sram=20%"], "small_share": ["total.sram=1%"]}
    project.output = programs(project, cases, status=2)
    return project


@pytest.mark.parametrize("name", ["exact", "share"])
def test_limits_that_are_met_pass(project, name):
    assert project.report(f"{name}/report.json")["ok"] is True
    assert (project / f"{name}/firmware.passed").exists()


@pytest.mark.parametrize("limit", LIMITS)
def test_one_byte_too_many_fails(project, limit):
    (verdict,) = project.report(f"{limit}/report.json")["limits"]
    assert (verdict["ok"], verdict["used"] - verdict["limit"]) == (False, 1)
    assert f"[{limit}/firmware.passed] the budget check failed" in project.output


def test_a_share_of_the_links_memory_fails(project):
    assert project.report("small_share/report.json")["limits"][0]["limit"] == 32 * 1024 // 100
    assert "[small_share/firmware.passed] the budget check failed" in project.output


def test_a_limit_on_something_that_is_not_linked_is_an_error(project):
    (line,) = (line for line in project.output.splitlines() if "[missing/report.json]" in line)
    assert "logging" in line
    assert not (project / "missing/firmware.elf").exists()
