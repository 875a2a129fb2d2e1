"""Make the runs that the settings ask for: of the firmware itself, and of its models on a library."""

from collections.abc import Mapping

from msgspec.structs import replace

from budget.emulate.finished.wanted import Baking
from budget.firmware.notes import measurement_notes
from budget.firmware.state import Firmware, LoadedModel
from budget.firmware.unlisted import unlisted_baked_models
from budget.model.graph import Graph
from budget.names import TRAP_PREFIX
from budget.records.measurement import Inference, Measurement
from budget.runs.context import USUAL_CORE, timed
from budget.runs.library import require_sound, stored_or_new_run
from budget.runs.record import Run, in_firmware, on_library
from budget.tflm.releases import own_ops


def with_firmware_run(firmware: Firmware, graphs: Mapping[str, Graph], *, keeps: bool) -> Firmware:
    """Return the firmware with a run of its own TFLM. Its link must have a program.

    Its baked models must have their arenas already.
    """
    from budget.runs.finished import gate_runs  # with the reader of ELF files

    config, link = firmware.config, firmware.link
    assert link and link.program
    runs = gate_runs(
        link.program,
        [(model, graphs[model.name]) for model in config.models],
        config,
        map_path=link.image.path if link.is_flash_image else None,
        must_invoke=firmware.hides_types or link.image.mentions(f"{TRAP_PREFIX}arm_"),
        keeps=keeps,
        bakings=bakings(firmware),
    )
    if doubts := tuple(unlisted_baked_models(firmware)):  # a run settles the rules' doubts of this kind
        runs = [*runs, Run("firmware", doubts=doubts)]
    # Custom ops that only the firmware knows need no declaration, once their model has been run.
    ran = (graph for name, graph in graphs.items() if in_firmware(runs, name))
    own = {op: mine for graph in ran for op, mine in own_ops(graph).items()}
    return firmware._replace(runs=(*firmware.runs, *runs), config=replace(config, ops={**own, **config.ops}))


def bakings(firmware: Firmware) -> dict[str, Baking]:
    """Return what a run of the firmware needs to know of each baked model, by its name."""
    return {model.name: _baking(model) for model in firmware.models if model.baked}


def _baking(model: LoadedModel) -> Baking:
    assert model.baked
    baked = model.baked.result
    tensors = (each for each in baked.buffers if (each.kind, each.subgraph) == ("tensor", 0))
    # A tensor that slides starts in the earliest of its places.
    offsets = {each.index: each.offset for each in sorted(tensors, key=lambda each: -each.first)}
    return Baking(
        data=baked.data,
        steps=baked.steps,
        inputs=tuple(offsets.get(tensor.index) for tensor in model.graph.subgraphs[0].inputs),
        head=baked.head,
        state=range(model.baked.state_at, model.baked.end),
        minimum=model.arena.minimum,
        stack=baked.stack,
        instructions=baked.instructions,
        was_run_apart=baked.was_run_apart,
    )


def with_figures_of_baking(firmware: Firmware) -> Firmware:
    """Return the firmware with the self-check's figures for each baked model whose Invoke no run measured."""
    config, runs = firmware.config, []
    for model in firmware.models:
        if model.baked and not any(run.inference for run in firmware.runs if run.model == model.name):
            baked, arena = model.baked.result, model.arena
            found = Measurement(
                core=(config.core or USUAL_CORE).name,
                head=arena.head,
                tail=arena.tail,
                minimum=arena.minimum,
                kernel_bytes=arena.tail,
                resource_variables=arena.resource_variables,
                allocate_stack=0,
                inference=Inference(baked.stack, baked.instructions, (), (), "own", watched=False),
                computed=arena.minimum,
            )
            runs.append(Run("library", model.name, measurement=timed(found, config)))
    return firmware._replace(runs=(*firmware.runs, *runs))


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
        if not (model.baked or on_library(firmware.runs, model.name)):
            run = stored_or_new_run(model.settings, model.graph, firmware.config)
            assert run.measurement
            notes = measurement_notes(model.settings, run.measurement, firmware.config)
            firmware = firmware._replace(runs=(*firmware.runs, run)).noting(notes)
    return firmware
