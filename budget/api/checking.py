"""The `check` workflow: attribute a link, and hold it against the limits, the board and the models."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from budget.api.accounts import arena_needs, component_rows, overflows, with_change, with_runs_held
from budget.api.advising import advise_on_link
from budget.api.setup import describe
from budget.api.shrink_advice import advise_shrinking
from budget.config import Config
from budget.footprint import Bank, Footprint, attribute
from budget.footprint.advice import ranked
from budget.footprint.forecast.shipped import own_table
from budget.footprint.link_limits import Ledger
from budget.footprint.regions import Span, lay_out
from budget.linkmap import Image, read_image
from budget.report import Report
from budget.report.data import Total
from budget.report.wording import broken_limits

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
        from budget.api.models import size_models

        models = size_models(config)
    footprint, spans = attribute_link(image, models, config)
    about_models = linked_models.compare(models, footprint, config, tflm_absent) if models else Report()
    ledger = Ledger(footprint, arena_needs(models), config.board, tflm_absent, spans)
    verdicts = tuple(ledger.verdict(limit) for limit in config.limits)
    advice = advise_on_link(image, footprint, models, config, own_table(config.table))
    report = Report(
        setup=replace(describe(config), map=Path(map_path).name, linker=footprint.linker),
        models=about_models.models,
        regions=footprint.regions,
        total=Total(footprint.flash, footprint.sram),
        components=component_rows(ledger),
        limits=verdicts,
        advice=ranked((*advice, *advise_shrinking(models, config))) or None,
        notes=(*footprint.notes, *about_models.notes),
        failures=(*about_models.failures, *overflows(ledger, config), *broken_limits(verdicts)),
    )
    return with_change(with_runs_held(report, models, footprint, config, tflm_absent), config)


def attribute_link(
    image: Image, models: Sequence[SizedModel], config: Config
) -> tuple[Footprint, tuple[Span, ...]]:
    banks = _banks(config)
    footprint = attribute(
        image, components=config.components, models=[model.symbols for model in models], banks=banks
    )
    return footprint, lay_out(image, banks).spans


def _banks(config: Config) -> list[Bank]:
    banks = config.board.banks if config.board else ()
    return [Bank(b.name, b.origin, b.length, b.memory) for b in banks if b.origin is not None]
