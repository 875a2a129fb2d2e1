"""Choose, among the files of a project, the link and the models that its firmware is made of."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import NamedTuple

from budget.config import Config
from budget.config.entry import fold
from budget.errors import BudgetError, ModelRefused, listed, printable
from budget.files import decode_text, peek
from budget.footprint.attribution import Attribution
from budget.footprint.regions import lay_out
from budget.footprint.result import Footprint, ModelSymbols
from budget.linkmap.reader import read_image
from budget.model.reader import SOURCE_SUFFIXES, read_model
from budget.names import name_from
from budget.workflows.check import elf_beside

_HEAD = 32_768  # bytes of a source file, within which its array is declared
# What TFLM's examples call their variables, and so what most applications do. A map does not show statics.
_USUAL_GLOBALS = ("model", "interpreter", "input", "output", "resolver", "arena", "tensor_arena", "g_model")
_MOST_MAPS = 12  # that are read in search of one with TFLM


class Candidate(NamedTuple):
    """A model file that the firmware may run, and the model's size in bytes."""

    path: Path
    size: int


class Link(NamedTuple):
    """A map, the ELF that goes with it if there is one, and what they show."""

    map: Path
    elf: Path | None
    footprint: Footprint


def read_candidates(paths: Sequence[Path], notes: list[str]) -> list[Candidate]:
    """Read the model files, and return each model once. Those that cannot be read get a line in `notes`.

    A .tflite file is preferred to its C array, which was made from it.
    """
    found: dict[bytes, Candidate] = {}
    for path in sorted(paths, key=lambda path: (path.suffix.lower() != ".tflite", len(path.parts))):
        try:
            data = read_model(path).data
        except ModelRefused:
            data = path.read_bytes()  # it is refused again once it is known to be the firmware's
        except BudgetError as error:
            notes.append(f"Left out: {error}")
            continue
        # An array may end in padding, or in a string's NUL.
        found.setdefault(data.rstrip(b"\0"), Candidate(path, len(data)))
    return list(found.values())


def namespaces(models: Sequence[Candidate], link: Link | None) -> tuple[str, ...]:
    """Return a name for each model, after its file.

    If a global of the firmware had it, nothing would compile.
    """
    symbols = link.footprint.symbols() if link else ()
    taken, names = {*_USUAL_GLOBALS, *(item.symbol.partition("(")[0] for _, _, item in symbols)}, list[str]()
    for model in models:
        stem = name_from(model.path.stem)
        is_array = model.path.suffix.lower() in SOURCE_SUFFIXES
        own = set(re.findall(r"(\w+)\s*\[", decode_text(peek(model.path, _HEAD)))) if is_array else set()
        stem = f"{stem}_net" if stem in taken | own else stem
        numbered = (f"{stem}_{number}" if number > 1 else stem for number in count(1))
        names.append(next(n for n in numbered if n not in taken and n.upper() not in map(str.upper, names)))
    return tuple(names)


def read_link(path: Path, elf: Path | None, candidates: Sequence[Candidate]) -> Link:
    """Read a map, with the given ELF or else a matching one beside it, and look for the models in it."""
    image = None
    if elf is None:
        elf = elf_beside(path)  # which may be of another link
        with suppress(BudgetError):
            image = read_image(path, elf) if elf.is_file() else None
        elf = elf if image else None
    image = image or read_image(path, elf)
    # An array whose name says nothing is still known by its size.
    hints = [[ModelSymbols("model", size=each.size)] for each in candidates]
    attribution = Attribution(image, lay_out(image, ()), ())
    footprints = (attribution.footprint(hint) for hint in ([], *hints))
    first = next(footprints)
    return Link(path, elf, first if first.models else next((f for f in footprints if f.models), first))


def given_link(path: Path | str | None, elf: Path | str | None, models: Sequence[Candidate]) -> Link | None:
    """Return the link that the user names, if any."""
    if elf and not path:
        raise BudgetError("--elf goes with a map", fix="Name that too, with --map.")
    return read_link(Path(path), Path(elf) if elf else None, models) if path else None


def maps_of_board(paths: Sequence[Path], top: Path, config: Config, has_rivals: bool) -> Sequence[Path]:
    """Return the maps that may be of the board in use, by their paths: the newest may be another board's."""
    if not (config.board and paths):
        return paths
    name, known = config.board.name, {fold(board.name) for board in config.boards}
    named = {path: known & set(map(fold, (*path.relative_to(top).parts, path.stem))) for path in paths}
    own = [path for path in paths if fold(name) in named[path]]
    unnamed = [path for path in paths if not named[path]]
    if not own and (not unnamed or (has_rivals and unnamed[1:])):
        found = listed([printable(path.as_posix()) for path in paths], 3)
        raise BudgetError(
            f"no map is known to be of the board {name} (found: {found})", fix="Name it with --map."
        )
    return own or unnamed


def newest_link(paths: Sequence[Path], candidates: Sequence[Candidate], notes: list[str]) -> Link | None:
    """Return the newest map that holds TFLM or a model, or else the newest: a boot loader has a map too."""
    links, faults = [], []
    for path in sorted(paths, key=os.path.getmtime, reverse=True)[:_MOST_MAPS]:
        try:
            links.append(read_link(path, None, candidates))
        except BudgetError as error:
            faults.append(f"Left out: {error}")
            continue
        if links[-1].footprint.has_tflm or links[-1].footprint.models or links[-1].footprint.is_eon:
            links = links[-1:]
            break
    if not links:
        notes += faults
        return None
    if len(paths) > 1:
        notes.append(f"Of {len(paths)} maps, {links[0].map.as_posix()} was used. --map names another.")
    return links[0]


def linked_models(candidates: Sequence[Candidate], link: Link | None, notes: list[str]) -> list[Candidate]:
    """Return the candidates that the link holds, or all of them if it holds none."""
    if link and link.footprint.is_eon:
        notes += (f"Left out: {each.path.as_posix()}, since EON needs no model file." for each in candidates)
        return []
    arrays = link.footprint.models if link else ()
    held = [each for each in candidates if any(array.is_of_size(each.size) for array in arrays)]
    if held:
        others = (each for each in candidates if each not in held)
        notes += (f"Left out: {each.path.as_posix()}, which the link does not hold." for each in others)
    elif arrays and candidates:
        notes.append("No model file is of the size of the model in the link. Check the list of models.")
    elif len(candidates) > 1:
        notes.append("Every model that was found is listed. Remove those that the firmware does not run.")
    return held or list(candidates)
