"""Read the models of the settings, and size their arenas."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from budget.arena import arenas_for, arenas_of_size, with_margin
from budget.arena.explain import layout_of
from budget.arena.result import Arena
from budget.config import Config, Model
from budget.errors import BudgetError, listed, suggest
from budget.firmware import Firmware, LoadedModel, SizedArena, measurement
from budget.firmware.overlap import with_overlaps
from budget.model import Graph, read_model
from budget.records.limits import Finding, Unverified
from budget.records.measurement import Measurement
from budget.records.models import ArenaRow, ModelRow
from budget.tflm import UnknownNeeds
from budget.tflm.kernel import Halt, Remark
from budget.tflm.prepare import Prepared, prepare
from budget.tflm.runtime import Runtime
from budget.tflm.tree import TflmTree
from budget.units import share_of

_SHOWN = 3
_MEASURE = "'budget measure' finds the minimum on your own library."


def load_model(model: Model, config: Config) -> Graph:
    """The model that the firmware holds: the file's, shrunk if its settings say so."""
    graph = read_model(model.path, model.model_symbol)
    if not model.shrink:
        return graph
    from budget.shrink.steps import shrink_as_set

    return shrink_as_set(graph, model, config).graph


def with_models(firmware: Firmware) -> Firmware:
    config = firmware.config
    config.require_models()
    graphs = {model.name: load_model(model, config) for model in config.models}
    owners = config.owners("arena").items()
    return with_arenas(firmware, (_sized(name, members, graphs, config) for name, members in owners))


def _sized(name: str, members: Sequence[Model], graphs: Mapping[str, Graph], config: Config) -> SizedArena:
    if members[0].measured:
        found = measurement.obtain(members[0], graphs[name], config)
        measurement.require_sound(found, graphs[name])
        return measured_arena(members[0], graphs[name], found, config)
    runtime, group = Runtime(config.target, config.ops), name if len(members) > 1 else None
    prepared = [
        prepare(graphs[m.name], runtime)._replace(separate_variables=m.separate_variables) for m in members
    ]
    models = tuple(
        LoadedModel(m, graphs[m.name], ready, needs, model_row(m, graphs[m.name], needs, group))
        for m, ready, needs in zip(members, prepared, _arenas(prepared, members[0].size), strict=True)
    )
    return SizedArena(name, models, _size(members[0], models[0].arena))


def _arenas(models: Sequence[Prepared], size: int | None) -> tuple[Arena, ...]:
    try:
        return arenas_for(models)
    except UnknownNeeds:
        if size is None:
            raise
        return arenas_of_size(models, size)


def with_arenas(firmware: Firmware, arenas: Iterable[SizedArena]) -> Firmware:
    firmware = firmware._replace(arenas=tuple(with_overlaps(arena, firmware.config) for arena in arenas))
    return firmware.noting(_notes(firmware.models, firmware.config))


def measured_arena(model: Model, graph: Graph, found: Measurement, config: Config) -> SizedArena:
    ready, needs = prepare(graph, Runtime(config.target, config.ops)), measurement.arena(found, graph, config)
    loaded = LoadedModel(model, graph, ready, needs, model_row(model, graph, needs), found)
    return SizedArena(model.name, (loaded,), _size(model, needs))


def model_row(model: Model, graph: Graph, arena: Arena | None = None, group: str | None = None) -> ModelRow:
    if arena is None:
        return ModelRow(model.name, len(graph.data), graph.ops)
    figures = ArenaRow(
        head=arena.head,
        tail=arena.tail,
        used=arena.used,
        minimum=arena.minimum,
        size=_size(model, arena),
        source="measured"
        if arena.is_measured
        else "declared"
        if arena.declared or arena.unknown
        else "computed",
        fixed=model.size is not None,
        phase=arena.phase,
        reason=arena.reason,
        resource_variables=arena.resource_variables,
        declared=arena.declared,
        unchecked=arena.unchecked,
        group=group,
        fast_scratch=arena.fast_scratch or None,
    )
    layout = layout_of(arena) if arena.steps else None
    return ModelRow(model.name, len(graph.data), graph.ops, figures, layout)


def _size(model: Model, arena: Arena) -> int:
    margin = share_of(model.margin, arena.minimum)
    return with_margin(arena.minimum, margin) if model.size is None else model.size


def _notes(models: Sequence[LoadedModel], config: Config) -> Iterator[Finding]:
    for model in models:
        for warning in model.arena.warnings:
            is_harmless = isinstance(warning, Remark) or (isinstance(warning, Halt) and not config.logging)
            text, fix = f"{model.name}: {warning}.", "Change the model, or try it with 'budget measure'."
            yield text if is_harmless else Unverified("kernel-fault", text, fix)
        for rule in model.arena.unchecked:
            yield Unverified("rule-unchecked", f"{model.name}: {rule}.", _MEASURE)
        if model.arena.unknown and not model.measurement:
            fault = (
                f"{model.name}: nothing shows that the fixed arena is enough, because the memory of "
                f"{listed(model.arena.unknown, _SHOWN)} is not known for this build."
            )
            yield Unverified("arena-not-computed", fault, "Verify it in a run of the firmware.")
        if model.measurement:
            yield from measurement.notes(model.settings, model.measurement, config)
        if model.settings.shrink:
            yield (
                f"{model.name}: these figures hold for the shrunk model only, which is for TFLM with "
                f"{config.target.kernels} kernels."
            )
    yield from _version_notes(models, config)
    if config.limits_set_aside:
        yield (
            f"The limits in {config.path} are for the models that it lists, and were not applied. "
            f"To apply them, add --config {config.path}."
        )
    used = sorted({op for model in models for op in model.graph.ops})
    for op in config.ops:
        if op not in used:
            yield f"The op '{op}' is declared, but no model uses it. {suggest(op, used)}"
    board = config.board
    if board and board.usual_kernels and config.target.kernel_set.is_reference:
        yield Unverified(
            "tflm-build",
            f"The arena is for reference kernels, but TFLM for {board.name} is usually built with "
            f"{board.usual_kernels}, which may need more.",
            "Remove 'kernels:', or name your TFLM with 'tflm: {path: DIR}'.",
        )


def _version_notes(models: Sequence[LoadedModel], config: Config) -> Iterator[Finding]:
    if not config.tflm or all(model.measurement for model in models):
        return
    try:
        lacking = models[0].prepared.runtime.release.missing_from(TflmTree.open(config.tflm).resolver_text())
    except BudgetError:
        # A map can be checked where the tree is not at hand.
        fault = f"There is no TFLM tree at {config.tflm}, so its version was not checked."
        yield Unverified("tflm-missing", fault, "Correct 'tflm: {path: DIR}'.")
        return
    if lacking:
        yield Unverified(
            "tflm-version",
            "The computed arena describes another version of TFLM. Yours is older: it lacks "
            f"{listed(lacking, _SHOWN)}, and may need more memory or less.",
            _MEASURE,
        )
