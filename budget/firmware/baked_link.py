"""Compare a link with the library that a model was baked with."""

from collections import defaultdict
from pathlib import Path

from budget.bake.library_code import archive_digest, code_digest
from budget.bake.result import Baked, LibraryCode
from budget.config.settings import Measuring
from budget.errors import printable
from budget.footprint.classify import base_name, file_of, tflm_files
from budget.linkmap.archive import read_archive
from budget.linkmap.image import Image, Piece
from budget.symbols import plain_name
from budget.target import round_up

_ALIGNMENTS = (2, 4, 8, 16, 32, 64)


def other_archive(baked: Baked, image: Image, settings: Measuring) -> str | None:
    """Return the map's name for TFLM's archive, if that file is found and is not the baked model's."""
    pieces = [piece for piece in image.pieces() if piece.archive]
    needed, tflm = {code.name for code in baked.code}, tflm_files(pieces)
    archives = {
        piece.archive
        for piece in pieces
        if piece.symbol in needed or (file_of(piece) in tflm and "tflite" in piece.symbol)
    }
    # The digest does not cover the further archives that the settings name.
    further = {path.name for path in settings.sources}
    found = {name: _files_called(name, image.path) for name in archives if base_name(name) not in further}
    files = (file for each in found.values() for file in each)
    if any(archive_digest(read_archive(file)) == baked.library for file in files):
        return None
    return min(found) if found and all(found.values()) else None


def _files_called(archive: str, map_file: Path) -> list[Path]:
    """Return the files that a map may mean by a path. The linker ran in the map's folder, or in one above."""
    places = dict.fromkeys(folder / archive for folder in map_file.resolve().parents)
    return [path for path in places if path.is_file()]


def other_functions(baked: Baked, image: Image) -> list[str]:
    """Return the library's functions that the link has with other bytes, or in a map with another size."""
    linked: dict[str, list[Piece]] = defaultdict(list)
    for piece in image.pieces():
        for name in (piece.symbol, *piece.aliases):
            linked[name].append(piece)
    # A function of the user's that is local to its file may have the same name.
    others = (c for c in baked.code if linked[c.name] and not any(_is(c, p, image) for p in linked[c.name]))
    return sorted({printable(plain_name(code.name)) for code in others})


def _is(code: LibraryCode, piece: Piece, image: Image) -> bool:
    """Whether the piece may be this function."""
    if content := image.read(piece.address, code.size):
        return code_digest(bytes(content), code.addresses) == code.digest
    if not piece.section.endswith(code.name):  # the map may count its neighbours with it
        return piece.size >= code.size
    # The assembler pads a section to its alignment.
    return any(piece.size == round_up(code.size, step) for step in _ALIGNMENTS if not piece.address % step)
