"""What the user's files show of how their TFLM is built.

Each module yields the `Reading`s that are defined here. Start with `tree`, for TFLM's source. `esp_idf` reads
an ESP-IDF project, with the help of `components`. `zephyr` reads a Zephyr build, with the help of
`compile_commands`. `arduino` reads a sketch. `linked_names` and `esp_names` read the symbols of a link.
"""

import os
from pathlib import Path
from typing import NamedTuple

from budget.files import MIB, decode_text, read_bytes


class Reading(NamedTuple):
    """One thing that the build shows."""

    name: str  # a field of Target; "logging", "tflm" or "fpu"; or "quirk", for one more of its quirks
    value: object
    source: str
    is_firm: bool = True  # if not, it is only the usual case, and a setting may differ


class Files:
    """Reads files that need not exist, and remembers which were asked for: a build has to watch them."""

    def __init__(self) -> None:
        self.asked: list[Path] = []

    def exists(self, path: Path) -> bool:
        """Whether there is a regular file at this path, which is remembered either way."""
        self.asked.append(path)
        return os.path.isfile(path)  # noqa: PTH113

    def text(self, *paths: Path) -> str:
        """Return the text of the first of these files that exists and is not empty, or else ""."""
        found = next((path for path in paths if self.exists(path) and path.stat().st_size), None)
        return decode_text(read_bytes(found, "file", 16 * MIB)) if found else ""
