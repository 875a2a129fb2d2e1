"""Read a linked program so that it can be run: its memory, its symbols and its core."""

import bisect
import io
import re
import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from budget.errors import BudgetError
from budget.files import read_bytes
from budget.linkmap.elf import DAMAGE, ELF_LIMIT, string_at
from budget.linkmap.listing import Symbol

RISCV, XTENSA = "rv32", "xtensa"
ARMV8_1 = "Armv8.1-M"

_LABEL, _OBJECT, _FUNCTION = 0, 1, 2
_ABSOLUTE = 0xFFF1
_CPU_ARCH, _PROFILE, _FP_ARCH = 6, 7, 10  # tags of Arm's build attributes
_ARM_CORES = {
    10: "cortex-m3",
    11: "cortex-m0plus",
    12: "cortex-m0plus",
    13: "cortex-m4",
    16: "cortex-m23",
    17: "cortex-m33",
    21: ARMV8_1,
}
_FPV5 = (7, 8)
_ARM_HARD_FLOAT = 0x400


class Segment(NamedTuple):
    address: int
    size: int  # what `content` leaves over is zero
    content: bytes
    writable: bool


class Executable(NamedTuple):
    segments: tuple[Segment, ...]
    addresses: Mapping[str, int]  # by symbol, without the Thumb bit; also those that the linker script sets
    functions: tuple[Symbol, ...]  # by address
    objects: tuple[Symbol, ...] = ()  # by address
    core: str = ""  # a Cortex-M that runs its code, RISCV or XTENSA; or else what it is for
    float_registers: int = 0  # the size of the widest float that is passed in one
    constructors: tuple[tuple[int, int], ...] = ()  # the start and end of each table of static constructors

    def read(self, address: int, size: int) -> bytes:
        """As much of it as one segment holds."""
        for segment in self.segments:
            if 0 <= (start := address - segment.address) < len(segment.content):
                return segment.content[start : start + size]
        return b""


def symbol_at(symbols: Sequence[Symbol], address: int) -> Symbol | None:
    index = bisect.bisect_right(symbols, address, key=lambda symbol: symbol.address) - 1
    return symbols[index] if index >= 0 and address < symbols[index].address + symbols[index].size else None


def in_order(symbols: Iterable[Symbol]) -> tuple[Symbol, ...]:
    return tuple(sorted(set(symbols)))


def read_executable(path: Path) -> Executable:
    """Each section is at the address where it runs, as the start-up code would leave it."""
    data = read_bytes(path, "ELF", ELF_LIMIT)
    fix = "Pass the linked program."
    if not data.startswith(b"\x7fELF"):
        raise BudgetError(
            "this is not an ELF file", file=path, fix=f"{fix} A flash image takes --image and --map."
        )
    try:
        elf = ELFFile(io.BytesIO(data))
        if elf["e_type"] == "ET_REL":
            raise BudgetError("this is an object file, not a linked program", file=path, fix=fix)
        if elf.elfclass != 32 or not elf.little_endian:
            order = "" if elf.little_endian else " big-endian"
            return Executable((), {}, (), core=f"{elf.elfclass}-bit{order} {_machine(elf)}")
        return _read(elf, data)
    except DAMAGE:
        raise BudgetError("the ELF is truncated or damaged", file=path, fix="Link again.") from None


def _read(elf: ELFFile, data: bytes) -> Executable:
    layout, table = elf.structs.Elf_Shdr, elf["e_shoff"]
    starts = range(table, table + elf["e_shnum"] * layout.sizeof(), layout.sizeof())
    headers = [layout.parse(data[start : start + layout.sizeof()]) for start in starts]

    def content(header: Any) -> bytes:
        if header.sh_type == "SHT_NOBITS":
            return b""
        if header.sh_offset + header.sh_size > len(data):
            raise ValueError
        return data[header.sh_offset : header.sh_offset + header.sh_size]

    def of_type(name: str) -> list[Any]:
        return [header for header in headers if header.sh_type == name]

    loaded = [header for header in headers if header.sh_flags & SH_FLAGS.SHF_ALLOC and header.sh_size]
    stored = sum(header.sh_size for header in loaded if header.sh_type != "SHT_NOBITS")
    if stored > len(data) or any(header.sh_addr + header.sh_size > 2**32 for header in loaded):
        raise ValueError
    segments = (
        Segment(each.sh_addr, each.sh_size, content(each), bool(each.sh_flags & SH_FLAGS.SHF_WRITE))
        for each in loaded
    )
    addresses: dict[str, int] = {}
    symbols: dict[int, list[Symbol]] = {_LABEL: [], _OBJECT: [], _FUNCTION: []}
    for header in of_type("SHT_SYMTAB")[:1]:
        names = content(headers[header.sh_link])
        for offset, value, size, info, index in struct.iter_unpack("<IIIBxH", content(header)):
            if index and offset and (kind := info & 0xF) in symbols:
                name = string_at(names[offset : offset + 4096] + b"\0", 0)
                addresses[name] = value & ~1 if kind == _FUNCTION and _machine(elf) == "ARM" else value
                if index != _ABSOLUTE:
                    symbols[kind].append(Symbol(addresses[name], size, name))
    attributes = b"".join(map(content, of_type("SHT_ARM_ATTRIBUTES")[:1]))
    core, float_registers = _core(elf, attributes)
    return Executable(
        tuple(segments),
        addresses,
        in_order(symbols[_FUNCTION]),
        in_order(each for each in (*symbols[_OBJECT], *symbols[_LABEL]) if each.size),
        core,
        float_registers,
        constructor_tables(addresses)
        or tuple((each.sh_addr, each.sh_addr + each.sh_size) for each in of_type("SHT_INIT_ARRAY")),
    )


def constructor_tables(addresses: Mapping[str, int]) -> tuple[tuple[int, int], ...]:
    """Those that the usual linker scripts mark out."""
    ends = (
        ("__init_priority_array_start", "__init_priority_array_end"),
        ("__init_array_start", "__init_array_end"),
        ("__zephyr_init_array_start", "__zephyr_init_array_end"),
        ("__ctors_start__", "__ctors_end__"),
    )
    return tuple(
        (addresses[start], addresses[end]) for start, end in ends if {start, end} <= addresses.keys()
    )


def _machine(elf: ELFFile) -> str:
    return str(elf["e_machine"]).removeprefix("EM_")


def _core(elf: ELFFile, attributes: bytes) -> tuple[str, int]:
    machine, flags = _machine(elf), elf["e_flags"]
    if machine == "RISCV":
        return ("RV32E", 0) if flags & 8 else (RISCV, 2 * (flags & 6))
    if machine != "ARM":
        return XTENSA if machine == "XTENSA" else f"machine {machine}", 0
    tags = dict(_arm_attributes(attributes))
    core = _ARM_CORES.get(tags.get(_CPU_ARCH, 17), "")
    if not core or tags.get(_PROFILE, ord("M")) != ord("M"):
        core = "an Arm core that is no Cortex-M"
    elif core == "cortex-m4" and tags.get(_FP_ARCH) in _FPV5:
        core = "cortex-m7"
    return core, 8 if flags & _ARM_HARD_FLOAT else 0


def _arm_attributes(section: bytes) -> Iterator[tuple[int, int]]:
    """The leading tags, which come in order. pyelftools' reader never ends on a length of zero."""
    found = re.search(rb"aeabi\0\x01....(?:[\x43\x04\x05][^\0]*\0)*((?:[\x06-\x0a].)*)", section, re.DOTALL)
    return zip(found[1][::2], found[1][1::2], strict=True) if found else iter(())
