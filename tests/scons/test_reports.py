"""A baseline, limits on growth and further formats, through real scons and real links."""

import shutil

import pytest

from tests.projects import CONFIG, Project
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

SCRIPT = """
env["BUDGET_BASELINE"] = ARGUMENTS.get("BASELINE")
sources = ["main.cc", "radio.cc", env.TflmSources("gen")]
env.BudgetedProgram("firmware", sources, formats=ARGUMENTS.get("FORMATS", "html junit"))
"""


@pytest.fixture
def project(tmp_path):
    project = Project.small(tmp_path, SCRIPT, CONFIG + "growth: {total: {sram: 256}}\n")
    project.write("radio.cc", "char packets[1024];")
    return project


def test_growth_fails_the_gate_until_the_baseline_moves(project):
    assert "Give a baseline. [no-baseline]" in project.scons()
    shutil.copy(project / "report.json", project / "main.json")
    assert "No change against main.json." in project.scons("BASELINE=main.json")
    assert project.steps("BASELINE=main.json") == set()

    project.write("radio.cc", "char packets[1536];")
    output = project.scons("BASELINE=main.json", status=2)
    assert "total SRAM growth is 256 B over its limit (budget.yaml:3): 512 of 256 B" in output
    assert "packets in radio.o" in output and "\x1b" not in output
    # They are most wanted when the gate fails.
    assert "Budget check failed" in (project / "report.html").read_text()
    assert 'failures="1"' in (project / "report.xml").read_text()

    shutil.copy(project / "report.json", project / "main.json")
    assert project.steps("BASELINE=main.json") == {"Writing report.json", "Checking report.json"}

    project.write("radio.cc", "char packets[40960];")
    output = project.scons("BASELINE=main.json", status=2)
    assert "region `RAM' overflowed" in output and "FAILED: region RAM is" in output
    assert "Against main.json: Flash unchanged, SRAM +39,424 B" in output
    assert "region RAM is" in (project / "report.html").read_text() and not project.report()["ok"]


@pytest.mark.parametrize(
    ("variable", "fault"),
    [("BASELINE=report.json", "cannot be its baseline"), ("FORMATS=htm", "Did you mean 'html'?")],
)
def test_a_mistake_stops_the_build_at_once(project, variable, fault):
    assert fault in project.scons(variable, status=2)
    assert not (project / "main.o").exists()
