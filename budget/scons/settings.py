"""budget.yaml and the BUDGET_ construction variables, as dependencies that SCons can track."""

from __future__ import annotations

import contextlib
import json
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from SCons.Errors import StopError
from SCons.Node import Node
from SCons.Util import flatten

from budget.errors import BudgetError
from budget.files import MIB, find_settings, read_bytes
from budget.scons.actions import one_line_errors
from budget.scons.cache import UNTIL_FAILURE, Cache, stamp
from budget.scons.paths import literal

if TYPE_CHECKING:
    from budget.config import Config

PREFIX = "BUDGET_"


class Settings:
    """The settings of one builder call. Its paths are relative to the top folder, where actions run."""

    def __init__(self, env: Any) -> None:
        self._env = env
        self._top = env.Dir("#")
        self._variables = {
            key: self._plain(key, value)
            for key, value in sorted(item for item in env.items() if item[0].startswith(PREFIX))
            if value not in (None, "", [], ())
        }
        with one_line_errors(), contextlib.chdir(self._top.abspath):
            if f"{PREFIX}CONFIG" not in env and (default := find_settings(Path())):
                self._variables[f"{PREFIX}CONFIG"] = [default.as_posix()]
            self.facts = self._facts()

    def config(self) -> Config:
        """Return the full settings, for an action."""
        from budget.scons.snapshot import load

        return load(self._variables)

    def file(self, path: str) -> Any:
        """Return the node for one of the paths in `facts`."""
        if Path(self._top.abspath, path).is_dir():
            raise StopError(f"{path}: this is a folder. Name the file.")
        return self._env.fs.File(literal(path), self._top)

    def folder(self, path: str) -> Any:
        """Return the node for one of the folders in `facts`."""
        return self._env.fs.Dir(literal(path), self._top)

    def signature(self, facts: object) -> Any:
        """Return a node that changes when `facts` or this package do. `--debug=explain` prints it."""
        node = self._env.Value(json.dumps([self.facts["package"], facts], sort_keys=True))
        # RT-Thread's project generators walk the dependencies, and ask each for its file and suffix.
        node.rfile, node.abspath = lambda: node, f"{self._top.abspath}/budget.settings"
        return node

    def _facts(self) -> dict[str, Any]:
        files = self._variables.get(f"{PREFIX}CONFIG", ())
        contents = [_content(Path(file)) for file in files]
        cache = Cache(Path(self._top.abspath), self._variables, contents)
        facts: dict[str, Any] | None = None if None in contents else cache.recall()
        if facts is None or any(stamp(file) != known for file, known in facts["watched"]):
            from budget.scons.snapshot import take

            facts = take(self.config())
            cache.keep(facts)
        if facts["needs"]["include_dirs"] and not facts["needs"]["library"]:
            # A search of the tree for its library takes too long to repeat in a build that works.
            UNTIL_FAILURE.append(cache)
        return facts

    def _plain(self, key: str, value: object) -> list[str]:
        """Return a variable as a list of strings."""
        items = [item for item in flatten([value]) if item is not None]
        if key in _path_variables(self._top.abspath):
            return [self._path(item) for item in items]
        return [self._env.subst(str(item)) for item in items]

    def _path(self, item: Any) -> str:
        if not isinstance(item, Node):
            text = self._env.subst(item) if isinstance(item, str) else literal(str(item))
            item = self._env.fs.Entry(text, self._top)
        # Under VariantDir, a source file's node names a copy that is not there yet, and may never be.
        if not item.has_builder() and Path(item.srcnode().abspath).exists():
            item = item.srcnode()
        return str(item.get_path(self._top))


@cache
def _path_variables(top: str) -> list[str]:
    cache = Cache(Path(top))
    names: list[str] | None = cache.recall()
    if names is None:
        from budget.scons.snapshot import PATH_VARIABLES

        cache.keep(names := PATH_VARIABLES)
    return names


def budget_settings(env: Any, **variables: object) -> Any:
    """Return the settings in force, as plain attributes, with their `.defines` and `.needs`."""
    facts = Settings(env.Override(variables)).facts
    core = facts["config"]["core"]
    core = core and core | {"flags": facts["core_flags"]}
    derived = {"defines": facts["defines"], "needs": facts["needs"], "core": core}
    return _as_attributes(facts["config"] | derived)


def _as_attributes(value: object) -> object:
    if isinstance(value, dict):
        return SimpleNamespace(**{key: _as_attributes(item) for key, item in value.items()})
    return [_as_attributes(item) for item in value] if isinstance(value, list | tuple) else value


def _content(path: Path) -> bytes | None:
    """Return a file's bytes, or None if it cannot be read. Loading it will then say why."""
    try:
        return read_bytes(path, "configuration", 16 * MIB)
    except BudgetError:
        return None
