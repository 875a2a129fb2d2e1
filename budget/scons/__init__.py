"""The SCons tool, which adds the builders of generated code and the gate to an environment.

Start with `sources` and `gate`, which declare the targets from the facts in `settings`. `steps` does the work
when an action runs. Every run of scons imports the tool, so whatever is slow to import is left to the
actions.
"""

from typing import Any

from budget.scons.failed_build import watch
from budget.scons.gate import budget_check, budgeted_program
from budget.scons.measurement import tflm_measurement
from budget.scons.settings import budget_settings
from budget.scons.sources import tflm_arena, tflm_model, tflm_resolver, tflm_sources, tflm_startup

_METHODS = {
    "TflmSources": tflm_sources,
    "TflmResolver": tflm_resolver,
    "TflmArena": tflm_arena,
    "TflmModel": tflm_model,
    "TflmStartup": tflm_startup,
    "TflmMeasurement": tflm_measurement,
    "BudgetedProgram": budgeted_program,
    "BudgetCheck": budget_check,
    "BudgetSettings": budget_settings,
}


def add_builders(env: Any) -> None:
    """Add the methods. The environment is someone else's, so whatever it already sets is left as it is."""
    watch(env.Dir("#").abspath)
    env.SetDefault(
        TFLMSOURCESCOMSTR="Generating $TARGETS",
        TFLMMEASUREMENTCOMSTR="Running the models on an emulated core for $TARGET",
        BUDGETREPORTCOMSTR="Writing $TARGET",
        BUDGETGATECOMSTR="Checking $SOURCE against the budget",
        TFLMLINKHINT="For the real figures, link TFLM and leave out tflm_absent.",
    )
    for name, method in _METHODS.items():
        env.AddMethod(method, name)
