"""Bake the models whose settings ask for that, and give them their arenas."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget.arena.lifetimes import lifetimes
from budget.arena.result import Allocation, Arena
from budget.bake.result import Baked
from budget.config import Config
from budget.config.settings import Model
from budget.emulate.inputs import model_inputs
from budget.errors import BudgetError
from budget.runs.context import computed_arena
from budget.runs.library import library_recipe
from budget.target import round_up
from budget.tflm.prepare import Prepared
from budget.units import format_bytes


class BakedModel(NamedTuple):
    """A baked model with its share of an arena."""

    result: Baked
    state_at: int  # the offset of its state in the arena

    @property
    def end(self) -> int:
        """The bytes of the arena that it needs."""
        return self.state_at + self.result.state


def bake_as_set(model: Model, prepared: Prepared, config: Config) -> Baked:
    """Bake a model on the library of the settings. Raises BudgetError, with the reason, if it cannot be."""
    recipe = library_recipe(config, "baking")
    from budget.bake.oven import Order, bake  # with the emulator
    from budget.bake.recording import Refusal

    order = Order(
        model=prepared,
        inputs=model_inputs(prepared.graph, model.inputs) if model.inputs else (),
        typed_kernels=config.allows_typed_kernels,
        slides=model.overlap,
        keeps_inputs=not model.shrink,
        max_instructions=config.measure.max_instructions,
    )
    try:
        result = bake(order, recipe)
    except Refusal as refusal:
        fault = f"{model.name} cannot be baked, because {refusal}"
        raise BudgetError(fault, file=prepared.graph.source, fix="Or else turn 'bake' off for it.") from None
    return replace(result, notes=(_prices(result, computed_arena(prepared.graph, config)), *result.notes))


def _prices(result: Baked, interpreted: Arena | None) -> str:
    """Return a sentence on what the model takes baked, and on the interpreter."""
    arena = f" and an arena of {format_bytes(interpreted.minimum)}" if interpreted else ""
    return (
        f"baked, it takes {format_bytes(result.flash)} of Flash with its kernels, and an arena of "
        f"{format_bytes(round_up(result.head) + round_up(result.state))}. On the interpreter it would take "
        f"{format_bytes(result.interpreted.flash)}{arena}."
    )


def together(results: Sequence[Baked], models: Sequence[Prepared]) -> list[tuple[BakedModel, Arena]]:
    """Lay out baked models that are loaded at once. They share the head, and each has its own state."""
    head = end = round_up(max(result.head for result in results))
    shares, allocations = [], []
    for result in results:
        shares.append(BakedModel(result, end))
        end += round_up(result.state)
        allocations.append(Allocation("state", "kernels", result.state, end - head))
    arenas = (
        Arena(
            head=head,
            tail=end - head,
            minimum=end,
            phase="steady",
            reason="the head and the state of the baked model",
            resource_variables=0,
            buffers=result.buffers,
            steps=tuple(lifetimes(model.graph).steps),
            allocations=tuple(allocations),
            is_baked=True,
        )
        for result, model in zip(results, models, strict=True)
    )
    return list(zip(shares, arenas, strict=True))
