"""Which layout of TfLiteTensor each compilation unit has, by an ELF's debug information.

A walk of the DWARF with pyelftools takes seconds for a firmware. So only the units are told apart here, and
each is searched for references to the names of the structure's members, which takes milliseconds.
"""

import re
import struct
import zlib
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from elftools.elf.constants import SH_FLAGS

from budget.files import MIB
from budget.linkmap.elf_tables import DAMAGE, ElfTables
from budget.linkmap.image import TensorLayout

_STRUCTURE = (b"TfLiteTensor", b"quantization", b"allocation_type", b"is_variable")  # in both layouts
# Members that follow each other in only one of the layouts.
_WITHOUT_MACRO = (b"buffer_handle", b"data_is_stale")
_WITH_MACRO = (b"allocation_type", b"is_variable")
_MEMBER = 32  # bytes; more than lies between the names of two neighbouring members
_UNIT_START = 96  # bytes of a unit within which it refers to its source file
_SOURCE = re.compile(rb"(?:[^\0]{0,4096}[/\\])?([\w.+-]{1,200}\.(?:c|cc|cpp|cxx|C))\0")
_LARGEST_SECTION = 128 * MIB  # when it is decompressed
_MOST_COPIES = 16  # of one name. A linker merges them all into one
_DWARF_64, _ZLIB = 0xFFFF_FFF0, 1

# Each name, with the byte strings by which a unit may refer to it.
_Spellings = Mapping[bytes, Sequence[bytes]]


def tensor_layouts(elf: ElfTables) -> tuple[TensorLayout, ...]:
    """Return the layout in each unit that describes TfLiteTensor. What cannot be read is left out."""
    try:
        return tuple(_layouts(elf))
    except (*DAMAGE, zlib.error):
        return ()


def _layouts(elf: ElfTables) -> Iterator[TensorLayout]:
    strings = _section(elf, "str")
    if not all(name + b"\0" in strings for name in _STRUCTURE):
        return
    word = struct.Struct(f"{elf.order}I")
    spellings = {
        name: [word.pack(found.start()) for found in islice(re.finditer(name + b"\0", strings), _MOST_COPIES)]
        for name in (*_STRUCTURE, *_WITHOUT_MACRO)
    }
    tables = strings, _section(elf, "line_str")
    for name in ("info", "types"):
        for unit in _units(_section(elf, name), word):
            if (has_macro := _by_entries(unit, spellings)) is not None:
                yield TensorLayout(_source(unit[:_UNIT_START], 1, tables, word), has_macro)
    # With DWARF 5, Clang's units refer to names through a table each, which starts with the source file's.
    for unit in _units(_section(elf, "str_offsets"), word):
        if (has_macro := _by_table(unit, spellings)) is not None:
            yield TensorLayout(_source(unit[4:16], word.size, tables[:1], word), has_macro)


def _section(elf: ElfTables, name: str) -> bytes:
    """Return the content of .debug_NAME. Empty if there is none, or it is not compressed with zlib."""
    for title, header in zip(elf.names(), elf.headers, strict=True):
        if title not in (f".debug_{name}", f".zdebug_{name}"):
            continue
        content = elf.content(header)
        if title.startswith(".z"):
            start = 12  # "ZLIB" and the size
        elif not header.flags & SH_FLAGS.SHF_COMPRESSED:
            return bytes(content)
        elif struct.unpack_from(f"{elf.order}I", content)[0] == _ZLIB:
            start = 12 if elf.file.elfclass == 32 else 24
        else:
            break
        inflater = zlib.decompressobj()
        data = inflater.decompress(content[start:], _LARGEST_SECTION)
        return data if inflater.eof else b""
    return b""


def _units(section: bytes, word: struct.Struct) -> Iterator[bytes]:
    """Yield each unit of a section without its length, up to the first that is not whole."""
    start = 0
    while start + word.size <= len(section):
        (length,) = word.unpack_from(section, start)
        start += word.size
        if not 0 < length < _DWARF_64 or start + length > len(section):
            return
        yield section[start : start + length]
        start += length


def _by_entries(unit: bytes, spellings: _Spellings) -> bool | None:
    """Whether a unit's entries describe the tensor of TF_LITE_STATIC_MEMORY. None if they describe none."""
    if not all(any(each in unit for each in spellings[name]) for name in _STRUCTURE):
        return None
    if _are_neighbours(unit, *(spellings[name] for name in _WITHOUT_MACRO)):
        return False
    return _are_neighbours(unit, *(spellings[name] for name in _WITH_MACRO)) or None


def _are_neighbours(unit: bytes, firsts: Sequence[bytes], seconds: Sequence[bytes]) -> bool:
    """Whether a reference to one name comes right after one to another. Alone, either might be chance."""
    ends = (found.end() for first in firsts for found in re.finditer(re.escape(first), unit))
    return any(second in unit[end : end + _MEMBER] for end in ends for second in seconds)


def _by_table(unit: bytes, spellings: _Spellings) -> bool | None:
    """Whether a unit's table of names is for the tensor of TF_LITE_STATIC_MEMORY. None if it is for none."""

    def has(name: bytes) -> bool:
        starts = (found.start() for each in spellings[name] for found in _overlapping(each, unit))
        return any(start % 4 == 0 for start in starts)

    return not all(map(has, _WITHOUT_MACRO)) if all(map(has, _STRUCTURE)) else None


def _overlapping(text: bytes, unit: bytes) -> Iterator[re.Match[bytes]]:
    return re.finditer(b"(?=%s)" % re.escape(text), unit) if text in unit else iter(())


def _source(start: bytes, step: int, tables: Sequence[bytes], word: struct.Struct) -> str:
    """Return the name of the first source file that the start of a unit refers to, without its folder."""
    for position in range(0, len(start) - word.size + 1, step):
        (offset,) = word.unpack_from(start, position)
        for table in tables:
            # Zeros are everywhere, so the first string of a table proves nothing.
            if offset and table[offset - 1 : offset] == b"\0" and (found := _SOURCE.match(table, offset)):
                return found[1].decode()
    return ""
