"""Rules on memory: the firmware has to fit its regions, and they the board."""

from collections.abc import Iterator

from budget.config.settings import TOTAL
from budget.firmware import Firmware
from budget.limits.judge import capacity, largest
from budget.limits.region import contents
from budget.limits.size import planned_room, total_usage
from budget.records.limits import Failure, Finding, Unverified
from budget.records.link import MEMORIES
from budget.report.wording import MEMORY_NAMES, over_limit_message

_ADD_BANK = "If there is external memory, add it to the board's banks in budget.yaml."


def fits_regions(firmware: Firmware) -> Iterator[Finding]:
    """Fail a link that overflows a region, the bank that the region starts in, or its partition."""
    link, whole, board = firmware.link, firmware.whole, firmware.config.board
    if not (link and whole):
        return
    for region in whole.footprint.regions:
        end = link.layout.bank_ends.get(region.name)
        if region.length is not None and region.used > region.length:
            fault = over_limit_message(f"region {region.name}", region.used, "its size", region.length)
            yield Failure(
                "region-overflow", fault, largest=contents(whole, region.name), memory=region.memory
            )
        elif board and end and region.origin + region.used > end:
            bound = f"what {board.name} has from {region.origin:#010x} on"
            fault = over_limit_message(f"region {region.name}", region.used, bound, end - region.origin)
            fix = "Correct the region's length in the linker script, or the board's banks."
            yield Failure("bank-overflow", fault, fix, contents(whole, region.name), memory=region.memory)
        elif (
            board
            and board.banks
            and region.external
            and not end
            and not any(bank.name.casefold() == region.name.casefold() for bank in board.banks)
        ):
            fault = f"Region {region.name} is in use, and {board.name} has no such memory."
            yield Unverified(
                "memory-unknown", fault, "If yours has, add it to the board's banks in budget.yaml."
            )
    partition = link.layout.room["flash"] if link.layout.is_boot_loaded else None
    if not partition:
        return
    from budget.linkmap.esp_image import image_size  # a command without a map has no use for that package

    size = image_size(link.image) + whole.footprint.flash - link.footprint.flash  # with what is forecast
    if size > partition:
        fault = over_limit_message("the image", size, "its app partition", partition)
        yield Failure("bank-overflow", fault, "Give the application a larger partition.", memory="flash")


def fits_chip(firmware: Firmware) -> Iterator[Finding]:
    """Fail firmware that needs more than the board has, or leaves too little for an arena on the heap."""
    link, whole, board = firmware.link, firmware.whole, firmware.config.board
    if whole is None:
        return
    for memory in MEMORIES:
        if any(
            r.memory == memory and r.length is not None and r.used > r.length for r in whole.footprint.regions
        ):
            continue
        total = total_usage(firmware, whole.footprint, memory, with_margins=False)
        subject, used = f"{TOTAL} {MEMORY_NAMES[memory]}", total.used or 0
        room = capacity(memory, board) if link else planned_room(firmware, memory)
        bound, fix = f"what {board and board.name} has", _ADD_BANK
        if not link and board and room != board.capacity(memory):
            additions = firmware.forecast.additions if firmware.forecast else ()
            placed = sum(getattr(addition.size, memory) for addition in additions if addition.is_elsewhere)
            if room and used - placed <= room < used:
                fault = (
                    f"The {MEMORY_NAMES[memory]} is enough only if your script puts the sections elsewhere."
                )
                yield Unverified("forecast-partial", fault, "Link it, and run 'budget check'.")
                room = board.capacity(memory)
            else:
                bound = f"what the usual linker script for {board.name} leaves"
                fix = "Give the model or the arena a section."
        elif link and memory == "sram" and any(arena.on_heap for arena in firmware.arrays):
            regions = [
                r.length for r in link.layout.all if r.memory == "sram" and r.length and not r.external
            ]
            fix = "If the arena is allocated from external memory, name that with 'arena: {region: NAME}'."
            if regions and not link.layout.is_boot_loaded:  # an ESP32's heap lies outside the segments too
                room, bound = min(filter(None, (room, sum(regions)))), "what there is"
        if room and used > room:
            fault = over_limit_message(subject, used, bound, room)
            yield Failure("board-overflow", fault, fix, largest(total.shares), memory=memory)


def fits_board(firmware: Firmware) -> Iterator[Finding]:
    """Hold models and arenas that are not linked against the board. An arena has to fit one bank."""
    board = firmware.config.board
    if not board or (firmware.link and not firmware.forecast):
        return
    bank = max((bank.length for bank in board.banks if bank.memory == "sram"), default=0)
    for arena in firmware.arrays:
        subject, sram = f"the arena of {arena.name}", board.capacity("sram")
        if not arena.linked and 0 < bank < arena.size <= sram:
            fault = over_limit_message(subject, arena.size, f"{board.name}'s largest bank", bank)
            yield _unless_placed(Failure("arena-over-bank", fault), firmware, arena.settings.arena_section)
        elif not firmware.whole and 0 < sram < arena.size:
            fault = over_limit_message(subject, arena.size, f"the SRAM of {board.name}", sram)
            failure = Failure("board-overflow", fault, _ADD_BANK, memory="sram")
            yield _unless_placed(failure, firmware, arena.settings.arena_section)
    for model in () if firmware.whole else (m for m in firmware.models if m.settings.linked):
        if 0 < (flash := board.capacity("flash")) < (size := len(model.graph.data)):
            fault = over_limit_message(f"the model {model.name}", size, f"the Flash of {board.name}", flash)
            failure = Failure("board-overflow", fault, _ADD_BANK, memory="flash")
            yield _unless_placed(failure, firmware, model.settings.model_section)


def _unless_placed(failure: Failure, firmware: Firmware, section: str | None) -> Finding:
    """What has a section of its own may be meant for memory that only the linker script knows."""
    return (
        Unverified("memory-unknown", failure.fault, _ADD_BANK) if section and not firmware.whole else failure
    )
