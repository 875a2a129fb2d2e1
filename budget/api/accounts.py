"""What `check` and `plan` both make of a footprint: its rows, its overflows, and the other limits."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from budget.config import Config
from budget.config.board import MEMORIES
from budget.config.settings import TOTAL
from budget.footprint.limits import largest
from budget.footprint.link_limits import ArenaNeeds, Ledger
from budget.footprint.result import Footprint
from budget.report import Report
from budget.report.data import ComponentRow
from budget.report.wording import MEMORY_NAMES, over

if TYPE_CHECKING:
    from budget.api.models import SizedModel


def one_per_arena(models: Iterable[SizedModel]) -> list[SizedModel]:
    """For adding arenas up: a model stands for all that share its arena."""
    return list({model.arena_name: model for model in models}.values())


def arena_needs(models: Sequence[SizedModel]) -> ArenaNeeds | None:
    if not models:
        return None
    shares = [model.arena.shares for model in one_per_arena(models)]
    return ArenaNeeds(
        shares={owner: sum(each[owner] for each in shares) for owner in models[0].arena.shares},
        sizes={model.arena_name: model.size for model in models},
    )


def component_rows(ledger: Ledger) -> tuple[ComponentRow, ...]:
    rows = [
        ComponentRow(row.name, row.flash, row.sram, ledger.arena_share(row.name), "map", row.parts)
        for row in ledger.footprint.components
    ]
    if ledger.arena_at_run_time and not ledger.footprint.component("arena"):
        rows.append(
            ComponentRow("arena", 0, 0, ledger.arena_share("arena"), "computed" if ledger.needs else "map")
        )
    return tuple(rows)


def overflows(ledger: Ledger, config: Config) -> Iterator[str]:
    """Firmware that does not fit its memory fails, whatever the limits say."""
    overflowed = set()
    for region in ledger.footprint.regions:
        if region.length is not None and region.used > region.length:
            overflowed.add(region.memory)
            shares = ledger.contents(region.name)
            yield over(f"region {region.name}", region.used, "its size", region.length, shares)
    for memory in MEMORIES:
        total = ledger.total(memory)
        room = config.board.capacity(memory) if config.board else 0
        if config.board and memory not in overflowed and 0 < room < (total.used or 0):
            bound = f"what {config.board.name} has"
            text = over(
                f"{TOTAL} {MEMORY_NAMES[memory]}", total.used or 0, bound, room, largest(total.shares)
            )
            yield f"{text} If there is external memory, add it to the board's banks in budget.yaml."


def with_runs_held(
    report: Report, models: Sequence[SizedModel], footprint: Footprint, config: Config, tflm_absent: bool
) -> Report:
    if not (config.run_limits or config.measure.results or any(model.measurement for model in models)):
        return report
    from budget.api.run_limits import with_runs

    return with_runs(report, models, footprint, config, tflm_absent)


def with_change(report: Report, config: Config) -> Report:
    if not (config.baseline or config.growth):
        return report
    from budget.api.diffing import with_baseline

    return with_baseline(report, config)
