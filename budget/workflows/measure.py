"""The `measure` workflow: run each model on the user's own library, on an emulated core."""

from budget.config import Config
from budget.firmware import Firmware, measurement
from budget.firmware.models import load_model, measured_arena, with_arenas
from budget.records.report import Report
from budget.workflows.assess import assess

_ARENA_ONLY = "Invoke was not run, so what a kernel allocates or overruns there is not seen."


def measure(config: Config, *, arena_only: bool = False) -> Report:
    """Each model's minimum arena, stack and instructions, held against the limits.

    `arena_only` leaves Invoke out, which on a large model takes far longer than the rest.
    """
    config.require_models()
    models = [(model, load_model(model, config)) for model in config.models]
    found = measurement.run(models, config, invoke=not arena_only)
    arenas = (measured_arena(*model, each, config) for model, each in zip(models, found, strict=True))
    return assess(with_arenas(Firmware(config, is_run=True), arenas), *[_ARENA_ONLY] * arena_only)
