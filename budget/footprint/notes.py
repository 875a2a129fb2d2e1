"""The notes on an attribution: what was guessed, and which bytes may have another owner."""

import re
from collections.abc import Collection, Iterator, Sequence

from budget.errors import printable
from budget.footprint.result import ComponentUse, Footprint
from budget.linkmap.image import LTO, Kind
from budget.records.link import Total

# The smallest real TFLM has over 2 KB in each of these components, which are built around these classes.
_CLASSES = {"interpreter": "MicroInterpreter", "allocator": "MicroAllocator"}
_NEXT_TO_NOTHING, _REAL_KERNELS = 256, 4096

UNNAMED_LTO = "LTO, no symbol"
REASONS = {
    Kind.PADDING: "padding",
    Kind.LINKER: "written by the linker",
    Kind.POOL: "merged strings and constants",
    Kind.UNLISTED: "not listed in the map",
}
_EXPLANATIONS = {
    UNNAMED_LTO: "come from link-time optimisation and have no symbol. The ELF, or -ffunction-sections and "
    "-fdata-sections on the link command, would name more of them",
    REASONS[Kind.POOL]: "are strings and constants that lld merged. Its map does not say whose they are",
    REASONS[Kind.UNLISTED]: "lie inside sections, but on no row of the map",
}


def notes(footprint: Footprint, has_lto: bool) -> Iterator[str]:
    """Yield a sentence on each thing that was guessed, or that the map could not show."""
    if has_lto:
        yield "This link used LTO, so bytes are attributed by symbol, and inlined code counts for its caller."
    if footprint.is_eon:
        yield (
            "Edge Impulse's EON has compiled this firmware's model into code. It has no model file and no "
            "interpreter, so it is budgeted from the map alone."
        )
    if other := footprint.component("other"):
        for part in other.parts:
            if part.name in _EXPLANATIONS:
                yield f"{part.flash + part.sram:,} B of 'other' {_EXPLANATIONS[part.name]}."
    for role, arrays in (("model", footprint.models), ("arena", footprint.arenas)):
        for array in arrays:
            name = printable(array.symbol)
            if not array.is_size_known:
                yield f"The map does not give the size of '{name}': {array.size:,} B may be too much."
            if array.pointer_only:
                yield f"The arena '{name}' is only a pointer: the map cannot show what is allocated for it."
            elif array.guessed:
                yield f"The {role} '{name}' ({array.size:,} B) was guessed, by its name or its size."


def unrecognised(rows: Sequence[ComponentUse]) -> tuple[str, ...]:
    """Return those of the interpreter and the allocator whose code must be counted under another name."""
    flash = {row.name: row.flash for row in rows}
    small = tuple(name for name in _CLASSES if flash.get(name, 0) < _NEXT_TO_NOTHING)
    if not small or flash.get("kernels", 0) >= _REAL_KERNELS:
        return small
    others = (row for row in rows if row.name not in _CLASSES)
    symbols = " ".join(item.symbol for row in others for part in row.parts for item in part.contributors)
    return tuple(name for name in small if re.search(rf"{_CLASSES[name]}(::|\d)", symbols))


def unsure(rows: Sequence[ComponentUse], joined: Collection[str]) -> Iterator[tuple[str, str, Total]]:
    """Yield the bytes that count for one component, and may be another's.

    Each item is the reason, that component and the size.
    """
    for row in rows:
        if row.name in ("model", "arena"):
            continue
        items = [item for part in row.parts for item in part.contributors]
        suspects = {
            "lld does not say whose strings it merged": [
                item for part in row.parts if part.name == REASONS[Kind.POOL] for item in part.contributors
            ],
            "LTO moves code between components": [item for item in items if item.object == LTO],
            **{f"{file} joins TFLM's files": [i for i in items if i.object == file] for file in joined},
        }
        for reason, found in suspects.items():
            if found:
                yield reason, row.name, Total(sum(i.flash for i in found), sum(i.sram for i in found))
