"""What every workflow does with the configured models: read them, size their arenas, and report on them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from budget.arena import compute_arena, compute_shared_arena, with_margin
from budget.arena.result import Arena
from budget.config import Config, Model
from budget.errors import BudgetError, suggest
from budget.model import read_model
from budget.model.graph import Graph
from budget.report.data import ArenaRow, ModelRow
from budget.report.layout import layout_of
from budget.units import Percent, format_bytes

if TYPE_CHECKING:
    from budget.emulate.result import Measurement
    from budget.footprint import ModelSymbols


@dataclass(frozen=True, slots=True)
class SizedModel:
    settings: Model
    graph: Graph
    arena: Arena
    measurement: Measurement | None = None
    group: str | None = None  # whose arena it shares; the arena's figures are then the whole group's

    @property
    def arena_name(self) -> str:
        return self.group or self.name

    @property
    def name(self) -> str:
        return self.settings.name

    @property
    def size(self) -> int:
        """The arena that the generated header declares."""
        if self.settings.size is not None:
            return self.settings.size
        margin, minimum = self.settings.margin, self.arena.minimum
        return with_margin(
            minimum, margin.of(minimum, round_up=True) if isinstance(margin, Percent) else margin
        )

    @property
    def symbols(self) -> ModelSymbols:
        """How to find its array and its arena in a link."""
        from budget.footprint import ModelSymbols

        given = self.settings
        return ModelSymbols(
            self.name, given.model_symbol, given.arena_symbol, len(self.graph.data), self.group
        )

    def row(self, linked: int | None = None) -> ModelRow:
        arena = self.arena
        figures = ArenaRow(
            head=arena.head,
            tail=arena.tail,
            used=arena.used,
            minimum=arena.minimum,
            size=self.size,
            source="measured" if arena.is_measured else "declared" if arena.declared else "computed",
            fixed=self.settings.size is not None,
            phase=arena.phase,
            reason=arena.reason,
            resource_variables=arena.resource_variables,
            declared=arena.declared,
            unchecked=arena.unchecked,
            linked=linked,
            group=self.group,
        )
        layout = layout_of(arena) if arena.steps else None
        return ModelRow(self.name, len(self.graph.data), self.graph.ops, figures, layout, self.measurement)


def require_models(config: Config) -> None:
    if not config.models:
        raise BudgetError(
            "no model is given",
            file=config.path,
            fix="Name a .tflite file, or list it under 'models:' in budget.yaml.",
        )


def load_model(model: Model, config: Config) -> Graph:
    """The model that the firmware holds: the file's, shrunk if its settings say so."""
    graph = read_model(model.path, model.model_symbol)
    if not model.shrink:
        return graph
    from budget.shrink.steps import shrink

    return shrink(graph, config.target, config.ops).graph


def size_models(config: Config, graphs: Mapping[str, Graph] | None = None) -> list[SizedModel]:
    """Every model with its arena. `graphs` has the models by name, if they are already loaded."""
    graphs = graphs or {model.name: load_model(model, config) for model in config.models}
    sized: dict[str, SizedModel] = {}
    for name, members in config.owners("arena").items():
        if len(members) == 1:
            sized[name] = _size_alone(members[0], graphs[name], config)
            continue
        arenas = compute_shared_arena([graphs[model.name] for model in members], config.target, config.ops)
        for model, arena in zip(members, arenas, strict=True):
            sized[model.name] = SizedModel(model, graphs[model.name], arena, group=name)
    return [sized[model.name] for model in config.models]


def _size_alone(model: Model, graph: Graph, config: Config) -> SizedModel:
    if model.measured:
        from budget.api import measured

        found = measured.obtain(model, graph, config)
        measured.require_sound(found, graph)
        return SizedModel(model, graph, measured.arena(found, graph, config), found)
    return SizedModel(model, graph, compute_arena(graph, config.target, config.ops))


def model_notes(models: Sequence[SizedModel], config: Config) -> Iterator[str]:
    for model in models:
        yield from (f"{model.name}: {warning}." for warning in model.arena.warnings)
        if model.measurement:
            from budget.api.measured import notes

            yield from (f"{model.name}: {note}" for note in notes(model.settings, model.measurement, config))
        if model.settings.shrink:
            yield (
                f"{model.name}: these figures hold for the shrunk model only, which is for TFLM with "
                f"{config.target.kernels} kernels."
            )
    if config.tflm:
        from budget.api.other_tflm import version_notes

        yield from version_notes(models, config)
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
    if board and board.usual_kernels and config.target.is_modelled:
        yield (
            f"The arena is for {config.target.kernels} kernels. TFLM for {board.name} is usually built with "
            f"{board.usual_kernels}, which is not modelled and may need more: with it, set "
            f"'kernels: {board.usual_kernels.lower()}' and declare its memory under 'ops:'."
        )


def undersized(models: Sequence[SizedModel]) -> Iterator[str]:
    """A failure for each fixed size that is too small."""
    for model in {model.arena_name: model for model in models}.values():
        if model.size < model.arena.minimum:
            yield shortfall(model, "the fixed arena size", model.size, "Raise it, or use a margin instead.")


def shortfall(model: SizedModel, what: str, size: int, fix: str) -> str:
    minimum = model.arena.minimum
    return (
        f"{model.arena_name}: {what} is {format_bytes(minimum - size)} below the minimum: "
        f"{size:,} of {format_bytes(minimum)}. {fix}"
    )
