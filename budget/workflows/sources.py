"""The text of each generated file, for the models of the settings."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from budget.codegen import stamps
from budget.codegen.arena import Array, arena_header
from budget.codegen.baked import baked_resolver, baked_source, baked_startup
from budget.codegen.inputs import input_notices, overwritten_inputs
from budget.codegen.model import empty_source, model_header, model_source, overlap_check
from budget.codegen.resolver import resolver_header
from budget.codegen.routines import routines_options, routines_source
from budget.codegen.startup import Plan, startup_header
from budget.config import Config
from budget.config.known_kernels import are_kernels_known, are_kernels_shown
from budget.config.settings import Model, reserved_ops
from budget.errors import BudgetError
from budget.firmware.age import arena_concerns, kernel_concerns
from budget.firmware.load import load_firmware
from budget.firmware.models import load_model
from budget.firmware.rows import model_row
from budget.firmware.state import Firmware, LoadedModel, SizedArena
from budget.firmware.to_report import figures
from budget.limits.judge import capacity, ceiling
from budget.model.graph import Graph
from budget.records.link import PARTS
from budget.records.models import ModelRow
from budget.shrink.plan_safety import relied_on
from budget.tflm.backends.cmsis_nn import shapes
from budget.tflm.prepare import prepare
from budget.tflm.resolver import choose_registrations
from budget.tflm.runtime import Runtime
from budget.tflm.tree import TflmTree
from budget.workflows.outputs import ROUTINES, STARTUP, Output, outputs

SIZED_KINDS = ("arena", STARTUP)


class Sources:
    """A maker of generated files, which reads each model once.

    It sizes the arenas only for a file that needs them, so the others can be had for kernels whose memory
    is not known.
    """

    def __init__(self, config: Config) -> None:
        self.config = config
        self.tree = TflmTree.open(config.tflm) if config.tflm else None
        self.outputs = list(outputs(config, self.tree))
        self.firmware = Firmware(config.without_limits())  # with its arenas, once they are sized
        self.notes: list[str] = []

    def size(self) -> None:
        """Size the arenas, unless that is done. Call it first if it will be needed, to shrink only once."""
        if not self.firmware.arenas:
            self.firmware = load_firmware(self.config)

    @cached_property
    def graphs(self) -> dict[str, Graph]:
        """Each model as the firmware holds it, by its name."""
        loaded = {model.name: model.graph for model in self.firmware.models}
        return loaded or {model.name: load_model(model, self.config) for model in self.config.models}

    def rows(self) -> tuple[ModelRow, ...]:
        """Return the models as a report shows them, with their arenas if those were sized."""
        unsized = (model_row(model, self.graphs[model.name]) for model in self.config.models)
        return figures(self.firmware).models or tuple(unsized)

    def render(self, output: Output) -> dict[str, str]:
        """Return the text of each of an output's files, by its name."""
        if output.kind in SIZED_KINDS or output.is_baked:
            self.size()
        return dict(zip(output.files, self._texts(output), strict=True))

    def _texts(self, output: Output) -> list[str]:
        name, config, tree = output.name, self.config, self.tree
        own, reserved = [self.graphs[model.name] for model in output.models], reserved_ops(output.models)
        if output.kind == "resolver":
            own = [self.graphs[model.name] for model in output.models if not model.bake]
            return [_resolver(name, own, reserved, config, tree) if own else baked_resolver(name)]
        if output.kind == "arena":
            return [_arena(arena, config, tree) for arena in self.firmware.arenas if arena.name == name]
        if output.kind == STARTUP:
            return [self._startup(model) for model in self.firmware.models if model.name == name]
        if output.kind == ROUTINES:
            runtime = Runtime(config.target, config.ops)
            unreached = shapes.unreached([prepare(graph, runtime) for graph in own], reserved)
            return [routines_source(unreached), routines_options(unreached)]
        if output.is_baked:
            return next(_baked_model(model, tree) for model in self.firmware.models if model.name == name)
        return _model(output.models[0], own[0], config)

    def _startup(self, model: LoadedModel) -> str:
        if not model.has_start_up:
            raise BudgetError(
                f"there is no start-up code for {model.name}, which shares an allocator",
                fix="Leave out --startup or TflmStartup, and create its interpreter yourself.",
            )
        config, settings, plan = self.config, model.settings, None
        if model.baked:
            main = model.graph.subgraphs[0]
            return baked_startup(
                model.name,
                owner=(settings.arena_group or model).name,
                inputs=len(main.inputs),
                outputs=len(main.outputs),
                size=model.baked.end,
                tensor_size=model.baked.result.tensor_size,
                include_prefix=_prefix(self.tree),
            )
        if _has_certain_plan(model, config):
            plan = Plan(model.graph, model.arena, config.target, are_kernels_shown(config))
        elif model.has_exact_plan:
            self.notes.append(
                f"{model.name}: the start-up code keeps TFLM's planner, because nothing says which kernels "
                "you build. Set 'kernels:' to have a smaller table in its place."
            )
        return startup_header(
            model.name,
            (settings.resolver_group or model).name,
            plan,
            owner=(settings.arena_group or model).name,
            is_split=bool(settings.parts),
            include_prefix=_prefix(self.tree),
        )


def _has_certain_plan(model: LoadedModel, config: Config) -> bool:
    """Whether the computed plan is the device's: it is exact, and its kernels are no guess."""
    return model.has_exact_plan and are_kernels_known(config)


def _resolver(
    name: str, graphs: Sequence[Graph], reserved: Sequence[str], config: Config, tree: TflmTree | None
) -> str:
    runtime = Runtime(config.target, config.ops)
    models = [prepare(graph, runtime) for graph in graphs]
    entries = choose_registrations(models, config.allows_typed_kernels, reserved)
    if tree:
        entries = tree.adapt(entries, static_memory=config.target.static_memory)
    return resolver_header(
        name, entries, include_prefix=_prefix(tree), concerns=kernel_concerns(graphs, config)
    )


def _arena(arena: SizedArena, config: Config, tree: TflmTree | None) -> str:
    def limit(name: str) -> int | None:
        found = config.limit(name, "sram")
        return ceiling(found, capacity("sram", config.board)) if found else None

    members, group = arena.members if arena.group else (), arena.settings.arena_group
    return arena_header(
        arena.name,
        arena.needs,
        config.target,
        size=arena.size,
        limit=limit("arena"),
        section=arena.settings.arena_section,
        include_prefix=_prefix(tree),
        members={member.name: member.arena.resource_variables for member in members},
        concerns=arena_concerns(arena, config),
        parts=[
            Array(part.needs.minimum, part.size, limit(name), part.settings.arena_section, name)
            for name, part in zip(PARTS, arena.parts, strict=False)
        ],
        one_at_a_time=bool(group and group.one_at_a_time),
        of_models=list(_of_models(arena, config)),
    )


def _of_models(arena: SizedArena, config: Config) -> Iterator[str]:
    """Yield what an arena's header says of each model's inputs, and the stamp of its plan."""
    for model in arena.members:
        # The other models of a group run in the same bytes.
        is_certain = _has_certain_plan(model, config) and not arena.group
        overwritten = overwritten_inputs(model.graph, model.arena.buffers, is_certain=is_certain)
        yield input_notices(model.name, overwritten)
        yield stamps.in_arena_header(model.name, stamps.plan_stamp(model.graph, model.arena, config.target))


def _model(model: Model, graph: Graph, config: Config) -> list[str]:
    checks = overlap_check(model.name, relied_on(graph, Runtime(config.target, config.ops)))
    checks += stamps.in_model_header(model.name, stamps.model_stamp(graph))
    header = model_header(model.name, graph.data, checks=checks, row=model_row(model, graph))
    if not model.linked:
        return [header, empty_source(model.name)]
    return [header, model_source(model.name, graph.data, section=model.model_section)]


def _baked_model(model: LoadedModel, tree: TflmTree | None) -> list[str]:
    assert model.baked
    settings, (result, state_at) = model.settings, model.baked
    source = baked_source(
        model.name,
        result.data,
        result.program,
        owner=(settings.arena_group or model).name,
        state_at=state_at,
        size=model.baked.end,
        own=result.own,
        section=settings.model_section,
        include_prefix=_prefix(tree),
    )
    return [model_header(model.name, result.data, row=model_row(settings, model.graph)), source]


def _prefix(tree: TflmTree | None) -> str:
    return tree.include_prefix if tree else ""
