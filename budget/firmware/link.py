"""Read a firmware's link, and find the models and their arenas in it."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import replace

from budget.config import Config
from budget.errors import printable
from budget.firmware.link_files import LinkFiles
from budget.firmware.matching import arrays_of_models, with_arrays
from budget.firmware.state import Firmware, Link, SizedArena
from budget.firmware.to_report import is_heap
from budget.footprint.attribution import Attribution
from budget.footprint.regions import lay_out
from budget.footprint.result import Footprint, ModelSymbols
from budget.forecast.linked import linked_registrations
from budget.records.limits import Finding
from budget.runs.record import Run, in_firmware


def with_link(firmware: Firmware, files: LinkFiles) -> Firmware:
    """Return the firmware with its link, in which each byte has an owner."""
    config, image = firmware.config, files.image
    layout = lay_out(image, config.board.banks if config.board else ())
    attribution = Attribution(image, layout, config.components)
    footprint = attribution.footprint(_symbols(config, {}))
    link = Link(
        image=image,
        footprint=footprint,
        spans=layout.spans,
        layout=layout,
        arrays={},
        registrations=linked_registrations(footprint),
        attribution=attribution,
        program=files.program,
        is_flash_image=files.is_flash_image,
    )
    return firmware._replace(link=link)


def with_matched_arrays(firmware: Firmware) -> Firmware:
    """Return the firmware with the link's array for each model and each arena, as far as they are found."""
    link = firmware.link
    assert link and link.attribution
    footprint = link.footprint
    if sizes := {model.name: len(model.data) for model in firmware.models}:
        footprint = link.attribution.footprint(_symbols(firmware.config, sizes))
    arrays = arrays_of_models([model for model in firmware.models if model.settings.linked], footprint.models)
    arenas = with_arrays(firmware.arrays, footprint.arenas, arrays)
    placed = (_as_seen(_placed(arena, footprint), firmware.runs, link) for arena in arenas)
    return firmware.with_arrays(placed)._replace(
        link=link._replace(footprint=footprint, arrays=arrays),
        notes=(*footprint.notes, *firmware.notes, *_faults_of_others(firmware, footprint)),
    )


def _faults_of_others(firmware: Firmware, footprint: Footprint) -> Iterator[Finding]:
    """Judge each model whose bytes the ELF shows, and that is not among the listed ones."""
    for array in footprint.models:
        if (
            array.content
            and footprint.has_interpreter
            and not any(model.is_in(array) for model in firmware.models)
        ):
            from budget.firmware.found_models import faults_of_model

            yield from faults_of_model(printable(array.symbol), bytes(array.content), firmware.config)


def _symbols(config: Config, sizes: Mapping[str, int]) -> list[ModelSymbols]:
    return [
        ModelSymbols(
            name=m.name,
            model=m.model_symbol,
            arena=m.arena_symbol,
            size=sizes.get(m.name),
            group=owner if others else None,
            parts=tuple((part.name, part.symbol) for part in m.parts),
            linked=m.linked,
        )
        for owner, (first, *others) in config.owners("arena").items()
        for m in (first, *others)
    ]


def _placed(arena: SizedArena, footprint: Footprint) -> SizedArena:
    """Return the arena, marked as on the heap if no static object or stack is large enough for it."""
    if arena.linked or arena.on_heap or not footprint.has_tflm:
        return arena
    parts = (
        part for row in footprint.components for part in row.parts if not (part.fills or is_heap(row, part))
    )
    largest = max((item.sram for part in parts for item in part.contributors), default=0)
    return arena._replace(on_heap=largest < arena.needs.minimum)


def _as_seen(arena: SizedArena, runs: Sequence[Run], link: Link) -> SizedArena:
    """Return the arena, with the memory in which the run has seen it lie if it is from a heap."""
    startups = (run.startup for model in arena.members for run in in_firmware(runs, model.name))
    seen = next((each for each in startups if each and each.place == "heap"), None)
    if seen is None or arena.part:
        return arena
    start, end = seen.address or 0, (seen.address or 0) + arena.size
    regions = (each for each in link.layout.all if 0 <= start - each.origin < (each.length or 0))
    region = arena.settings.arena_region or next((each.name for each in regions if seen.address), None)
    is_counted = any(
        piece.address <= start and end <= piece.address + piece.size and piece.address not in span.fillers
        for span in link.spans
        if span.section and span.start <= start < span.end
        for piece in span.section.pieces
    )
    members = tuple(
        each._replace(settings=replace(each.settings, arena_region=region)) for each in arena.members
    )
    return arena._replace(
        members=members, linked=None, on_heap=True, adds_nothing=is_counted or seen.in_psram
    )
