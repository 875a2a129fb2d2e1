"""What every workflow does with the configured models: read them, size their arenas, and report on them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from budget.arena import compute_arena, with_margin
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


@dataclass(frozen=True, slots=True)
class SizedModel:
    settings: Model
    graph: Graph
    arena: Arena
    measurement: Measurement | None = None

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


def size_model(model: Model, config: Config, graph: Graph | None = None) -> SizedModel:
    graph = graph or load_model(model, config)
    if model.measured:
        from budget.api import measured

        found = measured.obtain(model, graph, config)
        measured.require_sound(found, graph)
        return SizedModel(model, graph, measured.arena(found, graph, config), found)
    return SizedModel(model, graph, compute_arena(graph, config.target, config.ops))


def model_notes(models: Sequence[SizedModel], config: Config) -> Iterator[str]:
    for model in models:
        yield from (f"{model.name}: {warning}" for warning in model.arena.warnings)
        if model.measurement:
            from budget.api.measured import notes

            yield from (f"{model.name}: {note}" for note in notes(model.settings, model.measurement, config))
        if model.settings.shrink:
            yield (
                f"{model.name}: these figures hold for the shrunk model only, which is for TFLM with "
                f"{config.target.kernels} kernels."
            )
    used = sorted({op for model in models for op in model.graph.ops})
    for op in config.ops:
        if op not in used:
            yield f"The op '{op}' is declared, but no model uses it. {suggest(op, used)}"
    board = config.board
    if board and board.usual_kernels and config.target.kernels in ("reference", "cmsis-nn"):
        yield (
            f"The arena is for {config.target.kernels} kernels. TFLM for {board.name} is usually built with "
            f"{board.usual_kernels}, which is not modelled and may need more: with it, set "
            f"'kernels: {board.usual_kernels.lower()}' and declare its memory under 'ops:'."
        )


def undersized(models: Sequence[SizedModel]) -> Iterator[str]:
    """A failure for each fixed size that is too small."""
    for model in models:
        if model.size < model.arena.minimum:
            yield shortfall(model, "the fixed arena size", model.size, "Raise it, or use a margin instead.")


def shortfall(model: SizedModel, what: str, size: int, fix: str) -> str:
    minimum = model.arena.minimum
    return (
        f"{model.name}: {what} is {format_bytes(minimum - size)} below the minimum: "
        f"{size:,} of {format_bytes(minimum)}. {fix}"
    )
