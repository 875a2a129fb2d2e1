"""Read a flash image, raw or ESP-IDF's, as a program that can be run. Its map supplies the names."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from budget.cores import V8, architecture_in, usual_core
from budget.errors import BudgetError
from budget.files import MIB, read_bytes
from budget.linkmap import esp_image
from budget.linkmap.assignments import assignments
from budget.linkmap.executable import (
    RISCV,
    XTENSA,
    Executable,
    Segment,
    arm_core_name,
    constructor_tables,
    in_order,
    read_executable,
)
from budget.linkmap.image import Image, Kind
from budget.linkmap.listing import Symbol
from budget.linkmap.reader import read_image

_LIMIT = 256 * MIB
_ESP_CHIPS_WITH_FPU = (18, 32)  # of those with a RISC-V core: the ESP32-P4 and the S31
_FORMAT = re.compile(r"\nOUTPUT\(.* (\S+)\)")
_CODE = re.compile(r"\.(text|iram|time_critical|ramfunc|RamFunc|itcm|tcm\.text|after_vectors)|i\.")
_CLONE = re.compile(r"\.(?:constprop|isra|part)\b")
_CONSTRUCTORS = re.compile(r"\.(init_array|ctors)\b")
# The folder of the compiler's own libraries is all that a map says of the core.
_ARM_LIBRARIES = re.compile(r"thumb[/\\](v[\w.-]+)(\+dp)?")
_FIX = "Pass the application's image and the map of the same link, or else its ELF with --elf."


def read_program(path: Path, map_path: Path | None) -> Executable:
    """Return the program in an ELF file, or in a flash image if its map is given."""
    return read_flash_image(path, map_path) if map_path else read_executable(path)


def read_flash_image(path: Path, map_path: Path) -> Executable:
    """Return the program in a flash image, with the symbols of its map, which has to be GNU ld's."""
    data, link = read_bytes(path, "image", _LIMIT), read_image(map_path)
    if data.startswith(b"\x7fELF"):
        raise BudgetError("this is an ELF file, not a flash image", file=path, fix="Pass it with --elf.")
    output = _FORMAT.search(link.text)
    if output is None:
        raise BudgetError(
            f"a map of {link.linker} does not say enough to run an image", file=map_path, fix="Use --elf."
        )
    if any(section.end > 2**32 for section in link.sections):
        raise BudgetError("this is not the map of a 32-bit program", file=map_path, fix=_FIX)
    is_esp = data.startswith(esp_image.MAGIC) and "arm" not in output[1]
    try:
        flashed = () if is_esp else (Segment(_base(data, link), len(data), data, writable=False),)
        stored = list(_raw_segments(flashed[0], link) if flashed else _esp_segments(data, link))
    except ValueError:
        raise BudgetError(
            f"it is truncated, or is not what {map_path} describes", file=path, fix=_FIX
        ) from None
    functions, objects, tables = [], [], []
    for piece in link.pieces():
        if piece.kind in (Kind.INPUT, Kind.LINKER) and piece.size:
            clone = "".join(_CLONE.findall(piece.section))  # whose arguments need not be the original's
            symbols = [
                Symbol(piece.address, piece.size, name + clone) for name in (piece.symbol, *piece.aliases)
            ]
            if _CONSTRUCTORS.match(piece.section):
                tables.append((piece.address, piece.address + piece.size))
            elif _CODE.match(piece.section) and not piece.section.endswith(".literal"):
                functions += symbols
            elif piece.symbol and not piece.section.startswith(".literal"):
                objects += symbols
    addresses = {symbol.name: symbol.address for symbol in (*objects, *functions) if symbol.name}
    addresses |= assignments(link)
    core, float_registers = _core(output[1], link.text)
    if is_esp and core == RISCV and int.from_bytes(data[12:14], "little") in _ESP_CHIPS_WITH_FPU:
        float_registers = 4
    return Executable(
        segments=(
            *(Segment(section.address, section.size, b"", writable=True) for section in link.sections),
            *stored,
        ),
        addresses=addresses,
        functions=in_order(functions),
        objects=in_order(objects),
        core=core,
        float_registers=float_registers,
        constructors=constructor_tables(addresses) or tuple(tables),
        has_doubles=any(doubles for _, doubles in _ARM_LIBRARIES.findall(link.text)),
        stored=flashed,
    )


def _base(data: bytes, link: Image) -> int:
    """Return where a raw image starts: at the lowest address where anything is stored, as objcopy has it."""
    # A map does not always show that a section has no content, so one that is far from the code is left out.
    stored = [(each.load_address, each) for each in link.sections if each.load_address is not None]
    code = min(address for address, section in stored if any(_CODE.match(p.section) for p in section.pieces))
    return min(address for address, _ in stored if address > code - len(data))


def _raw_segments(image: Segment, link: Image) -> Iterator[Segment]:
    """Yield the stored sections of a raw image, or raise ValueError if it lacks one that it must have."""
    for section in link.sections:
        if section.load_address is None:
            continue
        start = section.load_address - image.address
        content = image.content[start : start + section.size] if start >= 0 else b""
        if len(content) == section.size:
            yield Segment(section.address, section.size, content, writable=True)
        elif any(piece.section.startswith((".text", ".rodata", ".data")) for piece in section.pieces):
            raise ValueError


def _esp_segments(data: bytes, link: Image) -> Iterator[Segment]:
    """Return the segments of an ESP-IDF image, or raise ValueError if they do not hold the map's code."""
    written, _ = esp_image.written_segments(data)
    segments = [Segment(address, len(content), content, writable=True) for address, content in written]
    for piece in link.pieces():
        is_code = piece.section.startswith(".text")
        if is_code and not any(0 <= piece.address - each.address < each.size for each in segments):
            raise ValueError
    return iter(segments)


def _core(output_format: str, text: str) -> tuple[str, int]:
    """Return the program's `core` and its `float_registers`, as far as the map shows them."""
    if output_format == "elf32-xtensa-le":
        return XTENSA, 0
    if output_format == "elf32-littleriscv":
        if "ilp32d" in text:
            return RISCV, 8
        return RISCV, 4 if "ilp32f" in text else 0
    if output_format != "elf32-littlearm":
        return output_format, 0
    folders = Counter(_ARM_LIBRARIES.findall(text)).most_common(1)
    name, has_doubles = folders[0][0] if folders else (V8.folder, "")
    architecture = architecture_in(name)
    core = usual_core(architecture, "fpv5-d16" if has_doubles else "") if architecture else None
    return arm_core_name(core), 8 if re.search(r"[/\\]hard\b", text) else 0
