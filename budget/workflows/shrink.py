"""The `shrink` workflow: write a model that gives the same outputs from less Flash and less SRAM."""

from pathlib import Path

from budget.config import Config
from budget.errors import BudgetError
from budget.files import is_same_file, write_files
from budget.firmware.rows import model_row
from budget.firmware.to_report import setup_of
from budget.model.reader import SOURCE_SUFFIXES, read_model
from budget.records.models import ShrinkRow, StepRow
from budget.records.report import FileRow
from budget.report import Report
from budget.shrink import steps
from budget.shrink.plan_safety import relied_on
from budget.tflm.runtime import Runtime
from budget.workflows.guard import check_output, input_files


def shrink(config: Config, out: Path | str) -> Report:
    """Shrink the one model of `config` for its target, into the .tflite file `out`."""
    config.require_models()
    if len(config.models) > 1:
        raise BudgetError(
            f"there are {len(config.models)} models, and one file to write",
            fix="Name one model, or set 'shrink: true' under each in budget.yaml.",
        )
    (model,), out = config.models, Path(out)
    _check_output(out, model.path)
    check_output(out, input_files(config), "--out", is_model=True)
    original = read_model(model.path, model.model_symbol, takes_outside=True)
    runtime = Runtime(config.target, config.ops)
    shrunk = steps.with_arenas_on(runtime, steps.shrink_as_set(original, model, config))
    written = write_files({out: shrunk.graph.data})
    graph, arena = shrunk.graph, shrunk.stages[-1].arena
    row = model_row(model, graph, arena)
    reached = arena.head <= shrunk.lower_bound if arena and shrunk.lower_bound is not None else None
    facts = relied_on(graph, runtime)
    harm = (f"Its plan gives wrong answers, and no error, on anything but {facts.build}.",) if facts else ()
    cautions = [each.text for each in arena.warnings] if arena else []
    notes = (
        *(f"{model.name}: {note}" for note in (*shrunk.notes, *cautions)),
        f"The result is for TFLM with {config.target.kernels} kernels only. Keep the original for all else.",
        *harm,
    )
    return Report(
        setup=setup_of(config),
        models=(row,),
        shrink=ShrinkRow(tuple(map(_step_row, shrunk.stages)), shrunk.lower_bound, reached),
        files=(FileRow(out.as_posix(), "written" if written else "current"),),
        notes=notes,
    )


def _check_output(out: Path, model: Path) -> None:
    if is_same_file(out, model):
        raise BudgetError(
            "this is the model itself, and what shrinking drops cannot be put back",
            file=out,
            fix="Choose another output file.",
        )
    if out.suffix.lower() in SOURCE_SUFFIXES:
        raise BudgetError(
            "'budget shrink' writes a .tflite file, not source code",
            file=out,
            fix="For a C array, run 'budget generate --shrink'.",
        )


def _step_row(stage: steps.Stage) -> StepRow:
    if stage.arena is None:
        return StepRow(stage.step, stage.size)
    return StepRow(stage.step, stage.size, stage.arena.head, stage.arena.minimum)
