"""Break the application down by folder and library, as finely as a short table allows."""

import posixpath
from collections import defaultdict
from collections.abc import Sequence

from budget.records.link import Part

_MOST_ROWS = 12


def by_folder(parts: Sequence[Part]) -> list[Part]:
    """Return a row for each library and each folder, largest first. The largest folders are opened first."""
    groups = _opened(parts, 0)
    while closed := [path for path, inside in groups.items() if inside[1:] and _fits(groups, path)]:
        path = max(closed, key=lambda path: sum(part.flash + part.sram for part in groups[path]))
        groups |= _opened(groups.pop(path), len(path))
    rows = (
        Part(_title(inside), sum(part.flash for part in inside), sum(part.sram for part in inside), ())
        for inside in groups.values()
    )
    return sorted(rows, key=lambda row: (-row.flash - row.sram, row.name))


def _path(part: Part) -> tuple[str, ...]:
    if part.folder in ("", "."):
        return (part.name,)
    return *part.folder.split("/"), part.name.rpartition("/")[2]


def _opened(parts: Sequence[Part], depth: int) -> dict[tuple[str, ...], list[Part]]:
    groups = defaultdict(list)
    for part in parts:
        groups[_path(part)[: depth + 1]].append(part)
    return dict(groups)


def _fits(groups: dict[tuple[str, ...], list[Part]], path: tuple[str, ...]) -> bool:
    inside = _opened(groups[path], len(path))
    return path not in inside and len(groups) + len(inside) - 1 <= max(_MOST_ROWS, len(groups))


def _title(parts: Sequence[Part]) -> str:
    if not parts[1:]:
        return "/".join(_path(parts[0]))
    return f"{posixpath.commonpath([part.folder for part in parts])}/"
