"""Choose, among the files of a project, the link and the models that its firmware is made of."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path
from typing import NamedTuple

from budget.errors import BudgetError, ModelRefused
from budget.files import decode_text, peek
from budget.footprint.attribution import Attribution
from budget.footprint.regions import lay_out
from budget.footprint.result import Footprint, LinkedArray, ModelSymbols
from budget.linkmap.beside import read_with_elf
from budget.linkmap.reader import MAP_LIMIT, read_image
from budget.model.reader import SOURCE_SUFFIXES, read_model
from budget.names import name_from
from budget.workflows.init.search import Finds

_HEAD = 32_768  # bytes of a source file, within which its array is declared
# What TFLM's examples call their variables, and so what most applications do. A map does not show statics.
_USUAL_GLOBALS = ("model", "interpreter", "input", "output", "resolver", "arena", "tensor_arena", "g_model")
_MOST_MAPS = 12  # that are read in search of one with TFLM
_MOST_PROGRAMS = 12  # that are tried with a map whose ELF is not beside it
_SIGN_OF_TFLM = re.compile(rb"tflite|TfLite")


class Candidate(NamedTuple):
    """A model file that the firmware may run, and the model's bytes."""

    path: Path
    data: bytes

    def is_in(self, array: LinkedArray) -> bool:
        """Whether a linked array has these bytes or, if the link does not show them, as many."""
        if array.content is None:
            return array.is_of_size(len(self.data))
        data = self.data.rstrip(b"\0")
        return array.content[: len(data)] == data


class Link(NamedTuple):
    """A map, the ELF that goes with it if there is one, and what they show."""

    map: Path
    elf: Path | None
    footprint: Footprint
    mentions: Callable[[str], bool]  # whether the map has a text

    @property
    def infers(self) -> bool:
        """Whether it holds TFLM or a model, as a boot loader does not."""
        return bool(self.footprint.has_tflm or self.footprint.models or self.footprint.is_eon)

    def held(self, candidates: Sequence[Candidate]) -> list[Candidate]:
        """Return those of the candidates that it holds."""
        return [each for each in candidates if any(map(each.is_in, self.footprint.models))]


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
        found.setdefault(data.rstrip(b"\0"), Candidate(path, data))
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


def read_link(
    path: Path, elf: Path | None, candidates: Sequence[Candidate], programs: Sequence[Path] = ()
) -> Link:
    """Read a map, and look for the models in it.

    Without `elf`, the one of the same link is looked for beside the map, and then among `programs`.
    """
    if elf:
        image = read_image(path, elf)
    else:
        likely = sorted(programs, key=lambda each: (each.stem != path.stem, each.parent != path.parent))
        image, elf = read_with_elf(path, likely[:_MOST_PROGRAMS])
    # An array whose name says nothing is still known by its size.
    hints = [[ModelSymbols("model", size=len(each.data))] for each in candidates]
    attribution = Attribution(image, lay_out(image, ()), ())
    footprints = (attribution.footprint(hint) for hint in ([], *hints))
    first = next(footprints)
    return Link(
        path, elf, first if first.models else next((f for f in footprints if f.models), first), image.mentions
    )


def given_link(
    path: Path | str | None,
    elf: Path | str | None,
    models: Sequence[Candidate],
    programs: Sequence[Path] = (),
) -> Link | None:
    """Return the link that the user names, if any."""
    if elf and not path:
        raise BudgetError("--elf goes with a map", fix="Name that too, with --map.")
    return read_link(Path(path), Path(elf) if elf else None, models, programs) if path else None


def best_link(finds: Finds, candidates: Sequence[Candidate], notes: list[str]) -> Link | None:
    """Return the map that holds one of the models, or else one that holds TFLM or any model, or else any.

    Among equals the project's own go before those in folders of samples, and then the newest is taken.
    A sample's map that holds no model and no TFLM is never taken.
    """
    own, samples = (
        sorted(each, key=os.path.getmtime, reverse=True) for each in (finds.maps, finds.sample_maps)
    )
    paths = [*own, *samples]
    if len(paths) > _MOST_MAPS:
        paths.sort(key=lambda path: not _SIGN_OF_TFLM.search(peek(path, min(path.stat().st_size, MAP_LIMIT))))
    links, faults = [], []
    for path in paths[:_MOST_MAPS]:
        try:
            link = read_link(path, None, candidates)
        except BudgetError as error:
            if path in own:
                faults.append(f"Left out: {error}")
            continue
        if link.infers or path in own:
            links.append(link)
        if link.held(candidates) or (link.infers and not candidates):
            break
    if not links:
        notes += faults
        return None
    best = max(links, key=lambda link: (bool(link.held(candidates)), link.infers))
    if len(paths) > 1:
        notes.append(f"Of {len(paths)} maps, {best.map.as_posix()} was used. --map names another.")
    return best if best.elf or not finds.programs else read_link(best.map, None, candidates, finds.programs)


def linked_models(
    candidates: Sequence[Candidate], link: Link | None, finds: Finds, notes: list[str]
) -> list[Candidate]:
    """Return the models that the link holds, be they among the samples. If it holds none, the candidates."""
    if link and link.footprint.is_eon:
        notes += (f"Left out: {each.path.as_posix()}, since EON needs no model file." for each in candidates)
        return []
    arrays, held = (link.footprint.models, link.held(candidates)) if link else ((), [])
    if link and len(held) < len(arrays):
        lacking = [array for array in arrays if not any(each.is_in(array) for each in held)]
        samples = read_candidates(finds.sample_models(), [])
        held += filter(None, (next((each for each in samples if each.is_in(a)), None) for a in lacking))
        held = list(dict.fromkeys(held))
    if held:
        others = (each for each in candidates if each not in held)
        notes += (f"Left out: {each.path.as_posix()}, which the link does not hold." for each in others)
    elif arrays and candidates and not shows_other_models(link, candidates):
        notes.append("No model file is of the size of the model in the link. Check the list of models.")
    elif len(candidates) > 1 and not arrays:
        notes.append("Every model that was found is listed. Remove those that the firmware does not run.")
    return held or list(candidates)


def shows_other_models(link: Link | None, candidates: Sequence[Candidate]) -> bool:
    """Whether the ELF shows the bytes of the link's models, and none of them is a candidate."""
    if not (link and link.footprint.models) or link.held(candidates):
        return False
    return all(array.content is not None and not array.guessed for array in link.footprint.models)


def linked_tree(trees: Sequence[Path], link: Link | None, top: Path) -> Path | None:
    """Return the project's only TFLM tree, or else the only one that the map names."""
    if link and trees[1:]:
        trees = [tree for tree in trees if link.mentions(f"{tree.relative_to(top).as_posix()}/")]
    # A managed component is found each time, and is not there in a fresh checkout.
    return trees[0] if len(trees) == 1 and "managed_components" not in trees[0].parts else None
