from tests.projects import Project, chain
from tests.support import needs_cross_compiler

MAIN = """
#include "a_model.h"
#include "b_model.h"
#include "both_arena.h"
BOTH_DEFINE_ARENA;
int main() { return both::arena[a::kResourceVariableCount] + a::kModelData[0] + b::kModelData[0]; }
"""


@needs_cross_compiler
def test_a_shared_arena_is_linked_once_and_follows_either_model(tmp_path):
    script = """
        code = env.TflmModel("gen") + env.TflmArena("gen")
        Default(env.BudgetedProgram("firmware", ["main.cc", code]))
    """
    config = "models: {a: net.tflite, b: other.tflite}\ngroups: {both: }\nlimits: {arena: {sram: 8K}}\n"
    project = Project.small(tmp_path, script, config)
    project.write("main.cc", MAIN)
    sizes = []
    for width in (16, 512):
        chain("TANH", width=width).save(project / "other.tflite")
        project.scons()
        report = project.report()
        sizes.append(report["limits"][0]["used"])
        assert [(m["arena"]["linked"], m["arena"]["size"]) for m in report["models"]] == [
            (sizes[-1],) * 2
        ] * 2
        assert not report["notes"]
    assert sizes[1] > sizes[0] + 2048
