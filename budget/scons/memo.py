"""Results kept between runs of scons, beside its own signature file.

Importing PyYAML and reading budget.yaml would add a third to a build that has nothing to do.
"""

import contextlib
import functools
import hashlib
import json
import os
from pathlib import Path
from typing import Any

import SCons.SConsign
from SCons.Script import GetOption

import budget
from budget.errors import BudgetError
from budget.files import write_files

_FILE_NAME = ".sconsign.budget.json"
_KEPT = 32  # results; each board or model that is built has its own


@functools.cache
def package_digest() -> str:
    """What identifies this code. The version does not: it stays the same through edits and git installs."""
    digest = hashlib.sha256()
    for folder, subfolders, names in os.walk(Path(budget.__file__).parent):
        subfolders[:] = sorted(name for name in subfolders if name != "__pycache__")
        for name in sorted(names):
            if name.endswith((".py", ".yaml", ".json")):
                digest.update(Path(folder, name).read_bytes())
    return f"{budget.__version__}+{digest.hexdigest()[:16]}"


class Memo:
    """The place for the one result that follows from `inputs`."""

    def __init__(self, top: Path, *inputs: object) -> None:
        self._key = hashlib.sha256(repr((package_digest(), *inputs)).encode()).hexdigest()
        self._path = (top / (SCons.SConsign.DB_Name or ".sconsign")).with_name(_FILE_NAME)

    def recall(self) -> Any:
        """The result, or None."""
        return self._read().get(self._key)

    def keep(self, result: object) -> None:
        if GetOption("no_exec") or GetOption("clean"):
            return
        results = [*self._read().items(), (self._key, result)]
        # A tree that cannot be written to costs time, and nothing else.
        with contextlib.suppress(BudgetError):
            write_files({self._path: json.dumps(dict(results[-_KEPT:]))})

    def _read(self) -> dict[str, Any]:
        try:
            results = json.loads(self._path.read_bytes())
        except (OSError, ValueError):
            return {}
        return results if isinstance(results, dict) else {}
