"""The files of this package: those that other programs read, and what identifies all of them."""

import functools
import hashlib
import os
from pathlib import Path

FOLDER = Path(__file__).absolute().parent
_SUFFIXES = (".py", ".yaml", ".json", ".css", ".js", ".cc", ".inc", ".ld", ".rsp", ".cmake")

FILES = {
    "cmake": FOLDER / "cmake" / "Budget.cmake",
    "zephyr": FOLDER / "sdks" / "zephyr",
    "esp-idf": FOLDER / "sdks" / "esp_idf" / "budget",  # ESP-IDF names a component after its folder
    "schema": FOLDER / "config" / "budget.schema.json",
    "keep": FOLDER / "emulate" / "keep.rsp",
}


@functools.cache
def package_digest() -> str:
    """Return a hash of the package's files, which identifies this code.

    The version does not: it stays the same through edits and git installs.
    """
    content = b"".join(Path(path).read_bytes() for path, _, _ in package_files())
    return hashlib.sha256(content).hexdigest()[:16]


@functools.cache
def package_files(folder: str = str(FOLDER)) -> list[tuple[str, int, int]]:
    """Return the path, size and time of each file of the package: far quicker to come by than its content."""
    files = []
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        if entry.name.endswith(_SUFFIXES):
            files.append((entry.path, entry.stat().st_size, entry.stat().st_mtime_ns))
        elif entry.is_dir() and entry.name != "__pycache__":
            files += package_files(entry.path)
    return files
