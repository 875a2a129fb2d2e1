"""A firmware's figures, as the parts of a report that judge nothing."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from budget.config import Config
from budget.config.settings import IN_ARENA
from budget.firmware import Firmware, Link, LoadedModel, SizedArena
from budget.records.link import ComponentRow, Source, Total
from budget.records.report import Report, Setup

if TYPE_CHECKING:
    from budget.footprint.result import Footprint
    from budget.records.models import ModelRow


def figures(firmware: Firmware) -> Report:
    rows = {model.name: _model_row(model, arena) for arena, model in firmware.members}
    others = (row for row in (firmware.ran and firmware.ran.models) or () if row.name not in rows)
    models = (*rows.values(), *others) or None
    setup, forecast = setup_of(firmware.config, firmware.link), firmware.forecast
    if firmware.whole is None:
        return Report(setup, models)
    footprint = firmware.whole.footprint
    return Report(
        setup,
        models,
        regions=footprint.regions or None,
        total=Total(footprint.flash, footprint.sram),
        components=tuple(_component_rows(firmware, footprint)),
        forecast=forecast.table.build if forecast and forecast.table else None,
    )


def setup_of(config: Config, link: Link | None = None) -> Setup:
    return Setup(
        target=config.target,
        board=config.board.name if config.board else None,
        core=config.core.name if config.core else None,
        logging=config.logging,
        optimize=config.optimize,
        config=config.path.as_posix() if config.path else None,
        map=link.image.path.name if link else None,
        read=config.read,
        linker=link.image.linker if link else None,
    )


def arena_share(firmware: Firmware, footprint: Footprint, name: str) -> int | None:
    """The SRAM that a component takes beyond what the map charges it. None if that is not known."""
    if name == "arena" and footprint.arena_at_run_time:
        linked = {array.model for array in footprint.arenas if not array.pointer_only}
        shares = [0 if arena.name in linked else arena.size for arena in firmware.arenas]
    elif name in IN_ARENA:
        shares = [arena.needs.shares[name] for arena in firmware.arenas]
    else:
        return 0
    return sum(shares) if shares else None


def _model_row(model: LoadedModel, arena: SizedArena) -> ModelRow:
    row = model.row.arena and replace(model.row.arena, linked=arena.linked.size if arena.linked else None)
    return replace(model.row, arena=row, measurement=model.measurement or model.row.measurement)


def _component_rows(firmware: Firmware, footprint: Footprint) -> Iterator[ComponentRow]:
    for name, flash, sram, parts in footprint.components:
        source: Source = "map"
        if firmware.forecast and firmware.forecast.adds(name):
            source = "computed" if name in ("model", "arena") else "forecast"
        yield ComponentRow(name, flash, sram, arena_share(firmware, footprint, name), source, parts)
    if footprint.arena_at_run_time and not footprint.component("arena"):
        share = arena_share(firmware, footprint, "arena")
        yield ComponentRow("arena", 0, 0, share, "computed" if firmware.arenas else "map")
