"""Run a finished firmware's own TFLM, and put what that shows into a report's terms."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from budget.arena.compute import with_margin
from budget.config import Config
from budget.config.settings import DEFAULT_MARGIN, Model
from budget.emulate.inputs import model_inputs
from budget.firmware.measurement import REASONS, phase_of, require_emulator, timed
from budget.firmware.overlap import may_overlap, of_compared_plan
from budget.firmware.rows import model_row
from budget.model.graph import Graph
from budget.records.limits import Failure, Unverified
from budget.records.measurement import Measurement, Startup
from budget.records.models import ArenaRow, ModelRow
from budget.records.report import Report
from budget.units import share_of


def run_finished(
    config: Config,
    models: Sequence[tuple[Model, Graph]],
    file: Path,
    map_path: Path | None = None,
    *,
    replaces: bool,
    invoke: bool,
    judges: bool = False,
) -> Report:
    """A row for each interpreter, and the failures and doubts. With a map, `file` is a flash image.

    With `replaces`, the models take the place of the firmware's own. Otherwise they should be among those.
    With `judges`, the rules on wrong outputs are applied too: a run cannot see that an output is wrong.
    """
    require_emulator()
    from budget.emulate.finished import session
    from budget.firmware.found_models import faults_in_program
    from budget.linkmap.executable import read_executable
    from budget.linkmap.flash_image import read_flash_image

    given = [
        session.Given(
            model.name,
            graph,
            model_inputs(graph, model.inputs) if model.inputs else (),
            model.model_symbol,
            not model.linked,
        )
        for model, graph in models
    ]
    overlaps = partial(may_overlap, config=config)
    program = read_flash_image(file, map_path) if map_path else read_executable(file)
    outcomes, found = session.run_firmware(
        program, session.Wanted(given, replaces, invoke, config.measure.max_instructions, overlaps)
    )
    for name, graph, startup, each in outcomes:
        if startup.allocates is not False and overlaps(graph):
            found += of_compared_plan(name, each)
    if judges:
        found += faults_in_program(program, models, config)
    rows = tuple(
        _row(name, graph, startup, each and timed(each, config)) for name, graph, startup, each in outcomes
    )
    return Report(
        models=rows,
        causes=tuple(each for each in found if isinstance(each, Failure)),
        unverified=tuple(each for each in found if isinstance(each, Unverified)),
    )


def _row(name: str, graph: Graph, startup: Startup, found: Measurement | None) -> ModelRow:
    row = replace(model_row(Model(name, Path(graph.source)), graph), measurement=found, startup=startup)
    if found is None:
        return row
    arena = ArenaRow(
        head=found.head,
        tail=found.tail,
        used=found.head + found.tail,
        minimum=found.minimum,
        size=startup.size or with_margin(found.minimum, share_of(DEFAULT_MARGIN, found.minimum)),
        source="measured",
        fixed=bool(startup.size),
        phase=phase_of(found),
        reason=REASONS[phase_of(found)],
        resource_variables=found.resource_variables,
        group=(startup.arena or min(name, *startup.shared_with)) if startup.shared_with else None,
    )
    return replace(row, arena=arena)
