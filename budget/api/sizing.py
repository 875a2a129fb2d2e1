"""The `arena` workflow: what can be known from the models alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from budget.api.models import SizedModel, model_notes, require_models, size_models, undersized
from budget.api.setup import describe
from budget.config import Config
from budget.config.settings import ARENA_SRAM, MODEL_FLASH
from budget.report import Report
from budget.report.wording import broken_limits
from budget.units import format_bytes

if TYPE_CHECKING:
    from budget.footprint.limits import Verdict


def arena(config: Config) -> Report:
    """Each model's ops and arena, held against the limits on the arena's SRAM and the model's Flash."""
    require_models(config)
    return sizing_report(size_models(config), config)


def sizing_report(models: Sequence[SizedModel], config: Config) -> Report:
    verdicts = _verdicts(models, config)
    return Report(
        setup=describe(config),
        models=tuple(model.row() for model in models),
        limits=verdicts or None,
        notes=(*model_notes(models, config), *_too_large_for_board(models, config), *_not_held(config)),
        failures=(*undersized(models), *broken_limits(verdicts)),
    )


def _verdicts(models: Sequence[SizedModel], config: Config) -> tuple[Verdict, ...]:
    sizes = {
        ARENA_SRAM: {model.arena_name: model.size for model in models},
        MODEL_FLASH: {model.name: len(model.graph.data) for model in models},
    }
    if not any((limit.name, limit.memory) in sizes for limit in config.limits):
        return ()
    # The package brings the map readers with it, which most runs of `budget arena` have no use for.
    from budget.footprint.limits import Share, Usage, capacity, judge

    verdicts = []
    for limit in config.limits:
        if limit.memory and (each := sizes.get((limit.name, limit.memory))):
            shares = tuple(Share(name, size) for name, size in each.items())
            usage = Usage(sum(each.values()), shares)
            verdicts.append(judge(limit, limit.memory, usage, capacity(limit.memory, config.board)))
    return tuple(verdicts)


def _not_held(config: Config) -> Iterator[str]:
    """The limits in budget.yaml are there for other commands too, but a flag was meant for this one."""
    for limit in (*config.limits, *config.run_limits):
        if limit.file is None and (limit.name, limit.memory) not in (ARENA_SRAM, MODEL_FLASH):
            name = f"{limit.name}.{limit.memory}" if limit.memory else limit.name
            yield f"The limit on {name} is NOT CHECKED by this command. 'budget check' holds a link to it."


def _too_large_for_board(models: Sequence[SizedModel], config: Config) -> Iterator[str]:
    board = config.board
    if not board:
        return
    flash, sram = board.capacity("flash"), board.capacity("sram")
    for model in models:
        if 0 < flash < len(model.graph.data):
            yield f"{model.name}: the model exceeds the Flash of {board.name}, {format_bytes(flash)}."
        if 0 < sram < model.size:
            yield f"{model.name}: the arena exceeds the SRAM of {board.name}, {format_bytes(sram)}."
