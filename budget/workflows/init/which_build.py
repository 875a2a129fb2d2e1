"""Tell which board and which variant a map is of, by its build and the folders that it lies in."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from budget.config import Config
from budget.config.entry import fold
from budget.errors import BudgetError, listed, printable
from budget.evidence.zephyr import Build, build_of
from budget.files import MIB, peek

_BUILD_TYPES = ("debug", "release", "relwithdebinfo", "minsizerel")  # CMake's
_BUILD_TYPE = re.compile(rb"^CMAKE_BUILD_TYPE:\w+=([\w.+-]+)", re.MULTILINE)


def maps_of_build(paths: Sequence[Path], top: Path, config: Config, has_rivals: bool) -> list[Path]:
    """Return the maps that may be of the board and the variant in use: the newest may be another's.

    `has_rivals` says that the file names other boards too.
    """
    if config.board and paths:
        known = {fold(board.name) for board in (config.board, *config.boards)}
        boards = {path: _boards_of(path, top, known) for path in paths}
        paths = _of("board", config.board.name, boards, has_rivals=has_rivals)
    if config.variant and paths:
        # Beside a debug variant, a release build is another one even if the file does not list it.
        others = _BUILD_TYPES if fold(config.variant) in _BUILD_TYPES else ()
        names = {config.variant, *config.variants, *others}
        paths = _of("variant", config.variant, {path: variants_of(path, top, names) for path in paths})
    return list(paths)


def variants_of(path: Path, top: Path, names: Collection[str]) -> set[str]:
    """Return a map's variant, folded: its Zephyr build's, or the names that its path or CMake gives it."""
    known, words = set(map(fold, names)), _words(path, top)
    if build := build_of(path):
        return {fold(Build(build).build_type)}
    if whole := known & set(words):
        return whole
    parts = {name for name in known if any(f"-{name}-" in f"-{word}-" for word in words)}
    longest = {name for name in parts if not any(name in other for other in parts - {name})}
    return longest or known & {_build_type(path, top)}


def _boards_of(path: Path, top: Path, known: set[str]) -> set[str]:
    if build := build_of(path):
        name = fold(Build(build).board)
        if name in known or any("/" in each for each in known):
            return {name}
    return known & set(_words(path, top))


def _of(what: str, name: str, named: dict[Path, set[str]], *, has_rivals: bool = True) -> list[Path]:
    """Return the maps that have this name, or else those that have none."""
    own = [path for path, names in named.items() if fold(name) in names]
    unnamed = [path for path, names in named.items() if not names]
    if not own and (not unnamed or (has_rivals and unnamed[1:])):
        found = listed([printable(path.as_posix()) for path in named], 3)
        raise BudgetError(
            f"no map is known to be of the {what} {name} (found: {found})", fix="Name it with --map."
        )
    return own or unnamed


def _folders(path: Path, top: Path) -> list[Path]:
    """Return the folders that a map lies in, from its own up to the project's, which is left out."""
    project = Path(os.path.realpath(top))
    return [each for each in Path(os.path.realpath(path)).parents if not project.is_relative_to(each)]


def _words(path: Path, top: Path) -> list[str]:
    return [fold(name) for name in (path.stem, *(folder.name for folder in _folders(path, top)))]


def _build_type(path: Path, top: Path) -> str:
    caches = (folder / "CMakeCache.txt" for folder in (*_folders(path, top), top))
    cache = next(filter(os.path.isfile, caches), None)
    found = _BUILD_TYPE.search(peek(cache, MIB)) if cache else None
    return fold(found[1].decode()) if found else ""
