"""Read a firmware's link, and find the models' arenas in it."""

from pathlib import Path

from budget.firmware import Firmware, Link
from budget.footprint import Bank, ModelSymbols
from budget.footprint.attribution import footprint_of
from budget.footprint.regions import lay_out
from budget.linkmap.reader import read_image


def with_link(firmware: Firmware, map_path: Path, elf: Path | None) -> Firmware:
    config, image = firmware.config, firmware.link.image if firmware.link else read_image(map_path, elf)
    placed = [bank for bank in (config.board.banks if config.board else ()) if bank.origin is not None]
    layout = lay_out(image, [Bank(b.name, b.origin or 0, b.length, b.memory) for b in placed])
    symbols = [
        ModelSymbols(m.name, m.settings.model_symbol, m.settings.arena_symbol, len(m.graph.data), arena.group)
        for arena, m in firmware.members
    ]
    footprint = footprint_of(image, layout, config.components, symbols)
    return firmware._replace(
        arenas=tuple(arena.found_among(footprint.arenas) for arena in firmware.arenas),
        link=Link(image, footprint, layout.spans),
        notes=(*footprint.notes, *firmware.notes),
    )
