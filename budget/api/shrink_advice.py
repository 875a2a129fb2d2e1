"""The advice to shrink a model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from budget.config import Config
from budget.footprint.advice import Advice
from budget.units import KIB

if TYPE_CHECKING:
    from budget.api.models import SizedModel


def advise_shrinking(models: Sequence[SizedModel], config: Config) -> Iterator[Advice]:
    """Nearly every file has a few hundred bytes to spare, which are not worth a word."""
    for model in models:
        if model.settings.shrink:
            continue
        # Only here, because a check with no model should not load the op table.
        from budget.shrink.estimate import estimate_savings

        # A measurement that disagrees with the calculation has no buffers to place, and a shared head may be
        # as large as it is for another model's sake.
        arena = model.arena if model.arena.buffers and not model.group else None
        savings = estimate_savings(model.graph, arena, config.target, config.ops)
        if savings.flash + savings.sram >= KIB:
            holes = ", and its arena has holes" if savings.sram else ""
            yield Advice(
                "shrink",
                f"The model {model.name} holds bytes that TFLM never reads{holes}.",
                "Set 'shrink: true' under it, or run 'budget shrink'. Its outputs stay the same.",
                flash=savings.flash,
                sram=savings.sram,
                source="forecast",
            )
