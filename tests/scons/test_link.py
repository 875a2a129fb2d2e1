"""Linker flags as people write them."""

import pytest

from tests.projects import CORTEX_M4, Project
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

BASE = [*CORTEX_M4, "-nostdlib"]


@pytest.mark.parametrize(
    "flags",
    [
        " ".join([*BASE, "-Tld/link.ld"]),
        [*BASE, "-Wl,--script=ld/link.ld,-Tbss=0x20000000"],
        [*BASE, "-Lld", "-Xlinker", "-T", "-Xlinker", "link.ld"],
    ],
    ids=["string", "wl", "search path"],
)
def test_the_script_is_found_in_flags_that_are_set_after_the_call(tmp_path, flags):
    script = f"""
        env.BudgetedProgram("odd, folder/firmware", ["main.cc", env.TflmSources("gen")])
        env["LINKFLAGS"] = {flags!r}
    """
    project = Project.small(tmp_path, script)
    (project / "ld").mkdir()
    (project / "link.ld").rename(project / "ld/link.ld")
    project.scons()
    project.edit("ld/link.ld", "64K", "63K")
    project.scons()
    assert project.report("odd, folder/report.json")["regions"][0]["length"] == 63 * 1024


def test_two_programs_in_one_folder_have_a_report_each(tmp_path):
    script = """
        code = env.Object(["main.cc", env.TflmSources("gen")[-1]])
        env.BudgetedProgram("first", code)
        env.BudgetedProgram("second", code, BUDGET_LIMITS="total.flash=100")
    """
    project = Project.small(tmp_path, script)
    project.scons("-k", status=2)
    assert (project.report()["ok"], project.report("second.report.json")["ok"]) == (True, False)
