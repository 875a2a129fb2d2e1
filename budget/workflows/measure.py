"""The `measure` workflow: run each model on the user's own library or firmware, on an emulated core."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from budget.config import Config
from budget.firmware.models import load_model, measured_arena, with_baked_arenas
from budget.firmware.notes import with_notes
from budget.firmware.running import bakings, with_figures_of_baking
from budget.firmware.state import Firmware
from budget.records.report import Report
from budget.runs.library import library_runs
from budget.runs.record import Run
from budget.workflows.assess import assess

if TYPE_CHECKING:
    from budget.linkmap.executable import Executable

_ARENA_ONLY = "Invoke was not watched, so what a kernel allocates or overruns there may not be seen."


def measure(config: Config, *, arena_only: bool = False) -> Report:
    """Measure each model's minimum arena, stack and instructions on a library, and hold them to the limits.

    `arena_only` leaves Invoke out, which on a large model takes far longer than the rest. A baked model has
    the figures of its self-check.
    """
    config.require_models()
    afresh = replace(config, measure=replace(config.measure, results=None))
    models = [(model, load_model(model, afresh)) for model in config.models]
    graphs = {model.name: graph for model, graph in models}
    baked = with_figures_of_baking(with_baked_arenas(Firmware(config), graphs))
    models = [(model, graph) for model, graph in models if not model.bake]
    runs = library_runs(models, config, invoke=not arena_only) if models else []
    arenas = (measured_arena(*model, run, config) for model, run in zip(models, runs, strict=True))
    firmware = Firmware(config, (*baked.arenas, *arenas), runs=(*baked.runs, *runs), judges_runs=True)
    return _assess(with_notes(firmware), arena_only=arena_only)


def measure_firmware(
    config: Config, firmware: Path | str, map_path: Path | str | None = None, *, arena_only: bool = False
) -> Report:
    """Measure as `measure` does, on a finished firmware's own TFLM: an ELF, or a flash image with its map.

    The models of the settings take the place of the firmware's. With none, it runs those that it holds.
    """
    from budget.firmware.found_models import faults_in_program
    from budget.runs.finished import firmware_runs

    models = [(model, load_model(model, config)) for model in config.models]
    program = _program(firmware, map_path)
    graphs, baked = {model.name: graph for model, graph in models}, {}
    if _baked_in(program, config):
        baked = bakings(with_baked_arenas(Firmware(config), graphs))
    runs = firmware_runs(program, models, config, replaces=bool(models), invoke=not arena_only, bakings=baked)
    # A run cannot see that an output is wrong, so the rules on those are applied too.
    interpreted = [(model, graph) for model, graph in models if model.name not in baked]
    runs.append(Run("firmware").finding(faults_in_program(program, interpreted, config)))
    report = _assess(Firmware(config, runs=tuple(runs), judges_runs=True), arena_only=arena_only)
    # The settings describe a TFLM, but this one was the firmware's own.
    return replace(report, setup=None)


def own_models(config: Config, firmware: Path | str, map_path: Path | str | None = None) -> Config:
    """Return the settings for measuring a firmware's own models.

    They list none but those that it holds baked, whose nodes only baking them again can name.
    """
    can_bake = config.tflm and any(model.bake for model in config.models)
    names = _baked_in(_program(firmware, map_path), config) if can_bake else set()
    # The members of a group decide where each other's state lies.
    groups = (each for each in config.owners("arena").values() if all(m.name in names for m in each))
    return replace(config, models=tuple(model for each in groups for model in each))


def _baked_in(program: Executable, config: Config) -> set[str]:
    """Return the names of the models that are baked both in the settings and in the program."""
    from budget.footprint.baked import baked_member

    names = {model.name for model in config.models if model.bake}
    return names and names & {baked_member(symbol)[0] for symbol in program.addresses}


def _program(firmware: Path | str, map_path: Path | str | None) -> Executable:
    from budget.linkmap.flash_image import read_program

    return read_program(Path(firmware), Path(map_path) if map_path else None)


def _assess(firmware: Firmware, *, arena_only: bool) -> Report:
    return assess(firmware, _ARENA_ONLY, is_partial=True) if arena_only else assess(firmware)
