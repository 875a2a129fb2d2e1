"""Read a firmware's link, and find the models' arenas in it."""

from pathlib import Path

from budget.firmware import Firmware, Link, SizedArena
from budget.firmware.figures import is_heap
from budget.firmware.matching import arrays_of_models, with_arrays
from budget.footprint import Bank, ModelSymbols
from budget.footprint.attribution import footprint_of
from budget.footprint.regions import lay_out
from budget.footprint.result import Footprint
from budget.forecast.linked import linked_registrations
from budget.linkmap.reader import read_image


def with_link(firmware: Firmware, map_path: Path, elf: Path | None) -> Firmware:
    config, image = firmware.config, firmware.link.image if firmware.link else read_image(map_path, elf)
    placed = [bank for bank in (config.board.banks if config.board else ()) if bank.origin is not None]
    banks = [Bank(b.name, b.origin or 0, b.length, b.memory) for b in placed]
    layout = lay_out(image, banks)
    symbols = [
        ModelSymbols(m.name, m.settings.model_symbol, m.settings.arena_symbol, len(m.graph.data), arena.group)
        for arena, m in firmware.members
    ]
    footprint = footprint_of(image, layout, config.components, symbols)
    arrays = arrays_of_models(firmware.models, footprint.models)
    arenas = with_arrays(firmware.arenas, footprint.arenas, arrays)
    return firmware._replace(
        arenas=tuple(_placed(arena, footprint) for arena in arenas),
        link=Link(image, footprint, layout.spans, layout, arrays, linked_registrations(footprint)),
        notes=(*footprint.notes, *firmware.notes),
    )


def _placed(arena: SizedArena, footprint: Footprint) -> SizedArena:
    """An arena that no static object or stack is large enough for comes from the heap."""
    if arena.linked or arena.on_heap or not footprint.has_tflm:
        return arena
    parts = (
        part for row in footprint.components for part in row.parts if not (part.fills or is_heap(row, part))
    )
    largest = max((item.sram for part in parts for item in part.contributors), default=0)
    return arena._replace(on_heap=largest < arena.needs.minimum)
