"""Find the ELF that was linked together with a map."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from budget.errors import BudgetError
from budget.linkmap.image import Image
from budget.linkmap.reader import read_image

ELF_SUFFIXES = (".elf", ".axf", ".out")
_OUTPUT = re.compile(r"\nOUTPUT\((?:.*[/\\])?([^/\\\n]+) \S+\)")


def read_with_elf(map_path: Path, elsewhere: Iterable[Path] = ()) -> tuple[Image, Path | None]:
    """Read a map with the first ELF of the same link, beside it or among `elsewhere`. Return that ELF too.

    If there is none, the map is read alone.
    """
    stem = map_path.stem.removesuffix(".elf")
    usual = [map_path.parent / f"{stem}{suffix}" for suffix in (*ELF_SUFFIXES, "")]
    if found := next(_of_same_link(map_path, usual), None):
        return found
    alone = read_image(map_path)
    # GNU ld's map names its output, by a path from wherever the linker was started.
    output = _OUTPUT.match(alone.text, max(alone.text.rfind("\nOUTPUT("), 0))
    named = [map_path.parent / output[1]] if output else []
    others = (path for path in (*named, *elsewhere) if path not in usual)
    return next(_of_same_link(map_path, others), (alone, None))


def _of_same_link(map_path: Path, programs: Iterable[Path]) -> Iterator[tuple[Image, Path]]:
    for path in filter(os.path.isfile, programs):
        try:
            yield read_image(map_path, path), path
        except BudgetError:
            continue  # it is left from another link, or is no ELF. A fault in the map is met again without it
