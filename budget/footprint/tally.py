"""Add owned bytes up into components, parts and contributors."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from budget.footprint.classify import File, base_name
from budget.footprint.result import ComponentUse
from budget.linkmap.image import file_name
from budget.records.link import Contributor, Memory, Part
from budget.symbols import demangle

_CMAKE_FOLDER = re.compile(r"CMakeFiles/[^/]+\.dir/")
_DEEPEST = 16  # folders in a short name


class Row(NamedTuple):
    """The component and the part that some bytes are charged to. The other fields are those of `Part`."""

    component: str
    part: str
    ops: tuple[str, ...] = ()
    fills: str = ""
    folder: str = ""


Entry = tuple[str, str, Memory, int]  # symbol, file, memory and bytes
Tally = dict[Row, list[Entry]]


def add_up(tally: Tally, order: Sequence[str]) -> tuple[ComponentUse, ...]:
    """Return the components that have bytes, in the given order."""
    readable = demangle(entry[0] for entries in tally.values() for entry in entries)
    parts: dict[str, list[Part]] = {name: [] for name in order}
    for row, entries in tally.items():
        parts[row.component].append(_part(row, entries, readable))
    return tuple(
        ComponentUse(
            name,
            sum(part.flash for part in rows),
            sum(part.sram for part in rows),
            tuple(sorted(rows, key=lambda part: (-part.flash - part.sram, part.name))),
        )
        for name, rows in parts.items()
        if rows
    )


def _part(row: Row, entries: list[Entry], readable: Mapping[str, str]) -> Part:
    # Symbols are merged after demangling, as a constructor has several mangled names.
    merged: dict[tuple[str, str], list[int]] = {}
    for symbol, file, memory, size in entries:
        merged.setdefault((readable.get(symbol, symbol), file), [0, 0])[memory == "sram"] += size
    ranked = sorted([(-flash - sram, key, flash, sram) for key, (flash, sram) in merged.items()])
    contributors = tuple([Contributor(*key, flash, sram) for _, key, flash, sram in ranked])
    flash, sram = map(sum, zip(*merged.values(), strict=True))
    return Part(row.part, flash, sram, contributors, row.ops, row.fills, row.folder)


def short_names(files: Iterable[File]) -> dict[File, str]:
    """Return each file without its folders, but for as many as tell two loose objects of one name apart."""
    sharing: dict[str, list[File]] = defaultdict(list)
    for archive, member in files:
        sharing[file_name(base_name(archive), base_name(member))].append((archive, member))
    names = {}
    for name, group in sharing.items():
        if len(group) == 1 or group[0][0]:
            names.update(dict.fromkeys(group, name))
            continue
        paths = [member.split("/") for _, member in group]
        depth = next(
            (n for n in range(2, _DEEPEST) if len({tuple(p[-n:]) for p in paths}) == len(paths)), _DEEPEST
        )
        names.update((file, "/".join(path[-depth:])) for file, path in zip(group, paths, strict=True))
    return names


def folders(objects: Iterable[str]) -> dict[str, str]:
    """Return each object's folder, without the start that all share and without CMake's own folders."""
    paths = {path: posixpath.dirname(_CMAKE_FOLDER.sub("", path)).lstrip("/") for path in objects}
    shared = posixpath.commonpath(list(paths.values())) if paths else ""
    return {
        path: posixpath.normpath(folder).removeprefix(shared).strip("/") or "."
        for path, folder in paths.items()
    }
