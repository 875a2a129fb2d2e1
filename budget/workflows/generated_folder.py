"""The folder that `generate` writes to: the names that files need there, and the files that it holds."""

import re
from pathlib import Path

from budget.codegen.text import MARK, include_guard
from budget.config import Config
from budget.evidence.arduino import is_sketch
from budget.files import decode_text, is_same_file, peek
from budget.names import ROUTINES_OPTIONS, ROUTINES_SOURCE

_BANNER_WITHIN = 16_384  # bytes; a project may put its licence above it
_OF_A_MODEL = re.compile(r"([A-Za-z]\w*)_(?:(?:resolver|arena|model|startup)\.h|model\.(?:cc|cpp))", re.ASCII)


def spelt_for(folder: Path, name: str) -> str:
    """Return a file's name in this folder. An Arduino sketch needs .cpp, unless it has the .cc already."""
    is_compiled = _sketch_part(folder) in ("", "src")
    return name.replace(".cc", ".cpp") if is_compiled and not (folder / name).exists() else name


def sketch_notes(folder: Path) -> list[str]:
    """Return a note if this folder is in an Arduino sketch, but is none that the sketch compiles."""
    if part := _sketch_part(folder):
        return (
            []
            if part == "src"
            else [f"A sketch does not compile {part}/. Generate into its own folder, or into src/."]
        )
    return []


def _sketch_part(folder: Path) -> str | None:
    """Return the sketch's subfolder that this one lies in: "" for its own, and None outside a sketch."""
    folder = folder.resolve()
    sketch = next((each for each in (folder, *folder.parents[:2]) if is_sketch(each)), None)
    return "".join(folder.relative_to(sketch).parts[:1]) if sketch else None


def start_of(path: Path) -> str:
    """Return as much of a file's text as may hold the banner. Empty if it cannot be read."""
    return decode_text(peek(path, _BANNER_WITHIN))


def earlier_files(folder: Path, config: Config, *, of_any_model: bool) -> list[str]:
    """Return the names of the generated files in a folder that these settings answer for, sorted.

    Those are the files of its models and their groups, unless they are asked for `of_any_model`.
    """
    owners = {name for kind in ("model", "resolver", "arena") for name in config.owners(kind)}
    try:
        paths = sorted(folder.iterdir())
    except OSError:  # it is not there yet, or writing to it will say what is wrong
        return []
    names = []
    for path in paths:
        if found := _OF_A_MODEL.fullmatch(path.name):
            # A link to another model's file belongs to the folder that it leads to.
            is_ours = found[1] in owners or (of_any_model and not path.is_symlink())
            if is_ours and _has_its_first_name(path) and not _holds_a_model(path, config):
                names.append(path.name)
        elif path.name in (ROUTINES_SOURCE, ROUTINES_OPTIONS) and MARK in start_of(path):
            names.append(path.name)
    return names


def _has_its_first_name(path: Path) -> bool:
    """Whether a file was generated under this name. A copy under another is the user's."""
    text = start_of(path)
    own = include_guard(path.name) if path.suffix == ".h" else f'"{path.stem}.h"'
    return MARK in text and own in text


def _holds_a_model(path: Path, config: Config) -> bool:
    """Whether a file is an array that the settings read a model from, or that array's header."""
    return any(
        is_same_file(path.with_suffix(suffix), m.path) for m in config.models for suffix in (".cc", ".cpp")
    )
