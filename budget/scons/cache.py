"""Results kept between runs of scons, beside its own signature file.

Importing PyYAML and reading budget.yaml would add a third to a build that has nothing to do.
"""

import contextlib
import hashlib
import json
from pathlib import Path
from typing import Any

import SCons.SConsign
from SCons.Script import GetOption

from budget.errors import BudgetError
from budget.files import write_files
from budget.installed import package_files

_FILE_NAME = ".sconsign.budget.json"
_KEPT = 32  # results; each board or model that is built has its own


class Cache:
    """The place for the one result that follows from `inputs`."""

    def __init__(self, top: Path, *inputs: object, is_lasting: bool = False) -> None:
        """Find the place from the top folder and the inputs.

        A result that `is_lasting` outlives an upgrade of this package.
        """
        self._key = hashlib.sha256(repr((is_lasting or package_files(), *inputs)).encode()).hexdigest()
        self._path = (top / (SCons.SConsign.DB_Name or ".sconsign")).with_name(_FILE_NAME)

    def recall(self) -> Any:
        """Return the result that was kept for these inputs, or None."""
        return self._read().get(self._key)

    def keep(self, result: object) -> None:
        """Store the result, which must be JSON values. A dry run and a clean store nothing."""
        if GetOption("no_exec") or GetOption("clean"):
            return
        results = [*(item for item in self._read().items() if item[0] != self._key), (self._key, result)]
        # A tree that cannot be written to costs time, and nothing else.
        with contextlib.suppress(BudgetError):
            write_files({self._path: json.dumps(dict(results[-_KEPT:]))})

    def _read(self) -> dict[str, Any]:
        try:
            results = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            return {}
        return results if isinstance(results, dict) else {}


UNTIL_FAILURE: list[Cache] = []  # the results to forget if this build fails, since they may be why


def stamp(path: str | Path) -> list[int] | None:
    """Return a file's size and time, which change when it does. None if there is no such file."""
    try:
        status = Path(path).stat()
    except OSError:
        return None
    return [status.st_size, status.st_mtime_ns]
