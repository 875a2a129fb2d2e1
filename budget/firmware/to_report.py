"""A firmware's figures, as the parts of a report that judge nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from budget.config import Config
from budget.config.settings import IN_ARENA
from budget.firmware.state import Firmware, Link, SizedArena
from budget.records.link import ComponentRow, Part, Source, Total
from budget.records.report import Report, Setup

if TYPE_CHECKING:
    from budget.footprint.result import ComponentUse, Footprint


def figures(firmware: Firmware) -> Report:
    """Return a report with the firmware's figures, and no verdict."""
    models = None
    if firmware.arenas or firmware.runs:
        # This brings in the op table, which a map alone should not wait for.
        from budget.firmware.rows import model_rows

        models = model_rows(firmware) or None
    setup, forecast = setup_of(firmware.config, firmware.link), firmware.forecast
    if firmware.whole is None:
        return Report(setup, models)
    footprint = firmware.whole.footprint
    return Report(
        setup,
        models,
        regions=footprint.regions or None,
        total=Total(footprint.flash, footprint.sram),
        needed=footprint.needed,
        components=tuple(_component_rows(firmware, footprint)),
        forecast=forecast.table.build if forecast and forecast.table else None,
    )


def setup_of(config: Config, link: Link | None = None) -> Setup:
    """Return what a report says of the settings and the map that its figures were made from."""
    return Setup(
        target=config.target,
        board=config.board.name if config.board else None,
        core=config.core.name if config.core else None,
        logging=config.logging,
        optimize=config.optimize,
        config=config.path.as_posix() if config.path else None,
        map=link.image.path.name if link and link.has_map else None,
        read=config.read,
        linker=link.image.linker if link and link.has_map else None,
        variant=config.variant,
    )


def arena_share(firmware: Firmware, footprint: Footprint, name: str) -> int | None:
    """Return the SRAM that a component takes beyond what the map charges it. None if that is not known."""
    if name == "arena" and at_run_time(firmware, footprint):
        shares = [arena.size for arena in firmware.arrays if arena.on_heap]
    elif name in IN_ARENA:
        shares = [arena.needs.shares[name] for arena in firmware.arenas]
    else:
        return 0
    return sum(shares) if shares else None


def at_run_time(firmware: Firmware, footprint: Footprint) -> bool:
    """Whether some arena is allocated at run time. With no model, only a pointer can show that."""
    if firmware.arenas:
        return any(arena.on_heap for arena in firmware.arrays)
    return footprint.arena_at_run_time


def _component_rows(firmware: Firmware, footprint: Footprint) -> Iterator[ComponentRow]:
    for name, flash, sram, parts in footprint.components:
        source: Source = "map"
        if firmware.forecast and firmware.forecast.adds(name):
            source = "computed" if name in ("model", "arena") else "forecast"
        yield ComponentRow(name, flash, sram, arena_share(firmware, footprint, name), source, parts)
    if at_run_time(firmware, footprint) and not footprint.component("arena"):
        share = arena_share(firmware, footprint, "arena")
        source = "computed" if firmware.arenas else "map"
        yield ComponentRow("arena", flash=0, sram=0, arena_share=share, source=source)


def is_heap(row: ComponentUse, part: Part) -> bool:
    """Whether this part of a component is memory that the link reserves for a heap."""
    return row.name == "reserved" and "heap" in part.name.lower()


def on_own_heap(firmware: Firmware) -> list[SizedArena]:
    """Return the arenas that are allocated at run time from the chip's own SRAM."""
    external = {r.name.casefold() for r in firmware.link.layout.all if r.external} if firmware.link else ()
    on_heap = (arena for arena in firmware.arrays if arena.on_heap and not arena.adds_nothing)
    return [arena for arena in on_heap if (arena.settings.arena_region or "").casefold() not in external]


def beyond_heap(firmware: Firmware, footprint: Footprint, *, with_margins: bool) -> int:
    """Return the chip's SRAM that the arenas on the heap take, beyond the heap that the link reserves."""
    heaps = (p for row in footprint.components for p in row.parts if is_heap(row, p) and not p.fills)
    # A margin is the user's to leave out, but a size that they fixed is what they allocate.
    sizes = (a.size if with_margins or a.settings.size else a.needs.minimum for a in on_own_heap(firmware))
    return max(0, sum(sizes) - sum(heap.sram for heap in heaps))
