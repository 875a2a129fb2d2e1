"""Read the models of the settings, and size their arenas."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from budget.arena.compute import arena_for, arenas_for, arenas_of_size, in_turn
from budget.arena.result import Arena
from budget.config import Config
from budget.config.settings import ArenaPart, Model
from budget.errors import BudgetError, listed, suggest
from budget.evidence.tree import find_root
from budget.firmware import Firmware, LoadedModel, SizedArena, gate_run, measurement
from budget.firmware.overlap import with_overlaps
from budget.firmware.rows import fixed_sizes, model_row
from budget.model.graph import Graph
from budget.model.reader import read_model
from budget.records.limits import Finding, Unverified
from budget.records.link import PARTS
from budget.records.measurement import Measurement
from budget.records.models import PartRow
from budget.records.report import Fact, Report
from budget.target import EARLY, Quirk
from budget.tflm.kernel import Halt, Remark
from budget.tflm.needs import UnknownNeeds
from budget.tflm.prepare import Prepared, prepare
from budget.tflm.runtime import Runtime

_SHOWN = 3
_MEASURE = "'budget measure' finds the minimum on your own library."


def load_model(model: Model, config: Config, read: Callable[..., Graph] = read_model) -> Graph:
    """The model that the firmware holds: the file's, shrunk if its settings say so."""
    graph = read(model.path, model.model_symbol, takes_outside=model.shrink)
    if not model.shrink:
        return graph
    from budget.shrink.steps import shrink, shrink_as_set

    shrunk = shrink_as_set(graph, model, config).graph
    if config.measure.results and not (model.overlap or measurement.is_stored(model, shrunk, config)):
        # A measurement that release 0.1.0 stored holds for the model as that release shrank it.
        earlier = shrink(graph, Runtime(config.target, config.ops), rewrites=False).graph
        return earlier if measurement.is_stored(model, earlier, config) else shrunk
    return shrunk


def with_models(firmware: Firmware, graphs: Mapping[str, Graph] | None = None) -> Firmware:
    config, ran = firmware.config, firmware.ran
    config.require_models()
    graphs = graphs or {model.name: load_model(model, config) for model in config.models}
    arenas = (_sized(name, members, graphs, config, ran) for name, members in config.owners("arena").items())
    return with_arenas(firmware, (gate_run.as_run(arena, ran, config) if ran else arena for arena in arenas))


def with_run(firmware: Firmware, elf: Path | None, keeps: bool) -> Firmware:
    """The firmware with a run of its own TFLM, and with its models as that found them."""
    config = firmware.config
    models = [(model, load_model(model, config)) for model in config.models]
    ran = gate_run.gate_run(firmware, models, elf, keeps)
    firmware = firmware._replace(ran=ran, config=gate_run.with_own_ops(config, models, ran))
    try:
        return with_models(firmware, {model.name: graph for model, graph in models}) if models else firmware
    except UnknownNeeds:
        if not ran.causes:
            raise
        return firmware  # the run has failed, and says why there is no minimum


def _sized(
    name: str, members: Sequence[Model], graphs: Mapping[str, Graph], config: Config, ran: Report | None
) -> SizedArena:
    if members[0].measured:
        found = measurement.obtain(members[0], graphs[name], config)
        measurement.require_sound(found, graphs[name])
        return measured_arena(members[0], graphs[name], found, config)
    runtime, group = Runtime(config.target, config.ops), name if len(members) > 1 else None
    prepared = [prepare_as_set(graphs[model.name], model, runtime) for model in members]
    fixed = fixed_sizes(members[0])
    if fixed == [None]:
        fixed = [gate_run.measured_minimum(ran, members[0].name)]
    models = tuple(
        LoadedModel(m, graphs[m.name], ready, needs, model_row(m, graphs[m.name], needs, group))
        for m, ready, needs in zip(members, prepared, arenas_as_set(prepared, members[0], fixed), strict=True)
    )
    return _with_size(name, models)


def prepare_as_set(graph: Graph, model: Model, runtime: Runtime) -> Prepared:
    ready = prepare(graph, runtime)
    return ready._replace(separate_variables=model.separate_variables, is_split=bool(model.parts))


def arenas_as_set(
    models: Sequence[Prepared], first: Model, fixed: Sequence[int | None] = (None,)
) -> tuple[Arena, ...]:
    """The arena of each model of one group. The `fixed` sizes stand in where it cannot be computed."""
    if models[1:] and first.arena_group and first.arena_group.one_at_a_time:
        return in_turn([arenas_as_set([model], first, fixed)[0] for model in models])
    try:
        return arenas_for(models)
    except UnknownNeeds:
        if None in fixed:
            raise
        return arenas_of_size(models, *(size or 0 for size in fixed))


def _with_size(name: str, models: tuple[LoadedModel, ...]) -> SizedArena:
    row = models[0].row.arena
    assert row
    parts = (
        SizedArena(f"{name}.{part.name}", tuple(_as_part(m, part, figures) for m in models), figures.size)
        for part in models[0].settings.parts
        if (figures := getattr(row, part.name))
    )
    return SizedArena(name, models, row.size, parts=tuple(parts))


def _as_part(model: LoadedModel, part: ArenaPart, figures: PartRow) -> LoadedModel:
    """The model as one part of its arena sees it: the persistent one has the tail, the other the head."""
    own, arena = model.settings, replace(model.arena, minimum=figures.minimum, parts=())
    settings = replace(
        own,
        size=part.size,
        arena_symbol=part.symbol,
        arena_section=part.section or own.arena_section,
        arena_region=part.region or own.arena_region,
    )
    if part.name == PARTS[0]:
        return model._replace(settings=settings, arena=replace(arena, head=0, buffers=(), steps=()))
    return model._replace(settings=settings, arena=replace(arena, tail=0, allocations=()))


def with_arenas(firmware: Firmware, arenas: Iterable[SizedArena]) -> Firmware:
    firmware = firmware._replace(arenas=tuple(with_overlaps(arena, firmware.config) for arena in arenas))
    firmware = firmware._replace(harmless=tuple(_harmless(firmware.models, firmware.config)))
    return firmware.noting(_notes(firmware.models, firmware.config))


def measured_arena(model: Model, graph: Graph, found: Measurement, config: Config) -> SizedArena:
    ready, needs = prepare(graph, Runtime(config.target, config.ops)), measurement.arena(found, graph, config)
    loaded = LoadedModel(model, graph, ready, needs, model_row(model, graph, needs), found)
    return _with_size(model.name, (loaded,))


def _notes(models: Sequence[LoadedModel], config: Config) -> Iterator[Finding]:
    # A link shows that the error strings are gone, but not that the debug checks are.
    is_release = not config.logging and config.is_stated("logging")
    for model in models:
        for each in model.prepared.nodes:
            for fault in each.accepted:
                text = f"{model.name}: you accepted that {each.node.place} is refused: {fault}."
                yield Unverified("refusal-accepted", text, "Compare its outputs and its arena on the device.")
        for warning in model.arena.warnings:
            is_harmless = isinstance(warning, Remark) or (isinstance(warning, Halt) and is_release)
            text, fix = f"{model.name}: {warning}.", "Change the model, or try it with 'budget measure'."
            yield text if is_harmless else Unverified("kernel-fault", text, fix)
        yield from _unchecked_rules(model)
        if model.arena.unknown and not model.measurement:
            fault = (
                f"{model.name}: nothing shows that the fixed arena is enough, because the memory of "
                f"{listed(model.arena.unknown, _SHOWN)} is not known for this build."
            )
            yield Unverified("arena-not-computed", fault, "Verify it with 'budget check --run'.")
        if model.arena.parts and config.target.is_older and not model.arena.is_measured:
            fault = f"{model.name}: the rules for a split arena were never run against a TFLM of this age."
            yield Unverified("rule-unchecked", fault, "Verify it with 'budget check --run'.")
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
    used = sorted({op for model in models for op in (*model.graph.ops, *model.settings.reserve_ops)})
    for op in config.ops:
        if op not in used:
            yield f"The op '{op}' is declared, but no model uses it. {suggest(op, used)}"
    board, is_shown = config.board, any(fact.name == "kernels" for fact in config.read)
    if board and board.usual_kernels and config.target.kernel_set.is_reference and not is_shown:
        yield Unverified(
            "tflm-build",
            f"The arena is for reference kernels, but TFLM for {board.name} is usually built with "
            f"{board.usual_kernels}, which may need more.",
            "Remove 'kernels:', or name your TFLM with 'tflm: {path: DIR}'.",
        )


def _unchecked_rules(model: LoadedModel) -> Iterator[Unverified]:
    """Yield one item for each doubt about the arena's rules, with all the ops that it concerns."""
    ops_by_doubt: dict[str, list[str]] = {}
    for op, doubt in model.arena.unchecked:
        ops_by_doubt.setdefault(doubt, []).append(op)
    can_be_measured = model.prepared.runtime.backend.can_be_measured
    fix = _MEASURE if can_be_measured else "Verify it with 'budget check --run'."
    for doubt, ops in ops_by_doubt.items():
        yield Unverified("rule-unchecked", f"{model.name}: {', '.join(ops)}: {doubt}.", fix)


def _version_notes(models: Sequence[LoadedModel], config: Config) -> Iterator[Finding]:
    if all(model.measurement for model in models):
        return
    if config.tflm and not find_root(config.tflm):
        # A map can be checked where the tree is not at hand.
        fault = f"There is no TFLM tree at {config.tflm}, so its version was not checked."
        yield Unverified("tflm-missing", fault, "Correct 'tflm: {path: DIR}'.")
    elif config.tflm and not config.target.release:
        yield Unverified(
            "tflm-version", f"The tree at {config.tflm} lacks the headers that show its age.", _MEASURE
        )
    if config.target.release == EARLY:
        yield Unverified(
            "tflm-version", "Your TFLM is from before September 2021, and may need more.", _MEASURE
        )
    elif Quirk.FORK in config.target.quirks:
        yield Unverified(
            "tflm-version", "Your TFLM is a vendor's fork, whose kernels may need more.", _MEASURE
        )
    elif Quirk.NEWER in config.target.quirks:
        fault = "Your TFLM is newer than the rules, which are those of October 2026, so it may need more."
        yield Unverified("tflm-version", fault, f"Upgrade tflm-budget. Until then, {_MEASURE}")


def _harmless(models: Sequence[LoadedModel], config: Config) -> Iterator[Fact]:
    """The chip and the version that the build shows against the settings, if they change no minimum."""
    facts = [fact for fact in config.contradictions if fact.name in ("chip", "esp_nn")]
    shown: dict[str, Any] = {fact.name: fact.value for fact in facts}
    if not facts:
        return
    runtimes = Runtime(config.target, config.ops), Runtime(replace(config.target, **shown), config.ops)
    with suppress(BudgetError):
        ours, theirs = ([arena_for(prepare(m.graph, each)).minimum for m in models] for each in runtimes)
        yield from facts if ours == theirs else ()
