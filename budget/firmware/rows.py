"""A model and its arena as a row of the report."""

from collections.abc import Sequence

from msgspec.structs import replace

from budget.arena.compute import with_margin
from budget.arena.explain import layout_of
from budget.arena.layers import with_instructions
from budget.arena.result import Arena
from budget.config.settings import DEFAULT_MARGIN, Model
from budget.firmware.layers import with_layers
from budget.firmware.state import Firmware, LoadedModel, SizedArena
from budget.model.graph import Graph
from budget.records.link import Source
from budget.records.models import ArenaRow, ModelRow, PartRow
from budget.runs.arena import arena_of
from budget.runs.record import Run, in_firmware
from budget.tflm.describe import describe_model
from budget.units import share_of


def model_rows(firmware: Firmware) -> tuple[ModelRow, ...]:
    """Return a row for each listed model, and then one for each further interpreter that a run found."""
    rows = {model.name: _listed_row(model, arena, firmware) for arena, model in firmware.members}
    return *rows.values(), *(_run_row(run) for run in in_firmware(firmware.runs) if run.label not in rows)


def model_row(model: Model, graph: Graph, arena: Arena | None = None) -> ModelRow:
    """Return the row of a model that is taken by itself."""
    row = replace(describe_model(model.name, graph), reserved_ops=model.reserve_ops, linked=model.linked)
    if arena is None:
        return row
    figures = _arena_row(arena, array_sizes(model, arena), is_fixed=None not in model.fixed_sizes)
    return replace(row, arena=figures, layout=layout_of(arena) if arena.steps else None)


def array_sizes(model: Model, arena: Arena) -> tuple[int, ...]:
    """Return the size that the generated header declares for each array of an arena."""
    # A measurement on a library is of one array, whatever the settings say.
    pairs = zip(arena.parts, model.fixed_sizes, strict=True) if arena.parts else [(arena.minimum, model.size)]
    margin = 0 if arena.is_baked else model.margin
    return tuple(
        with_margin(least, share_of(margin, least)) if size is None else size for least, size in pairs
    )


def _listed_row(model: LoadedModel, arena: SizedArena, firmware: Firmware) -> ModelRow:
    stated = next(each for each in firmware.config.models if each.name == model.name)
    group = stated.arena_group
    figures = replace(
        _arena_row(model.arena, model.sizes, is_fixed=None not in stated.fixed_sizes),
        group=arena.group,
        one_at_a_time=bool(arena.group and group and group.one_at_a_time),
    )
    runs = in_firmware(firmware.runs, model.name)
    run = firmware.run_of(model) or (runs[0] if runs and model.baked else None)
    row = replace(
        model_row(stated, model.graph),
        bytes=len(model.data),
        arena=_with_linked(figures, arena),
        layout=layout_of(model.arena) if model.arena.steps else None,
        measurement=run and run.measurement,
        startup=runs[0].startup if runs else None,
    )
    return with_layers(row, model, firmware)


def _with_linked(row: ArenaRow, arena: SizedArena) -> ArenaRow:
    """Return the row with the size of each array that the link holds."""
    if not (row.persistent and row.non_persistent):
        return replace(row, linked=arena.linked.size if arena.linked else None)
    first, second = (part.linked.size if part.linked else None for part in arena.parts)
    return replace(
        row,
        persistent=replace(row.persistent, linked=first),
        non_persistent=replace(row.non_persistent, linked=second),
        linked=first and second and first + second,
    )


def _run_row(run: Run) -> ModelRow:
    """Return the row of an interpreter that only the firmware's run shows."""
    assert run.described and run.startup
    found, startup = run.measurement, run.startup
    layers = run.described.layers and with_instructions(run.described.layers, found)
    row = replace(run.described, measurement=found, startup=startup, layers=layers)
    if found is None:
        return row
    size = startup.size or with_margin(found.minimum, share_of(DEFAULT_MARGIN, found.minimum))
    group = (startup.arena or min(run.label, *startup.shared_with)) if startup.shared_with else None
    figures = _arena_row(arena_of(run, None), [size], is_fixed=bool(startup.size))
    return replace(row, arena=replace(figures, group=group))


def _arena_row(arena: Arena, sizes: Sequence[int], *, is_fixed: bool) -> ArenaRow:
    parts = map(PartRow, arena.parts, sizes)
    return ArenaRow(
        head=arena.head,
        tail=arena.tail,
        used=arena.used,
        minimum=arena.minimum,
        size=sum(sizes),
        source=_source(arena),
        fixed=is_fixed,
        phase=arena.phase,
        reason=arena.reason,
        resource_variables=arena.resource_variables,
        declared=arena.declared,
        unchecked=tuple(f"{op}: {doubt}" for op, doubt in arena.unchecked),
        at_most=arena.at_most,
        fast_scratch=arena.fast_scratch or None,
        persistent=next(parts, None),
        non_persistent=next(parts, None),
    )


def _source(arena: Arena) -> Source:
    if arena.is_measured or arena.is_baked:
        return "measured"
    return "declared" if arena.declared or arena.unknown else "computed"
