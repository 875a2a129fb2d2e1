"""`shrink: true` in a build."""

from budget.model.reader import read_model
from tests.projects import CONFIG, Project
from tests.shrink.models import fan
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

SHRUNK = CONFIG.replace("net.tflite", "net.tflite, shrink: true")


def test_the_firmware_follows_the_setting_and_the_kernels(tmp_path):
    script = """
        code = env.TflmSources("gen")
        env.Default(code, env.BudgetedProgram("app", ["main.cc", "gen/net_model.cc"]))
    """
    project = Project.small(tmp_path, script)
    m = fan()
    m.op("RESHAPE", m.inputs, [flat := m.tensor([8])])
    m.op("FULLY_CONNECTED", [flat, m.weights([2, 8])], [m.output([1, 2])])
    m.save(project / "net.tflite")
    project.scons()
    assert "AddReshape" in (project / "gen/net_resolver.h").read_text()
    before = project.report()["total"]
    project.write("budget.yaml", SHRUNK)
    project.scons()
    assert "AddReshape" not in (project / "gen/net_resolver.h").read_text()
    after = project.report()["total"]
    assert after["flash"] < before["flash"] - 600 and after["sram"] < before["sram"] - 3000
    assert project.report()["models"][0]["bytes"] == len(read_model(project / "gen/net_model.cc").data)
    project.write("budget.yaml", f"{SHRUNK}kernels: cmsis-nn\n")
    assert "Generating gen/net_model.h" in project.steps()


def test_the_original_array_in_a_shrunk_arena_fails_the_build(tmp_path):
    script = """
        env.TflmArena("gen")
        env.TflmModel("gen", BUDGET_SHRINK=False)
        env.BudgetedProgram("app", ["main.cc", "gen/net_model.cc"])
    """
    project = Project.small(tmp_path, script, SHRUNK)
    fan().save(project / "net.tflite")
    assert "the arena is computed for the shrunk model" in project.scons(status=2)
