"""However a build fails, it leaves no sign of a pass."""

import pytest

from tests.projects import CONFIG, Project, chain
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

SCRIPT = """
env.BudgetedProgram("firmware", ["main.cc", env.TflmSources("gen")], formats="junit")
"""


@pytest.fixture
def project(tmp_path):
    return Project.small(tmp_path, SCRIPT, CONFIG + "limits: {arena: {sram: 8K}}\n")


def test_a_model_that_outgrows_its_arena_limit_leaves_a_failing_report(project):
    chain("RELU", width=2048).save(project / "net.tflite")
    output = project.scons("-k", status=2)
    assert output.count("FAILED") == 1 and "FAILED: arena SRAM is" in output and "static assert" not in output
    assert "What to do:" in output and len(output.splitlines()) <= 25
    assert {cause["kind"] for cause in project.report()["causes"]} == {"build-failed", "limit"}
    assert "<failure" in (project / "report.xml").read_text()


def test_the_remedy_of_a_stopped_build_knows_the_totals_from_the_last_link(project):
    project.edit("budget.yaml", "limits: {", "limits: {total: {sram: 10K}, ")
    project.scons()
    old = (project / "net.tflite").read_bytes()
    chain("RELU", width=2048).save(project / "net.tflite")
    for _ in range(2):  # the second time, the report of that link has gone
        project.scons(status=2)
        report = project.report()
        assert {each["name"] for each in report["remedy"]["limits"]} == {"arena", "total"}
        assert not report.get("change")
    (project / "net.tflite").write_bytes(old)
    project.scons()


def test_a_macro_may_bring_the_arena_within_its_limit(project):
    project.edit("budget.yaml", "path: net.tflite", "path: net.tflite, arena: {size: 16K}")
    assert "FAILED: arena SRAM is 8,192 B over" in project.scons(status=2)
    project.edit(
        "SConstruct", "env.Budgeted", 'env.Append(CPPDEFINES={"NET_ARENA_SIZE": 8192})\nenv.Budgeted'
    )
    project.scons()


def test_a_pass_goes_with_a_compile_error_and_returns_with_its_repair(project):
    project.scons()
    project.edit("main.cc", "int main", "itn main")
    project.scons(status=2)
    assert not (project / "firmware.passed").exists() and not project.report()["ok"]
    project.edit("main.cc", "itn main", "int main")
    project.scons()
    assert (project / "firmware.passed").exists() and project.report()["ok"]


@pytest.mark.parametrize(("file", "old"), [("budget.yaml", "limits"), ("SConstruct", "BudgetedProgram")])
def test_a_pass_goes_when_the_scripts_cannot_be_read(project, file, old):
    project.scons()
    project.edit(file, old, f"{old}s")
    assert project.run_scons().returncode == 2
    assert not [*project.folder.glob("report.*"), *project.folder.glob("*.passed")]
