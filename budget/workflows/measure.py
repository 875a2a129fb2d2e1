"""The `measure` workflow: run each model on the user's own library or firmware, on an emulated core."""

from pathlib import Path

from msgspec.structs import replace

from budget.config import Config
from budget.firmware import Firmware, measurement
from budget.firmware.finished import run_finished
from budget.firmware.models import load_model, measured_arena, with_arenas
from budget.records.report import Report
from budget.workflows.assess import assess

_ARENA_ONLY = "Invoke was not run, so what a kernel allocates or overruns there is not seen."


def measure(config: Config, *, arena_only: bool = False) -> Report:
    """Each model's minimum arena, stack and instructions, held against the limits.

    `arena_only` leaves Invoke out, which on a large model takes far longer than the rest.
    """
    config.require_models()
    afresh = replace(config, measure=replace(config.measure, results=None))
    models = [(model, load_model(model, afresh)) for model in config.models]
    found = measurement.run(models, config, invoke=not arena_only)
    arenas = (measured_arena(*model, each, config) for model, each in zip(models, found, strict=True))
    return assess(with_arenas(Firmware(config, is_run=True), arenas), *[_ARENA_ONLY] * arena_only)


def measure_firmware(
    config: Config, firmware: Path | str, map_path: Path | str | None = None, *, arena_only: bool = False
) -> Report:
    """The same from a finished firmware, whose own TFLM is run: an ELF, or a flash image with its map.

    The models of the settings take the place of the firmware's. With none, it runs those that it holds.
    """
    models = [(model, load_model(model, config)) for model in config.models]
    ran = run_finished(
        config,
        models,
        Path(firmware),
        Path(map_path) if map_path else None,
        replaces=bool(models),
        invoke=not arena_only,
        judges=True,
    )
    report = assess(Firmware(config, is_run=True, ran=ran), *[_ARENA_ONLY] * arena_only)
    # The settings describe a TFLM, but this one was the firmware's own.
    return replace(report, setup=None)
