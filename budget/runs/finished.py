"""Run a finished firmware's own TFLM, or find that run kept beside the firmware."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from budget.arena.compute import spare_of
from budget.arena.layers import layer_rows
from budget.config import Config
from budget.config.settings import Model
from budget.emulate.finished.wanted import Baking, Given, Wanted
from budget.emulate.inputs import model_inputs
from budget.emulate.library.kept import digest_of
from budget.errors import BudgetError
from budget.files import LIBRARY_LIMIT, read_bytes, write_files
from budget.installed import package_digest
from budget.linkmap.executable import Executable
from budget.linkmap.flash_image import read_program
from budget.model.graph import Graph
from budget.records.limits import Failure, Unverified
from budget.records.measurement import Measurement
from budget.records.models import ModelRow
from budget.runs.context import require_emulator, timed
from budget.runs.record import KEPT_SUFFIX, Run
from budget.shrink.plan_safety import may_overlap
from budget.symbols import plain_name
from budget.tflm.describe import describe_model
from budget.tflm.runtime import Runtime

Models = Sequence[tuple[Model, Graph]]


def firmware_runs(
    program: Executable,
    models: Models,
    config: Config,
    *,
    replaces: bool,
    invoke: bool,
    in_gate: bool = False,
    needs_invoke: bool = False,
    bakings: Mapping[str, Baking] = {},
) -> list[Run]:
    """Return a run for each interpreter of the program, and one more if anything was found beside those.

    With `replaces`, the models take the place of the firmware's own. Otherwise they should be among those.
    With `invoke`, each Invoke is watched, as that of an overlapped plan always is `in_gate`. With
    `needs_invoke`, it is run even where the firmware cannot be booted. `bakings` are of those models that
    it holds baked.
    """
    require_emulator()
    from budget.emulate.finished import session

    given = [
        Given(
            name=model.name,
            graph=graph,
            inputs=model_inputs(graph, model.inputs) if model.inputs else (),
            symbol=model.model_symbol,
            is_outside=not model.linked,
            baking=bakings.get(model.name),
        )
        for model, graph in models
    ]
    runtime = Runtime(config.target, config.ops)
    overlaps = partial(may_overlap, runtime=runtime)
    wanted = Wanted(
        models=given,
        replaces=replaces,
        invoke=invoke,
        tries_plans=in_gate,
        needs_invoke=needs_invoke,
        max_instructions=config.measure.max_instructions,
        overlaps=overlaps,
        spare=partial(spare_of, runtime=runtime),
    )
    outcomes, others = session.run_firmware(program, wanted)
    runs = []
    for each in outcomes:
        run = Run(
            source="firmware",
            model=each.model,
            interpreter=each.interpreter,
            measurement=each.measurement and timed(each.measurement, config),
            startup=each.startup,
        ).finding(each.findings)
        was_compared = each.model in bakings and bakings[each.model].was_run_apart
        if each.graph and each.startup.allocates is not False and not was_compared and overlaps(each.graph):
            run = run.finding(_of_compared_plan(run.label, run.measurement))
        row = describe_model(run.label, each.graph) if each.graph else _baked_row(run.label, program)
        runs.append(replace(run, described=replace(row, layers=each.graph and layer_rows(each.graph))))
    return [*runs, Run("firmware").finding(others)] if others else runs


def _baked_row(name: str, program: Executable) -> ModelRow:
    """Return the row of a baked model that is not listed. The firmware shows only the size of its array."""
    sizes = (each.size for each in program.objects if plain_name(each.name) == f"{name}::kModelData")
    return ModelRow(name, next(sizes, 0), ops=())


def gate_runs(
    file: Path,
    models: Models,
    config: Config,
    *,
    map_path: Path | None = None,
    must_invoke: bool,
    keeps: bool,
    bakings: Mapping[str, Baking] = {},
) -> list[Run]:
    """Run an ELF as the gate does, or a flash image with the map at `map_path`.

    With `keeps`, the result is kept beside the file and used again.
    """
    is_held = any(limit.needs_run for limit in config.limits)  # to a limit, or to a warning level
    needs_figures = is_held or any(model.stack is not None for model, _ in models)
    # Only a watched Invoke shows which nodes of a branch have run.
    has_branches = any(len(graph.subgraphs) > 1 for _, graph in models)
    invoke = (needs_figures and not config.measure.results) or (must_invoke and has_branches)
    settings = (
        invoke,
        must_invoke,
        config.target,
        config.ops,
        config.measure.max_instructions,
        config.board and config.board.clock,
        bakings,
    )
    key, store = _key([file, map_path], models, settings), file.with_name(f"{file.name}{KEPT_SUFFIX}")
    if keeps and (kept := _recall(store, key)):
        return kept
    program = read_program(file, map_path)
    runs = firmware_runs(
        program,
        models,
        config,
        replaces=False,
        invoke=invoke,
        in_gate=True,
        needs_invoke=must_invoke,
        bakings=bakings,
    )
    runs = [replace(run, startup=run.startup and replace(run.startup, fingerprint=key)) for run in runs]
    if keeps:
        _keep(store, key, runs)
    return runs


def _key(files: Sequence[Path | None], models: Models, settings: object) -> str:
    """Return a digest of all that a run depends on, this package included."""
    parts = [package_digest().encode(), repr(settings).encode()]
    parts += (read_bytes(file, "firmware", LIBRARY_LIMIT) for file in files if file)
    for model, graph in models:
        parts += (f"{model.name} {model.linked} {model.model_symbol}".encode(), graph.data)
        parts += (read_bytes(file, "input", LIBRARY_LIMIT) for file in model.inputs)
    return digest_of(parts)


def _keep(file: Path, key: str, runs: Sequence[Run]) -> None:
    with contextlib.suppress(BudgetError):  # the folder may be read-only
        write_files({file: json.dumps({key: msgspec.to_builtins(runs)})})


def _recall(file: Path, key: str) -> list[Run]:
    try:
        return msgspec.convert(json.loads(read_bytes(file, "run", LIBRARY_LIMIT))[key], list[Run])
    except (BudgetError, ValueError, LookupError, TypeError, RecursionError, msgspec.ValidationError):
        return []  # there is none, or it is another firmware's, or damaged


def _of_compared_plan(name: str, found: Measurement | None) -> Iterator[Failure | Unverified]:
    """Yield a failure if an overlapping plan changed an output, or a doubt if that could not be tried."""
    spoiled = found.inference.spoiled if found and found.inference else None
    if spoiled:
        fault = f"{name}: in the firmware, {spoiled[0]} gives other bytes once no tensors overlap."
        fix = "Turn 'overlap' off for it, or shrink it for the kernels that the firmware links."
        yield Failure("unsafe-plan", fault, fix)
    elif spoiled is None:
        fault = f"{name}: its offline plan overlaps live tensors, and the run could not try it without."
        yield Unverified(
            "overlap-unchecked", fault, "Run Invoke too, or 'budget measure' on the library.", subject=name
        )
