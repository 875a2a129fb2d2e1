"""The members of a static library, in the `ar` formats of GNU, LLVM and BSD."""

import struct
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Struct

from budget.errors import BudgetError
from budget.files import LIBRARY_LIMIT, read_bytes

MAGIC, THIN_MAGIC = b"!<arch>\n", b"!<thin>\n"

_HEADER = 60
_INDEX, _LONG_NAMES = b"/", b"//"
_TABLES = (_INDEX, _LONG_NAMES, b"/SYM64/")


class Archive(Struct, frozen=True):
    """A static library: the name and the bytes of each member, in order, and its index of symbols."""

    path: Path
    members: tuple[tuple[str, memoryview], ...]  # names may repeat: an archive keeps no folders
    index: Mapping[str, int]  # the first member that defines each symbol; empty if there is no GNU index


def read_archive(path: Path) -> Archive:
    """Read a static library, and a thin one's members from their own files.

    Raises BudgetError if it cannot.
    """
    data = read_bytes(path, "library", LIBRARY_LIMIT)
    if not data.startswith((MAGIC, THIN_MAGIC)):
        raise BudgetError(
            "this is not a static library", file=path, fix="Give the .a file, as libtensorflow-microlite.a."
        )
    try:
        return _archive(path, data)
    except (ValueError, LookupError, struct.error):
        raise BudgetError("the library is truncated or damaged", file=path, fix="Build it again.") from None


def _archive(path: Path, data: bytes) -> Archive:
    is_thin = data.startswith(THIN_MAGIC)
    tables: dict[bytes, bytes] = {}
    members: list[tuple[str, memoryview]] = []
    numbers: dict[int, int] = {}
    for offset, label, content in _entries(data, is_thin):
        if label in _TABLES:
            tables[label] = bytes(content)
            continue
        if label.startswith(b"#1/"):  # BSD puts a long name in front of the content
            length = int(label[3:])
            label, content = bytes(content[:length]).rstrip(b"\0"), content[length:]
        elif label.startswith(b"/"):
            names, start = tables[_LONG_NAMES], int(label[1:].split()[0])
            label = names[start : names.index(b"\n", start)]
        name = label.removesuffix(b"/").decode(errors="replace").replace("\\", "/")
        if is_thin:
            content = memoryview(read_bytes(path.parent / name, "thin library's member", LIBRARY_LIMIT))
        numbers[offset] = len(members)
        members.append((name, content))
    index = _index(tables[_INDEX], numbers) if _INDEX in tables else {}
    return Archive(path, tuple(members), index)


def _entries(data: bytes, is_thin: bool) -> Iterator[tuple[int, bytes, memoryview]]:
    offset = len(MAGIC)
    while offset < len(data):
        header, start = data[offset : offset + _HEADER], offset + _HEADER
        label, size = header[:16].rstrip(), int(header[48:58])
        if is_thin and label not in _TABLES:
            size = 0
        if header[58:] != b"`\n" or not start <= start + size <= len(data):
            raise ValueError
        yield offset, label, memoryview(data)[start : start + size]
        offset = start + size + size % 2


def _index(table: bytes, numbers: Mapping[int, int]) -> dict[str, int]:
    (count,) = struct.unpack_from(">I", table)
    offsets = struct.unpack_from(f">{count}I", table, 4)
    index: dict[str, int] = {}
    for name, offset in zip(table[4 + 4 * count :].split(b"\0"), offsets, strict=False):
        index.setdefault(name.decode(errors="replace"), numbers[offset])
    return index
