"""Rules on memory: the firmware has to fit its regions, and they the board."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from budget.config.settings import TOTAL
from budget.firmware.state import Firmware, Link
from budget.limits.judge import capacity, largest
from budget.limits.region import contents
from budget.limits.size import planned_room, total_usage
from budget.records.limits import Failure, Finding, Unverified
from budget.records.link import MEMORIES, Memory
from budget.report.wording import MEMORY_NAMES, over_limit_message
from budget.rules.placement import unknown_memory

_ADD_BANK = "If there is external memory, add it to the board's banks in budget.yaml."


IMAGE = "image"  # the name of the demand on an app partition


class Demand(NamedTuple):
    """What a firmware asks of one memory, and what that memory can hold."""

    name: str
    memory: Memory
    used: int
    room: int | None
    finding: Failure | Unverified | None = None  # what the rule has to say of it


def demands(firmware: Firmware) -> list[Demand]:
    """Return each demand that the rules here hold to a memory, whether or not it fits."""
    return [*_on_regions(firmware), *_on_chip(firmware), *_on_board(firmware)]


def fits_regions(firmware: Firmware) -> Iterator[Finding]:
    """Fail a link that overflows a region, the bank that the region starts in, or its partition."""
    return _findings(_on_regions(firmware))


def fits_chip(firmware: Firmware) -> Iterator[Finding]:
    """Fail firmware that needs more than the board has, or leaves too little for an arena on the heap."""
    return _findings(_on_chip(firmware))


def fits_board(firmware: Firmware) -> Iterator[Finding]:
    """Hold models and arenas that are not linked against the board. An arena has to fit one bank."""
    return _findings(_on_board(firmware))


def _findings(demands: Iterable[Demand]) -> Iterator[Finding]:
    return (demand.finding for demand in demands if demand.finding)


def _on_regions(firmware: Firmware) -> Iterator[Demand]:
    link, whole, board = firmware.link, firmware.whole, firmware.config.board
    if not (link and whole):
        return
    for region in whole.footprint.regions:
        end = link.layout.bank_ends.get(region.name)
        found: Failure | Unverified | None = None
        room = min(
            filter(None, (region.length, end - region.origin if board and end else None)), default=None
        )
        if region.length is not None and region.used > region.length:
            fault = over_limit_message(f"region {region.name}", region.used, "its size", region.length)
            found = Failure(
                "region-overflow", fault, largest=contents(whole, region.name), memory=region.memory
            )
        elif board and end and region.origin + region.used > end:
            bound = f"what {board.name} has from {region.origin:#010x} on"
            fault = over_limit_message(f"region {region.name}", region.used, bound, end - region.origin)
            fix = "Correct the region's length in the linker script, or the board's banks."
            found = Failure("bank-overflow", fault, fix, contents(whole, region.name), memory=region.memory)
        elif (
            board
            and board.banks
            and region.external
            and not end
            and not any(bank.name.casefold() == region.name.casefold() for bank in board.banks)
        ):
            found = unknown_memory(region, board)
        yield Demand(region.name, region.memory, region.used, room, found)
    partition = link.layout.room["flash"] if link.layout.is_boot_loaded else None
    if not partition:
        return
    from budget.linkmap.esp_image import image_size  # a command without a map has no use for that package

    size = image_size(link.image) + whole.footprint.flash - link.footprint.flash  # with what is forecast
    fault = over_limit_message("the image", size, "its app partition", partition)
    failure = Failure("bank-overflow", fault, "Give the application a larger partition.", memory="flash")
    yield Demand(IMAGE, "flash", size, partition, failure if size > partition else None)


def _on_chip(firmware: Firmware) -> Iterator[Demand]:
    if firmware.whole is None:
        return
    footprint = firmware.whole.footprint
    overflowing = {r.memory for r in footprint.regions if r.length is not None and r.used > r.length}
    for memory in (memory for memory in MEMORIES if memory not in overflowing):
        total = total_usage(firmware, footprint, memory, with_margins=False)
        used = total.used or 0
        if firmware.link:
            room = _linked_room(firmware, firmware.link, memory)
        else:
            room = _planned(firmware, memory, used)
        if room.doubt:
            yield Demand(TOTAL, memory, used, None, room.doubt)
        failure = None
        if room.size and used > room.size:
            fault = over_limit_message(f"{TOTAL} {MEMORY_NAMES[memory]}", used, room.title, room.size)
            failure = Failure("board-overflow", fault, room.fix, largest(total.shares), memory=memory)
        yield Demand(TOTAL, memory, used, room.size or None, failure)


class _Room(NamedTuple):
    """What one memory can hold, with the words for a firmware that needs more."""

    size: int | None
    title: str
    fix: str = _ADD_BANK
    doubt: Unverified | None = None


def _of_board(firmware: Firmware, memory: Memory) -> _Room:
    board = firmware.config.board
    return _Room(capacity(memory, board), f"what {board and board.name} has")


def _linked_room(firmware: Firmware, link: Link, memory: Memory) -> _Room:
    room = _of_board(firmware, memory)
    if memory != "sram" or not any(arena.on_heap for arena in firmware.arrays):
        return room
    fix = "If the arena is allocated from external memory, name that with 'arena: {region: NAME}'."
    regions = [r.length for r in link.layout.all if r.memory == "sram" and r.length and not r.external]
    if not regions or link.layout.is_boot_loaded:  # an ESP32's heap lies outside the segments too
        return room._replace(fix=fix)
    return _Room(min(filter(None, (room.size, sum(regions)))), "what there is", fix)


def _planned(firmware: Firmware, memory: Memory, used: int) -> _Room:
    """Return the room for a firmware that is not linked yet, by the board's usual linker script."""
    board, whole, usual = firmware.config.board, _of_board(firmware, memory), planned_room(firmware, memory)
    if not (board and usual) or usual == whole.size:
        return whole._replace(size=usual)
    additions = firmware.forecast.additions if firmware.forecast else ()
    placed = sum(getattr(addition.size, memory) for addition in additions if addition.is_elsewhere)
    if used - placed <= usual < used:
        fault = f"The {MEMORY_NAMES[memory]} is enough only if your script puts the sections elsewhere."
        return whole._replace(doubt=Unverified("forecast-partial", fault, "Link it, and run 'budget check'."))
    title = f"what the usual linker script for {board.name} leaves"
    return _Room(usual, title, "Give the model or the arena a section.")


def _on_board(firmware: Firmware) -> Iterator[Demand]:
    board = firmware.config.board
    if not board or (firmware.link and not firmware.forecast):
        return
    bank = max((bank.length for bank in board.banks if bank.memory == "sram"), default=0)
    sram, flash = board.capacity("sram"), board.capacity("flash")
    for arena in (arena for arena in firmware.arrays if not arena.linked):
        subject, failure = f"the arena of {arena.name}", None
        if 0 < bank < arena.size <= sram:
            fault = over_limit_message(subject, arena.size, f"{board.name}'s largest bank", bank)
            failure = Failure("arena-over-bank", fault)
        elif not firmware.whole and 0 < sram < arena.size:
            fault = over_limit_message(subject, arena.size, f"the SRAM of {board.name}", sram)
            failure = Failure("board-overflow", fault, _ADD_BANK, memory="sram")
        demand = Demand("arena", "sram", arena.size, bank or None, failure)
        yield _unless_placed(demand, firmware, arena.name, arena.settings.arena_section)
    for model in (m for m in firmware.models if m.settings.linked and flash and not firmware.whole):
        size = len(model.data)
        fault = over_limit_message(f"the model {model.name}", size, f"the Flash of {board.name}", flash)
        failure = Failure("board-overflow", fault, _ADD_BANK, memory="flash") if size > flash else None
        demand = Demand("model", "flash", size, flash, failure)
        yield _unless_placed(demand, firmware, model.name, model.settings.model_section)


def _unless_placed(demand: Demand, firmware: Firmware, name: str, section: str | None) -> Demand:
    """Return the demand, with a doubt for its failure if the thing has a section and there is no link.

    What has a section of its own may be meant for memory that only the linker script knows.
    """
    if firmware.whole or not section:
        return demand
    doubt = demand.finding and Unverified("memory-unknown", demand.finding.fault, _ADD_BANK, subject=name)
    return demand._replace(room=None, finding=doubt)
