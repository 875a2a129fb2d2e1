"""Read the models of the settings, and size their arenas."""

from collections.abc import Callable, Mapping, Sequence

from msgspec.structs import replace

from budget.arena.compute import arenas_for, arenas_of_size, in_turn
from budget.arena.result import Arena
from budget.config import Config
from budget.config.settings import ArenaPart, Model
from budget.firmware.rows import array_sizes
from budget.firmware.state import Firmware, LoadedModel, SizedArena
from budget.model.graph import Graph
from budget.model.reader import read_model
from budget.records.link import PARTS
from budget.runs.arena import arena_of
from budget.runs.context import computed_arena
from budget.runs.record import Run, counting_run, in_firmware, on_library
from budget.runs.stored import is_stored
from budget.shrink.plan_safety import overlapping_of
from budget.tflm.needs import UnknownNeeds
from budget.tflm.prepare import Prepared, prepare
from budget.tflm.runtime import Runtime


def load_model(model: Model, config: Config, read: Callable[..., Graph] = read_model) -> Graph:
    """Return the model that the firmware holds: the file's, shrunk if its settings say so."""
    graph = read(model.path, model.model_symbol, takes_outside=model.shrink)
    if not model.shrink:
        return graph
    from budget.shrink.steps import shrink, shrink_as_set

    shrunk = shrink_as_set(graph, model, config).graph
    if config.measure.results and not (model.overlap or is_stored(model, shrunk, config)):
        # A measurement that the first release stored holds for the model as that release shrank it.
        earlier = shrink(graph, Runtime(config.target, config.ops), rewrites=False).graph
        return earlier if is_stored(model, earlier, config) else shrunk
    return shrunk


def with_baked_arenas(firmware: Firmware, graphs: Mapping[str, Graph]) -> Firmware:
    """Return the firmware with just the arenas that hold a baked model, which its run needs to know."""
    config = firmware.config
    owners = (
        (owner, models) for owner, models in config.owners("arena").items() if any(m.bake for m in models)
    )
    return firmware._replace(arenas=tuple(_baked_arena(*each, graphs, config) for each in owners))


def with_arenas(firmware: Firmware, graphs: Mapping[str, Graph]) -> Firmware:
    """Return the firmware with an arena for each model or group, sized by the rules and then by its runs."""
    arenas = []
    baked = {arena.owner: arena for arena in firmware.arenas or with_baked_arenas(firmware, graphs).arenas}
    for owner, models in firmware.config.owners("arena").items():
        if any(model.bake for model in models):
            arenas.append(baked[owner])
        elif run := on_library(firmware.runs, owner):
            arenas.append(measured_arena(models[0], graphs[owner], run, firmware.config))
        else:
            arenas.append(_computed_arena(owner, models, graphs, firmware))
    known = {model.name: model.arena for arena in arenas for model in arena.members}
    runs = tuple(_with_computed(run, known.get(run.model), firmware.runs) for run in firmware.runs)
    return firmware._replace(arenas=tuple(_as_run(arena, runs) for arena in arenas), runs=runs)


def resized(firmware: Firmware, config: Config) -> Firmware:
    """Return the firmware under settings that differ from its own only in the margins and sizes of arenas."""
    settings = {model.name: model for model in config.models}

    def member(model: LoadedModel) -> LoadedModel:
        return model._replace(settings=(own := settings[model.name]), sizes=array_sizes(own, model.arena))

    arenas = (_sized(arena.owner, tuple(map(member, arena.members))) for arena in firmware.arenas)
    return firmware._replace(config=config, arenas=tuple(arenas))


def measured_arena(model: Model, graph: Graph, run: Run, config: Config) -> SizedArena:
    """Return the arena of a model whose minimum was measured on a library."""
    prepared = prepare(graph, Runtime(config.target, config.ops))
    needs = arena_of(run, computed_arena(graph, config))
    return _sized(model.name, (_loaded(model, graph, prepared, needs, config),))


def prepare_as_set(graph: Graph, model: Model, runtime: Runtime) -> Prepared:
    """Prepare a model, with what its settings say of its arena."""
    ready = prepare(graph, runtime)
    return ready._replace(separate_variables=model.separate_variables, is_split=bool(model.parts))


def arenas_as_set(
    models: Sequence[Prepared], first: Model, fixed: Sequence[int | None] = (None,)
) -> tuple[Arena, ...]:
    """Return the arena of each model of one group. The `fixed` sizes stand in where it cannot be computed."""
    if models[1:] and first.arena_group and first.arena_group.one_at_a_time:
        return in_turn([arenas_as_set([model], first, fixed)[0] for model in models])
    try:
        return arenas_for(models)
    except UnknownNeeds:
        if None in fixed:
            raise
        return arenas_of_size(models, *(size or 0 for size in fixed))


def _computed_arena(
    owner: str, models: Sequence[Model], graphs: Mapping[str, Graph], firmware: Firmware
) -> SizedArena:
    config, first = firmware.config, models[0]
    runtime = Runtime(config.target, config.ops)
    prepared = [prepare_as_set(graphs[model.name], model, runtime) for model in models]
    fixed = first.fixed_sizes
    if (
        fixed == [None]
        and (run := counting_run(firmware.runs, first.name, known_minimum=0))
        and run.measurement
    ):
        fixed = [run.measurement.minimum]
    each = zip(models, prepared, arenas_as_set(prepared, first, fixed), strict=True)
    return _sized(owner, tuple(_loaded(m, graphs[m.name], ready, needs, config) for m, ready, needs in each))


def _baked_arena(
    owner: str, models: Sequence[Model], graphs: Mapping[str, Graph], config: Config
) -> SizedArena:
    """Return the arena of baked models. Others are among them only if they all replace each other."""
    from budget.firmware.baking import BakedModel, bake_as_set, together

    runtime, group = Runtime(config.target, config.ops), models[0].arena_group
    prepared = {model.name: prepare_as_set(graphs[model.name], model, runtime) for model in models}
    baked = {m.name: bake_as_set(m, prepared[m.name], config) for m in models if m.bake}
    shares: dict[str, tuple[BakedModel, Arena]] = {}
    for names in [[name] for name in baked] if group and group.one_at_a_time else [list(baked)]:
        shares |= dict(
            zip(names, together([baked[n] for n in names], [prepared[n] for n in names]), strict=True)
        )
    own = [
        shares[m.name][1] if m.bake else arenas_as_set([prepared[m.name]], m, m.fixed_sizes)[0]
        for m in models
    ]
    members = []
    for model, arena in zip(models, in_turn(own), strict=True):
        graph, needs = graphs[model.name], replace(arena, is_baked=len(baked) == len(models))
        loaded = _loaded(model, graph, prepared[model.name], needs, config)
        if model.bake:
            overlapping = None if baked[model.name].was_run_apart else loaded.overlapping
            loaded = loaded._replace(baked=shares[model.name][0], overlapping=overlapping)
        members.append(loaded)
    return _sized(owner, tuple(members))


def _loaded(model: Model, graph: Graph, prepared: Prepared, needs: Arena, config: Config) -> LoadedModel:
    overlapping = overlapping_of(prepared, config.tflm)
    return LoadedModel(model, graph, prepared, needs, array_sizes(model, needs), overlapping)


def _sized(owner: str, members: tuple[LoadedModel, ...]) -> SizedArena:
    first = members[0]
    parts = (
        SizedArena(owner, tuple(_as_part(model, part, minimum) for model in members), size, part=part.name)
        for part, minimum, size in zip(first.settings.parts, first.arena.parts, first.sizes, strict=False)
    )
    return SizedArena(owner, members, sum(first.sizes), parts=tuple(parts))


def _as_part(model: LoadedModel, part: ArenaPart, minimum: int) -> LoadedModel:
    """Return the model as one part of its arena sees it.

    The persistent part has the tail, and the other the head.
    """
    own, arena = model.settings, replace(model.arena, minimum=minimum, parts=())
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


def _with_computed(run: Run, known: Arena | None, runs: Sequence[Run]) -> Run:
    """Return the run, with the computed minimum beside its own if it is the one that counts for its model."""
    if known is None or known.unknown or known.is_measured or known.parts:
        return run
    if run is not counting_run(runs, run.model, known.minimum) or run.measurement is None:
        return run
    return replace(run, measurement=replace(run.measurement, computed=known.minimum))


def _as_run(arena: SizedArena, runs: Sequence[Run]) -> SizedArena:
    """Return the arena with the minimum that the firmware's run found, and its true size if on the heap."""
    if arena.parts:
        return arena
    startups = (run.startup for model in arena.members for run in in_firmware(runs, model.name))
    on_heap = max((each.size or 0 for each in startups if each and each.place == "heap"), default=0)
    members = []
    for model in arena.members:
        if not model.baked and (run := counting_run(runs, model.name, model.arena.minimum)):
            settings = replace(model.settings, size=on_heap or model.settings.size)
            model = model._replace(settings=settings, arena=arena_of(run, model.arena))
        members.append(model)
    return arena._replace(members=tuple(members), size=on_heap or arena.size)
