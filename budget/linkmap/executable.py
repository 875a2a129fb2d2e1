"""Read a linked program so that it can be run: its memory, its symbols and its core."""

import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from elftools.elf.constants import SH_FLAGS

from budget.cores import V8, Core, core_of
from budget.linkmap.elf_tables import (
    FUNCTION,
    INIT_ARRAY,
    LABEL,
    NOBITS,
    OBJECT,
    ElfTables,
    linked_program,
)
from budget.linkmap.listing import Symbol

RISCV, XTENSA = "rv32", "xtensa"

_ABSOLUTE = 0xFFF1
_ARM_HARD_FLOAT = 0x400


class Segment(NamedTuple):
    """A range of a program's memory, with the bytes that it starts with."""

    address: int
    size: int  # what `content` leaves over is zero
    content: bytes
    writable: bool


class Executable(NamedTuple):
    """A linked program as an emulator needs it: its memory, its symbols and the core that it is for."""

    segments: tuple[Segment, ...]
    addresses: Mapping[str, int]  # by symbol, without the Thumb bit; also those that the linker script sets
    functions: tuple[Symbol, ...]  # by address
    objects: tuple[Symbol, ...] = ()  # by address
    core: str = ""  # a Cortex-M that runs its code, RISCV or XTENSA; or else what it is for
    float_registers: int = 0  # the size of the widest float that is passed in one
    constructors: tuple[tuple[int, int], ...] = ()  # the start and end of each table of static constructors
    has_doubles: bool = False  # its code may use a double-precision FPU
    stored: tuple[Segment, ...] = ()  # the image as it is flashed, at its load addresses

    def read(self, address: int, size: int) -> bytes:
        """Return the initial bytes at an address: as many of `size` as one segment holds, perhaps none."""
        for segment in self.segments:
            if 0 <= (start := address - segment.address) < len(segment.content):
                return segment.content[start : start + size]
        return b""


def symbol_at(symbols: Sequence[Symbol], address: int) -> Symbol | None:
    """Return the last symbol that starts at or below an address, if it reaches that far.

    `symbols` are sorted by address.
    """
    index = bisect.bisect_right(symbols, address, key=lambda symbol: symbol.address) - 1
    return symbols[index] if index >= 0 and address < symbols[index].address + symbols[index].size else None


def in_order(symbols: Iterable[Symbol]) -> tuple[Symbol, ...]:
    """Return the symbols sorted by address and without repeats, as `symbol_at` needs them."""
    return tuple(sorted(set(symbols)))


def read_executable(path: Path) -> Executable:
    """Read an ELF, with each section at the address where it runs, as the start-up code would leave it.

    A program that is not 32-bit and little-endian comes back with nothing but its `core`.
    """
    with linked_program(path, "Pass the linked program. A flash image takes --image and --map.") as elf:
        if elf.file.elfclass != 32 or not elf.file.little_endian:
            order, machine = "" if elf.file.little_endian else " big-endian", elf.machine.removeprefix("EM_")
            return Executable(
                segments=(), addresses={}, functions=(), core=f"{elf.file.elfclass}-bit{order} {machine}"
            )
        return _read(elf)


def _read(elf: ElfTables) -> Executable:
    loaded = [header for header in elf.headers if header.flags & SH_FLAGS.SHF_ALLOC and header.size]
    stored = sum(header.size for header in loaded if header.type != NOBITS)
    if stored > len(elf.data) or any(header.address + header.size > 2**32 for header in loaded):
        raise ValueError
    segments = (
        Segment(each.address, each.size, bytes(elf.content(each)), bool(each.flags & SH_FLAGS.SHF_WRITE))
        for each in loaded
    )
    addresses: dict[str, int] = {}
    symbols: dict[int, list[Symbol]] = {LABEL: [], OBJECT: [], FUNCTION: []}
    for name, value, size, kind, _, index in elf.symbols():
        if index and name and kind in symbols:
            addresses[name] = elf.address(value, kind)
            if index != _ABSOLUTE:
                symbols[kind].append(Symbol(addresses[name], size, name))
    core, float_registers = _core(elf)
    init_arrays = tuple((each.address, each.address + each.size) for each in elf.of_type(INIT_ARRAY))
    return Executable(
        segments=tuple(segments),
        addresses=addresses,
        functions=in_order(symbols[FUNCTION]),
        objects=in_order(each for each in (*symbols[OBJECT], *symbols[LABEL]) if each.size),
        core=core,
        float_registers=float_registers,
        constructors=constructor_tables(addresses) or init_arrays,
        has_doubles=elf.has_doubles(),
        stored=tuple(_stored(elf)),
    )


def _stored(elf: ElfTables) -> Iterator[Segment]:
    """Yield the bytes that a debugger or a flash tool writes to the device."""
    for offset, address, size in elf.loaded_segments():
        if size and address + size <= 2**32:
            content = elf.data[offset : offset + size]
            yield Segment(address, len(content), content, writable=False)


def constructor_tables(addresses: Mapping[str, int]) -> tuple[tuple[int, int], ...]:
    """Return the start and the end of each table of static constructors that the usual scripts mark out."""
    ends = (
        ("__init_priority_array_start", "__init_priority_array_end"),
        ("__init_array_start", "__init_array_end"),
        ("__zephyr_init_array_start", "__zephyr_init_array_end"),
        ("__ctors_start__", "__ctors_end__"),
    )
    return tuple(
        (addresses[start], addresses[end]) for start, end in ends if {start, end} <= addresses.keys()
    )


def _core(elf: ElfTables) -> tuple[str, int]:
    """Return the program's `core` and its `float_registers`."""
    machine, flags = elf.machine.removeprefix("EM_"), elf.file["e_flags"]
    if machine == "RISCV":
        return ("RV32E", 0) if flags & 8 else (RISCV, 2 * (flags & 6))
    if machine == "XTENSA":
        return XTENSA, 0
    if machine != "ARM":
        return f"machine {machine}", 0
    # A file that does not say is given the core that runs the most.
    core = core_of(elf.machine, {"TAG_CPU_ARCH": V8.tags[0], **elf.arm_attributes()})
    return arm_core_name(core), 8 if flags & _ARM_HARD_FLOAT else 0


def arm_core_name(core: Core | None) -> str:
    """Return what `Executable.core` says of a program for this Arm core."""
    if not (core and core.architecture):
        return "an Arm core that is no Cortex-M"
    return core.cpu if core.emulated_as else f"Arm{core.architecture.name}"
