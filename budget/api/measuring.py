"""The `measure` workflow: run each model on the user's own library, on an emulated core."""

from dataclasses import replace

from budget.api import measured
from budget.api.models import SizedModel, load_model, require_models
from budget.api.run_limits import held_to_limits
from budget.api.sizing import sizing_report
from budget.config import Config
from budget.report import Report


def measure(config: Config, *, arena_only: bool = False) -> Report:
    """Each model's minimum arena, stack and instructions, held against the limits.

    `arena_only` leaves Invoke out, which on a large model takes far longer than the rest.
    """
    require_models(config)
    graphs = [load_model(model, config) for model in config.models]
    found = measured.run(list(zip(config.models, graphs, strict=True)), config, invoke=not arena_only)
    models = [
        SizedModel(model, graph, measured.arena(measurement, graph, config), measurement)
        for model, graph, measurement in zip(config.models, graphs, found, strict=True)
    ]
    sized = sizing_report(models, replace(config, run_limits=()))
    report = held_to_limits(sized, models, config, why_not="Invoke was not run")
    if arena_only:
        note = "Invoke was not run, so what a kernel allocates or overruns there is not seen."
        report = replace(report, notes=(*report.notes, note))
    return report
