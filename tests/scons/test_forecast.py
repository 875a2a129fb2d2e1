"""The gate on a firmware that has no TFLM yet, through real scons."""

import json
import shutil

from budget.forecast.shipped import FOLDER, file_name
from tests.projects import CONFIG, Project
from tests.support import needs_cross_compiler


@needs_cross_compiler
def test_the_forecast_is_enforced_and_follows_its_table(tmp_path):
    script = 'env.BudgetedProgram("app", ["main.cc", env.TflmSources("gen")], tflm_absent=True)'
    project = Project.small(
        tmp_path, script, CONFIG + "tflm: {table: own.json}\nlimits: {kernels: {flash: 8K}}"
    )
    shutil.copy(FOLDER / file_name("cortex-m4f", "reference", True, "size"), project / "own.json")
    assert "leave out tflm_absent" in project.scons()
    assert project.steps() == set()

    table = json.loads((project / "own.json").read_text())
    table["groups"].append(["0", {"kernels": [8192, 0]}, []])
    project.write("own.json", json.dumps(table))
    assert "FAILED: kernels Flash is" in project.scons(status=2)
