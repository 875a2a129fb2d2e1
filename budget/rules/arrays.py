"""Rules on each model's array and arena in a link."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from budget.errors import printable
from budget.firmware.state import Firmware, Link, LoadedModel, SizedArena
from budget.limits.region import named_region
from budget.limits.size import STATIC_EON
from budget.records.limits import Failure, Finding, Unverified
from budget.records.link import RegionUse
from budget.target import ALIGNMENT, round_up
from budget.units import format_bytes

if TYPE_CHECKING:
    from budget.footprint.result import LinkedArray

_WORD = 4  # a FlatBuffer is read in words, which many cores cannot load from other addresses
_NAME_MODEL = "name it with 'symbols: {model: NAME}' under the model."


def model_arrays(firmware: Firmware) -> Iterator[Finding]:
    """Hold each model's array to its file, and see that the link holds no model besides."""
    link = firmware.link
    if not link or firmware.forecast:
        return
    baked = link.footprint.baked  # which another rule holds to the link
    for model in (each for each in firmware.models if not each.baked and each.name not in baked):
        if array := link.arrays.get(model.name):
            yield from _same_bytes(model, array)
        elif model.settings.linked and not firmware.tflm_absent:
            fault = f"{model.name}: the link holds no array that is known to be this model."
            yield Unverified("model-not-found", fault, f"Pass the ELF, or {_NAME_MODEL}", subject=model.name)
    listed = list(link.arrays.values())
    for array in link.footprint.models:
        if array.address % _WORD and (array in listed or not array.guessed):
            fault = (
                f"the model '{printable(array.symbol)}' is at {array.address:#010x}, which is not 4-aligned."
            )
            yield Failure("model-misaligned", fault, f"Declare it alignas({ALIGNMENT}).")
    # Listed models that could not be sized are not matched to their arrays.
    if link.footprint.has_tflm and (firmware.models or not firmware.config.models):
        symbols = (array.symbol for array in link.footprint.models if array not in listed)
        others = [printable(each) for each in symbols if each.removesuffix("::kModelData") not in baked]
        yield from (_not_listed(f"the model '{symbol}', which is not listed", symbol) for symbol in others)
        if not (others or firmware.models or baked):
            yield _not_listed("TFLM, and no model is listed", "")


def _not_listed(what: str, symbol: str) -> Unverified:
    fault = f"The link holds {what}, so neither the kernels nor the arena were checked for it."
    fix = "List its file under 'models:', or give --model."
    return Unverified("model-not-listed", fault, fix, subject=symbol)


def _same_bytes(model: LoadedModel, array: LinkedArray) -> Iterator[Finding]:
    size, name, symbol = len(model.data), model.name, printable(array.symbol)
    may_fit = array.may_be_of_size(size)
    if array.content is None and may_fit:
        fault = f"{name}: '{symbol}' has the model's size, but a map does not show its bytes."
        yield Unverified("model-unseen", fault, "Pass the ELF.", subject=name)
    if model.is_in(array) or (array.content is None and may_fit):
        return
    how = "other bytes" if may_fit else format_bytes(array.size)
    which = "the shrunk" if model.settings.shrink else "a"
    fault = f"{name}: the arena is computed for {which} model of {format_bytes(size)}"
    fault += f", but the linked array '{symbol}' has {how}."
    doubt = "" if array.model else f" If that is not its array, {_NAME_MODEL}"
    if array.symbol == f"{name}::kModelData":
        yield Failure("other-model", fault, "Generate the code again, and link that.")
    elif model.settings.shrink:  # the original would not fit a shrunk model's arena
        yield Failure(
            "other-model", fault, f"Link the generated {name}::kModelData, or turn 'shrink' off.{doubt}"
        )
    else:
        yield Unverified(
            "model-differs",
            fault,
            f"Make the array again from the file, or list the right file.{doubt}",
            subject=name,
        )


def arenas(firmware: Firmware) -> Iterator[Finding]:
    """Hold each arena to its minimum, and to memory that TFLM can write."""
    link = firmware.link
    if link and firmware.arenas and not any(a.parts for a in firmware.arenas) and _splits(link):
        fault = "The firmware can give TFLM two arenas, and no model's arena is set to be split."
        yield Unverified("arena-not-found", fault, "Set 'arena: {split: true}' under the model.")
    if link and link.footprint.is_eon and link.footprint.arena_at_run_time:
        fault = "EON allocates its arena at run time, so the link does not show its size."
        yield Unverified("arena-on-heap", fault, STATIC_EON, subject="EON")
    for arena in firmware.arrays:
        if arena.size < arena.needs.minimum:
            yield _shortfall(arena, "the fixed arena size", arena.size, "Raise it, or use a margin instead.")
        if link and arena.linked:
            yield from _misplaced(arena, arena.linked, link)
            yield from _size(arena, arena.linked, firmware)
        elif link and arena.on_heap:
            _region(arena, link)  # raises if the map lacks the region that is named
            fault = f"{arena.name}: the arena is allocated at run time, so the link does not show its size."
            yield Unverified(
                "arena-on-heap",
                fault,
                f"Allocate {arena.size_constant} bytes, and check the result.",
                subject=arena.name,
            )
        elif link and not firmware.tflm_absent:
            fault = f"{arena.name}: the map holds no arena array to compare with the minimum."
            yield Unverified(
                "arena-not-found", fault, f"If there is one, {_name_it(arena)}", subject=arena.name
            )


def _splits(link: Link) -> bool:
    name = "NonPersistentArenaBufferAllocator"
    is_kept = link.image.discards and link.image.mentions(name)
    return bool(is_kept) and any(name in piece.symbol for piece in link.image.pieces())


def _region(arena: SizedArena, link: Link) -> RegionUse | None:
    name = arena.settings.arena_region
    return named_region(name, link.layout.all, f"the arena of {arena.name}") if name else None


def _misplaced(arena: SizedArena, array: LinkedArray, link: Link) -> Iterator[Failure]:
    subject = f"{arena.name}: the arena '{printable(array.symbol)}' is in {array.region}"
    region = _region(arena, link)
    fix = "Check its section in the linker script, and that it is not const."
    if array.memory == "flash":
        yield Failure("arena-misplaced", f"{subject}, which is Flash, and TFLM writes to it.", fix)
    elif region and not 0 <= array.address - region.origin <= (region.length or region.used) - array.size:
        yield Failure("arena-misplaced", f"{subject}, and has to be in {region.name}.", fix)


def _size(arena: SizedArena, array: LinkedArray, firmware: Firmware) -> Iterator[Finding]:
    # TFLM uses only the aligned part of the array.
    usable, symbol = max(0, array.address + array.size - round_up(array.address)), printable(array.symbol)
    if usable < arena.needs.minimum:
        what, fix = f"the linked arena '{symbol}'", f"Declare it with {arena.size_constant} bytes."
        if usable != array.size:
            what = f"the {ALIGNMENT}-aligned part of {what}"
            fix = f"Declare it alignas({ALIGNMENT}), with {arena.size_constant} bytes."
        if array.guessed:
            fix += f" If that is not its arena, {_name_it(arena)}"
        yield _shortfall(arena, what, usable, fix)
    elif array.guessed:
        sharing = [other.name for other in firmware.arrays if other.linked == array]
        how = " as if each had it to itself" if sharing[1:] else ", which was only guessed to be its arena"
        fault = f"{', '.join(sharing)}: the minimum was compared with '{symbol}'{how}."
        subject = symbol if sharing[1:] else arena.name
        yield Unverified("arena-guessed", fault, f"To be sure, {_name_it(arena)}", subject=subject)
    if usable >= arena.needs.minimum and not array.is_size_known:
        yield Unverified(
            "arena-unsized",
            f"{arena.name}: the map does not give the size of '{symbol}'.",
            "Pass the ELF.",
            subject=arena.name,
        )


def _name_it(arena: SizedArena) -> str:
    key, owner = arena.part or "arena", "group" if arena.group else "model"
    return f"name it with 'symbols: {{{key}: NAME}}' under the {owner}."


def _shortfall(arena: SizedArena, what: str, size: int, fix: str) -> Failure:
    minimum = arena.needs.minimum
    fault = f"{what} is {format_bytes(minimum - size)} below the minimum: {size:,} of {format_bytes(minimum)}"
    return Failure("arena-too-small", f"{arena.name}: {fault}.", fix)
