"""Which of the C library's files a link holds only for TFLM's sake, by the calls that its program shows."""

from __future__ import annotations

import bisect
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from budget.config.settings import TFLM_COMPONENTS
from budget.errors import BudgetError
from budget.firmware.state import Link
from budget.footprint.classify import classify, file_of, tflm_files
from budget.linkmap.image import Piece

if TYPE_CHECKING:
    from budget.linkmap.executable import Executable

_File = tuple[str, str]
_TFLM, _REST = ("", "(TFLM)"), ("", "(the rest)")  # all else than the C library, as if in two files


def only_for_tflm(link: Link, staying: Collection[str] = ()) -> list[Piece] | None:
    """Return the pieces of the C library that would go with TFLM's code. None without a map and a program.

    `staying` are those of TFLM's components that would not go.
    """
    from budget.linkmap.flash_image import read_program  # with the reader of ELF files

    if not (link.program and link.has_map):
        return None
    try:
        program = read_program(link.program, link.image.path if link.is_flash_image else None)
    except BudgetError:
        return None
    pieces = sorted((piece for piece in link.image.pieces() if piece.size), key=lambda piece: piece.address)
    files = _files(pieces, set(TFLM_COMPONENTS) - set(staying))
    uses = _uses(program, pieces, files)
    going = _used_by([_TFLM], uses)
    going -= _used_by(uses.keys() - going - {_TFLM}, uses)
    return [piece for piece, file in zip(pieces, files, strict=True) if file in going]


def _uses(program: Executable, pieces: Sequence[Piece], files: Sequence[_File]) -> dict[_File, set[_File]]:
    """Return the files whose functions or variables each file uses. The pieces are in order of address."""
    from budget.emulate.finished.calls import Calls

    starts = [piece.address for piece in pieces]

    def file_at(address: int) -> _File:
        return files[bisect.bisect_right(starts, address) - 1]

    uses: dict[_File, set[_File]] = defaultdict(set)
    for function, callees in Calls(program).callees.items():
        # In a function that calls TFLM, an assertion is taken to be inlined from TFLM's headers.
        if _TFLM in map(file_at, callees) and (asserts := callees & {program.addresses.get("__assert_func")}):
            uses[_TFLM].update(map(file_at, asserts))
            callees -= asserts
        uses[file_at(function)].update(map(file_at, callees))
    # A variable, such as errno, is used by the code that holds its address.
    code: dict[_File, bytearray] = defaultdict(bytearray)
    for address, size, _ in program.functions:
        code[file_at(address)] += program.read(address, size)
    for piece, file in zip(pieces, files, strict=True):
        for user in () if file in code else code:
            if piece.address.to_bytes(4, "little") in code[user]:
                uses[user].add(file)
    return uses


def _files(pieces: Sequence[Piece], going: Collection[str]) -> list[_File]:
    """Return the file of each piece of the C library, and for any other whether it goes or stays."""
    tflm = tflm_files(pieces)
    owners = (classify(p.archive, p.object, p.section, p.symbol, file_of(p) in tflm)[0] for p in pieces)
    return [
        file_of(piece) if owner == "libraries" else _TFLM if owner in going else _REST
        for piece, owner in zip(pieces, owners, strict=True)
    ]


def _used_by(users: Iterable[_File], uses: Mapping[_File, set[_File]]) -> set[_File]:
    """Return the files of the C library that these files use, themselves or through others of it."""
    queue, found = list(users), set[_File]()
    for user in queue:
        new = uses.get(user, set()) - found - {_TFLM, _REST}
        found |= new
        queue += new
    return found
