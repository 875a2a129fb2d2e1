"""BudgetCheck, on programs that something else declares."""

from tests.projects import CONFIG, Project
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

PROGRAM = """
header, source = env.TflmModel("gen")
env.TflmArena("gen")
elf = env.Program("app", ["main.cc", source])
"""
LIMITED = CONFIG + "limits: {total: {flash: 10K}}\n"


def test_it_adds_a_map_and_gates(tmp_path):
    script = f"CacheDir('cache')\n{PROGRAM}\nDefault(elf)\nenv.BudgetCheck(elf)\n"
    project = Project.small(tmp_path, script, LIMITED)
    project.scons("-j4")
    assert project.report()["ok"] is True
    assert project.steps() == set()
    (project / "app.map").unlink()
    assert "Linking app.elf" in project.steps()
    project.edit("link.ld", "64K", "63K")
    assert "Linking app.elf" in project.steps()
    assert project.report()["regions"][0]["length"] == 63 * 1024
    project.edit("budget.yaml", "10K", "100")
    assert project.steps(status=2) == {"Writing report.json", "Checking report.json"}
    assert project.steps("budget", status=2) == {"Checking report.json"}
    assert "app.elf was not checked against the budget" in project.scons("app.elf")
    project.scons("-c")
    assert not (project / "app.map").exists()


def test_it_uses_the_map_that_the_link_already_writes(tmp_path):
    script = f'env.Append(LINKFLAGS=["-Wl,-Map,${{TARGET}}.txt"])\n{PROGRAM}\nenv.BudgetCheck(elf)\n'
    project = Project.small(tmp_path, script, LIMITED)
    project.scons()
    assert project.report()["ok"] is True
    assert (project / "app.elf.txt").exists()
    assert not (project / "app.map").exists()
    project.edit("link.ld", "LENGTH = 32K", "LENGTH = 1K")
    assert "region RAM" in project.scons(status=2).partition("overflowed")[2]


def test_a_program_from_another_kind_of_step_needs_its_map_named(tmp_path):
    script = """
        objects = [env.Object("main.cc"), env.Object(env.TflmSources("gen")[-1])]
        elf = env.Command("app.elf", objects, "$LINK $LINKFLAGS -Wl,-Map=own.map -o $TARGET $SOURCES")
        env.BudgetCheck(elf, ARGUMENTS.get("map"), report="sizes.json")
    """
    project = Project.small(tmp_path, script, LIMITED)
    assert "name the map" in project.scons(status=2)
    project.scons("map=own.map")
    assert project.report("sizes.json")["ok"] is True
