"""The `check` workflow: attribute a link, and hold it against the limits, the board and the models."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from budget.api.setup import describe
from budget.config import Config
from budget.config.board import MEMORIES
from budget.config.settings import TOTAL
from budget.footprint import Bank, ModelSymbols, UserComponent, attribute
from budget.footprint.limits import largest
from budget.footprint.link_limits import ArenaNeeds, Ledger
from budget.footprint.regions import lay_out
from budget.linkmap import read_image
from budget.report import Report
from budget.report.data import ComponentRow, Total
from budget.report.wording import MEMORY_NAMES, broken_limits, over

if TYPE_CHECKING:
    from budget.api.models import SizedModel


def check(
    config: Config, map_path: Path | str, elf: Path | str | None = None, *, tflm_absent: bool = False
) -> Report:
    """Give every byte of the link to a component, and enforce the limits.

    `tflm_absent` says that the firmware was knowingly linked without TFLM. Limits on what is missing are then
    reported as not checked, where they would otherwise be errors.
    """
    image = read_image(Path(map_path), Path(elf) if elf else None)
    models: list[SizedModel] = []
    if config.models:
        # Reading a model imports numpy, which takes longer than reading most maps.
        from budget.api import linked_models
        from budget.api.models import size_model

        models = [size_model(model, config) for model in config.models]
    banks = _banks(config)
    footprint = attribute(
        image,
        components=[UserComponent(c.name, c.objects, c.archives, c.symbols) for c in config.components],
        models=[
            ModelSymbols(m.name, m.settings.model_symbol, m.settings.arena_symbol, len(m.graph.data))
            for m in models
        ],
        banks=banks,
    )
    about_models = linked_models.compare(models, footprint, config, tflm_absent) if models else Report()
    ledger = Ledger(footprint, _needs(models), config.board, tflm_absent, lay_out(image, banks).spans)
    verdicts = tuple(ledger.verdict(limit) for limit in config.limits)
    report = Report(
        setup=replace(describe(config), map=Path(map_path).name, linker=footprint.linker),
        models=about_models.models,
        regions=footprint.regions,
        total=Total(footprint.flash, footprint.sram),
        components=_component_rows(ledger),
        limits=verdicts,
        notes=(*footprint.notes, *about_models.notes),
        failures=(*about_models.failures, *_overflows(ledger, config), *broken_limits(verdicts)),
    )
    if config.run_limits or config.measure.results or any(model.measurement for model in models):
        from budget.api.run_limits import with_runs

        report = with_runs(report, models, footprint, config, tflm_absent)
    if config.baseline or config.growth:
        from budget.api.diffing import with_baseline

        return with_baseline(report, config)
    return report


def _banks(config: Config) -> list[Bank]:
    banks = config.board.banks if config.board else ()
    return [Bank(b.name, b.origin, b.length, b.memory) for b in banks if b.origin is not None]


def _needs(models: Sequence[SizedModel]) -> ArenaNeeds | None:
    if not models:
        return None
    owners = models[0].arena.shares
    return ArenaNeeds(
        shares={owner: sum(model.arena.shares[owner] for model in models) for owner in owners},
        sizes={model.name: model.size for model in models},
    )


def _component_rows(ledger: Ledger) -> tuple[ComponentRow, ...]:
    rows = [
        ComponentRow(row.name, row.flash, row.sram, ledger.arena_share(row.name), "map", row.parts)
        for row in ledger.footprint.components
    ]
    if ledger.arena_at_run_time and not ledger.footprint.component("arena"):
        rows.append(
            ComponentRow("arena", 0, 0, ledger.arena_share("arena"), "computed" if ledger.needs else "map")
        )
    return tuple(rows)


def _overflows(ledger: Ledger, config: Config) -> Iterator[str]:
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
