"""Link libraries on paper: which sections would `--gc-sections` keep for each of many sets of roots?

A set of root sets is a bit mask. Whatever two root sets keep apart, they keep together, so one walk answers
for every combination.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from budget.linkmap.archive import Archive
from budget.linkmap.objects import InputSection, ObjectFile, read_object
from budget.target import round_up

Node = TypeVar("Node")

_WORD = 4


class Library:
    """An archive whose members are read when they are needed."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self._read: dict[int, ObjectFile] = {}
        self.index = archive.index or {
            name: number
            for number in reversed(range(len(archive.members)))
            for name in self.member(number).defines
        }

    def member(self, number: int) -> ObjectFile:
        """Return the object file at this position in the archive. Each is parsed only once."""
        if number not in self._read:
            self._read[number] = read_object(*self.archive.members[number], self.archive.path)
        return self._read[number]

    def members(self) -> list[ObjectFile]:
        """Return every object file, in the archive's order."""
        return [self.member(number) for number in range(len(self.archive.members))]


class Kept(NamedTuple):
    """Bytes that the link keeps if it has any of the root sets in `mask`."""

    library: Library
    file: ObjectFile
    section: InputSection
    size: int  # less than the section's for one of its merged constants
    padding: int  # what is likely to lie in front of it
    mask: int


def kept_by(libraries: Sequence[Library], roots: Sequence[Sequence[str]]) -> Iterator[Kept]:
    """Yield everything that some root set keeps, in the order of the link. The first set is in every link."""
    link = _Link(libraries)
    for symbols in roots:
        link.include(symbols)
    masks = link.masks(roots)
    constants: dict[tuple[bytes, int], Kept] = {}
    address = 0
    for file, library in link.files.items():
        for section in file.sections:
            if not (mask := masks.get(section, 0)):
                continue
            if section.constants is None:
                # Each link has its own addresses. This one stands for all, and beyond a word the mean does.
                padding = -address % min(section.alignment, _WORD) + max(section.alignment - _WORD, 0) // 2
                address += -address % min(section.alignment, _WORD) + section.size
                yield Kept(library, file, section, size=section.size, padding=padding, mask=mask)
            for constant in section.constants or ():
                size = round_up(len(constant), section.alignment)
                key = constant, section.alignment
                first = constants.get(key) or Kept(library, file, section, size=size, padding=0, mask=0)
                constants[key] = first._replace(mask=first.mask | mask)
    yield from _without_tails(constants)


def _without_tails(constants: Mapping[tuple[bytes, int], Kept]) -> Iterator[Kept]:
    """Yield the constants that take bytes of their own.

    The linker points a string into a longer one that ends with it.
    """
    backwards = sorted((alignment, text[::-1]) for text, alignment in constants)
    for (alignment, text), (next_alignment, longer) in zip(
        backwards, [*backwards[1:], (0, b"")], strict=False
    ):
        kept = constants[text[::-1], alignment]
        if alignment == next_alignment == 1 and longer.startswith(text):
            host = constants[longer[::-1], alignment].mask
            if host & 1 or not kept.mask & ~host:
                continue
        yield kept


class _Link:
    """The members that a linker would take from some libraries, and the symbols that they define."""

    def __init__(self, libraries: Sequence[Library]) -> None:
        self._libraries = libraries
        self.files: dict[ObjectFile, Library] = {}
        self._definitions: dict[str, tuple[ObjectFile, InputSection]] = {}
        self._groups: dict[str, ObjectFile] = {}

    def include(self, symbols: Iterable[str]) -> None:
        """Take the members that define these symbols, in the libraries' order, then those that they need."""
        wanted = set(symbols)
        while found := sorted(filter(None, map(self._provider, wanted - self._definitions.keys()))):
            wanted = set()
            for position, number, name in found:
                library = self._libraries[position]
                if name not in self._definitions and (file := library.member(number)) not in self.files:
                    self._add(file, library)
                    wanted.update(file.needs)

    def _provider(self, name: str) -> tuple[int, int, str] | None:
        places = ((at, library.index.get(name)) for at, library in enumerate(self._libraries))
        return next(((at, number, name) for at, number in places if number is not None), None)

    def _add(self, file: ObjectFile, library: Library) -> None:
        self.files[file] = library
        for name, section in file.defines.items():
            if section.group and self._groups.setdefault(section.group, file) is not file:
                continue
            earlier = self._definitions.get(name)
            if not earlier or (name in earlier[0].weak and name not in file.weak):
                self._definitions[name] = file, section

    def masks(self, roots: Sequence[Sequence[str]]) -> dict[InputSection, int]:
        """Return, for each section that is kept, a mask with a bit for each root set that keeps it."""
        edges = {
            section: [*section.near, *(target for _, target in self._defined(section.far))]
            for file in self.files
            for section in file.sections
        }
        imports = {file: [other for other, _ in self._defined(file.needs)] for file in self.files}
        masks: dict[InputSection, int] = {}
        for bit, symbols in enumerate(roots):
            defined = self._defined(symbols)
            # A member's constructors run even if only dead code brought it into the link.
            members = _reachable([file for file, _ in defined], imports)
            constructors = [s for file in members for s in file.sections if s.is_constructor]
            for section in _reachable([*(section for _, section in defined), *constructors], edges):
                masks[section] = masks.get(section, 0) | 1 << bit
        return masks

    def _defined(self, names: Iterable[str]) -> list[tuple[ObjectFile, InputSection]]:
        return [self._definitions[name] for name in names if name in self._definitions]


def _reachable(starts: Sequence[Node], edges: Mapping[Node, Sequence[Node]]) -> set[Node]:
    seen, waiting = set(starts), list(starts)
    while waiting:
        for node in edges[waiting.pop()]:
            if node not in seen:
                seen.add(node)
                waiting.append(node)
    return seen
