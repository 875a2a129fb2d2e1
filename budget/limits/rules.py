"""What has to hold whatever the limits say. A rule takes the firmware, and yields failures and notes."""

from collections.abc import Iterator

from budget.config.settings import TOTAL
from budget.errors import printable
from budget.firmware import Firmware, Link, LoadedModel, SizedArena
from budget.limits.judge import largest
from budget.limits.region import contents
from budget.limits.size import total_usage
from budget.records.limits import Failure, Finding, Unverified
from budget.records.link import MEMORIES
from budget.report.wording import MEMORY_NAMES, over_limit_message
from budget.target import ALIGNMENT, kernel_title, round_up
from budget.units import format_bytes


def same_tflm(firmware: Firmware) -> Iterator[Failure]:
    """Fail a link whose TFLM is not the one that the arenas were computed for."""
    if not (firmware.link and firmware.arenas):
        return
    footprint, target = firmware.link.footprint, firmware.config.target
    linked, title = footprint.kernels, target.kernel_set.title
    # A vendor's kernels may be built on any of the others, and their memory is the user's figure anyway.
    if linked and linked != target.kernels and not target.kernel_set.wraps_others:
        yield Failure(
            "other-tflm",
            f"the link holds {kernel_title(linked)} kernels, but the arena was computed for {title} kernels.",
            f"Set 'kernels: {linked}', or link the library that you meant.",
        )
    elif linked == target.kernels and footprint.simd and footprint.simd != target.simd:
        yield Failure(
            "other-tflm",
            f"the link holds {title}'s {footprint.simd} code, but the arena was computed for its "
            f"{target.simd} code.",
            f"Name the right board or core, or set 'tflm: {{simd: {footprint.simd}}}'.",
        )
    # The generated header sees how the application is compiled, but not how the library was.
    if footprint.static_memory not in (None, target.static_memory):
        found, assumed = ("without", "with") if target.static_memory else ("with", "without")
        setting = "off" if target.static_memory else "on"
        yield Failure(
            "other-tflm",
            f"the link holds a TFLM built {found} TF_LITE_STATIC_MEMORY, but the arena was computed for one "
            f"{assumed} it.",
            f"Set 'tflm: {{static_memory: {setting}}}', or link the library that you meant.",
        )


def fixed_sizes(firmware: Firmware) -> Iterator[Failure]:
    """Fail each fixed arena size that is too small."""
    for arena in firmware.arenas:
        if arena.size < arena.needs.minimum:
            yield _shortfall(arena, "the fixed arena size", arena.size, "Raise it, or use a margin instead.")


def linked_arrays(firmware: Firmware) -> Iterator[Finding]:
    """Hold each linked arena to its minimum, and each model's array to its file."""
    checked = None if firmware.forecast else firmware.link
    for arena in firmware.arenas:
        if checked:
            yield from (finding for model in arena.members for finding in _other_array(model, checked))
        if arena.linked:
            yield from _too_small(arena)
        elif checked and not firmware.tflm_absent:
            yield Unverified(
                "arena-not-found",
                f"{arena.name}: the map holds no arena array to compare with the minimum.",
                "If there is one, name it with 'symbols: {arena: NAME}' under the model.",
            )
    guesses = {a.name: a.linked.symbol for a in firmware.arenas if a.linked and a.linked.model is None}
    if checked and len(guesses) > 1:
        (symbol,) = set(guesses.values())
        yield Unverified(
            "arena-guessed",
            f"{', '.join(guesses)}: each is compared with '{printable(symbol)}' as if it had that array to "
            "itself.",
            "Name their arenas with 'symbols: {arena: NAME}', or make them a group.",
        )


def fits_board(firmware: Firmware) -> Iterator[Finding]:
    """Hold models and arenas that are not linked against the board. An arena has to fit one bank."""
    board, forecast = firmware.config.board, firmware.forecast
    if not board:
        return
    flash, sram = board.capacity("flash"), board.capacity("sram")
    bank = max((bank.length for bank in board.banks if bank.memory == "sram"), default=0)
    for arena in firmware.arenas:
        if forecast and not arena.linked and 0 < bank < arena.size <= sram:
            subject, bound = f"the arena of {arena.name}", f"{board.name}'s largest bank"
            yield Failure("arena-over-bank", over_limit_message(subject, arena.size, bound, bank))
        for model in () if firmware.whole else arena.members:
            if 0 < flash < len(model.graph.data):
                yield f"{model.name}: the model exceeds the Flash of {board.name}, {format_bytes(flash)}."
            if 0 < sram < arena.size:
                yield f"{model.name}: the arena exceeds the SRAM of {board.name}, {format_bytes(sram)}."


def fits_memory(firmware: Firmware) -> Iterator[Failure]:
    """Fail firmware that overflows a region, or its board."""
    if firmware.whole is None:
        return
    footprint, board, overflowed = firmware.whole.footprint, firmware.config.board, set()
    for region in footprint.regions:
        if region.length is not None and region.used > region.length:
            overflowed.add(region.memory)
            fault = over_limit_message(f"region {region.name}", region.used, "its size", region.length)
            yield Failure("region-overflow", fault, largest=contents(firmware.whole, region.name))
    for memory in MEMORIES:
        total = total_usage(firmware, footprint, memory)
        if board and memory not in overflowed and 0 < board.capacity(memory) < (total.used or 0):
            fault = over_limit_message(
                f"{TOTAL} {MEMORY_NAMES[memory]}",
                total.used or 0,
                f"what {board.name} has",
                board.capacity(memory),
            )
            fix = "If there is external memory, add it to the board's banks in budget.yaml."
            yield Failure("board-overflow", fault, fix, largest(total.shares))


def _other_array(model: LoadedModel, link: Link) -> Iterator[Finding]:
    size, is_shrunk, arrays = len(model.graph.data), model.settings.shrink, link.footprint.models
    own = [array for array in arrays if array.model == model.name] or [a for a in arrays if a.model is None]
    if not own or any(array.is_of_size(size) for array in own):
        return
    fix = "If the firmware runs another model than the file's, its arena is not checked."
    if is_shrunk:
        fix = f"Link the generated {model.name}::kModelData, or turn 'shrink' off."
    if own[0].guessed:
        fix += " If that is not its array, name the right one with 'symbols: {model: NAME}'."
    fault = (
        f"{model.name}: the arena is computed for {'the shrunk' if is_shrunk else 'a'} model of "
        f"{format_bytes(size)}, but the linked array '{printable(own[0].symbol)}' has "
        f"{format_bytes(own[0].size)}."
    )
    # The original would not fit a shrunk model's arena. Any other difference may be harmless.
    yield Failure("other-model", fault, fix) if is_shrunk else Unverified("model-differs", fault, fix)


def _too_small(arena: SizedArena) -> Iterator[Failure]:
    buffer = arena.linked
    assert buffer
    # TFLM uses only the aligned part of the buffer.
    start = round_up(buffer.address)
    usable = max(0, buffer.address + buffer.size - start)
    if usable >= arena.needs.minimum:
        return
    what = f"the linked arena '{buffer.symbol}'"
    fix = f"Declare it with {arena.name}::kArenaSize bytes."
    if usable != buffer.size:
        what = f"the {ALIGNMENT}-aligned part of {what}"
        fix = f"Declare it alignas({ALIGNMENT}), with {arena.name}::kArenaSize bytes."
    if buffer.guessed:
        fix += " If that is not its arena, name the right one with 'symbols: {arena: NAME}' under the model."
    yield _shortfall(arena, what, usable, fix)


def _shortfall(arena: SizedArena, what: str, size: int, fix: str) -> Failure:
    minimum = arena.needs.minimum
    fault = f"{what} is {format_bytes(minimum - size)} below the minimum: {size:,} of {format_bytes(minimum)}"
    return Failure("arena-too-small", f"{arena.name}: {fault}.", fix)
