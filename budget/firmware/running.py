"""Make the runs that the settings ask for: of the firmware itself, and of its models on a library."""

from collections.abc import Mapping

from msgspec.structs import replace

from budget.firmware.notes import measurement_notes
from budget.firmware.state import Firmware
from budget.model.graph import Graph
from budget.runs.library import require_sound, stored_or_new_run
from budget.runs.record import in_firmware, on_library
from budget.tflm.releases import own_ops


def with_firmware_run(firmware: Firmware, graphs: Mapping[str, Graph], *, keeps: bool) -> Firmware:
    """Return the firmware with a run of its own TFLM. Its link must have a program."""
    from budget.runs.finished import gate_runs  # with the reader of ELF files

    config, link = firmware.config, firmware.link
    assert link and link.program
    runs = gate_runs(
        link.program,
        [(model, graphs[model.name]) for model in config.models],
        config,
        map_path=link.image.path if link.is_flash_image else None,
        must_invoke=firmware.hides_types,
        keeps=keeps,
    )
    # Custom ops that only the firmware knows need no declaration, once their model has been run.
    ran = (graph for name, graph in graphs.items() if in_firmware(runs, name))
    own = {op: mine for graph in ran for op, mine in own_ops(graph).items()}
    return firmware._replace(runs=(*firmware.runs, *runs), config=replace(config, ops={**own, **config.ops}))


def with_measured_arenas(firmware: Firmware, graphs: Mapping[str, Graph]) -> Firmware:
    """Return the firmware with a run on the library of each model whose arena is set to be measured."""
    runs = []
    for model in firmware.config.models:
        if model.measured:
            runs.append(stored_or_new_run(model, graphs[model.name], firmware.config))
            require_sound(runs[-1], graphs[model.name])
    return firmware._replace(runs=(*firmware.runs, *runs))


def with_every_model_measured(firmware: Firmware) -> Firmware:
    """Return the firmware with a run on the library of each model that has none. Its arenas do not change."""
    for model in firmware.models:
        if not on_library(firmware.runs, model.name):
            run = stored_or_new_run(model.settings, model.graph, firmware.config)
            assert run.measurement
            notes = measurement_notes(model.settings, run.measurement, firmware.config)
            firmware = firmware._replace(runs=(*firmware.runs, run)).noting(notes)
    return firmware
