"""Where an ESP-IDF project has a component, and in which version."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from budget.evidence import Files

_MANIFEST, _LOCK = "idf_component.yml", "dependencies.lock"
_VERSION = r"""version: *["']?(\d+\.\d+\.\d+[\w~.+-]*)"""


class Component(NamedTuple):
    """A component of a project, as far as the project shows it."""

    folder: Path | None  # None if it has not been downloaded
    version: str  # empty if it is not known
    source: str  # of the version


def places(project: Path, names: tuple[str, ...]) -> Iterator[Path]:
    """Yield where a component may be, in ESP-IDF's order: the project's own comes before a managed one."""
    for parent in ("components", "managed_components"):
        yield from (project / parent / f"{owner}{name}" for name in names for owner in ("", "espressif__"))


def manifest_version(folder: Path, files: Files) -> str:
    """Return the version in a component's manifest. Empty if it has none, as in some git checkouts."""
    found = re.search(f"(?m)^{_VERSION}", files.text(folder / _MANIFEST))
    return found[1] if found else ""


def find_component(project: Path, names: tuple[str, ...], files: Files) -> Component:
    """Return the component with one of these names. The first is its name in Espressif's registry."""
    for folder in places(project, names):
        if files.exists(folder / "CMakeLists.txt") or files.exists(folder / _MANIFEST):
            return Component(folder, manifest_version(folder, files), f"{folder.name}/{_MANIFEST}")
    # The lock is committed where the components are not.
    entry = rf"(?m)^  espressif/{names[0]}: *\r?\n(?:    .*\n)*?    {_VERSION}"
    found = re.search(entry, files.text(project / _LOCK))
    return Component(None, found[1] if found else "", _LOCK)
