"""The baked models of a link, and the owners of what their generated sources hold."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from budget.footprint.classify import Owner, classify, file_owner
from budget.footprint.kernels import row_for
from budget.linkmap.image import Piece
from budget.names import BAKED_NAMESPACE, BAKED_SUFFIX, UNREACHED
from budget.symbols import plain_name, tflm_name

_COPY = re.compile(rf"{re.escape(BAKED_SUFFIX)}(\w+)\.\d+$")
_IN_HEADER = ("Interpreter", "CreateInterpreter")


def baked_member(symbol: str) -> tuple[str, str]:
    """Return the model and the member for a symbol such as `kws::baked::Invoke`, or else two empty names."""
    scopes = plain_name(symbol).split("::")
    return (scopes[0], scopes[2]) if scopes[2:] and scopes[1] == BAKED_NAMESPACE else ("", "")


def baked_models(pieces: Iterable[Piece]) -> tuple[str, ...]:
    """Return the name of each baked model that some of these pieces belong to."""
    members = (baked_member(piece.symbol) for piece in pieces if BAKED_NAMESPACE in piece.symbol)
    return tuple(sorted({model for model, member in members if member in ("AllocateTensors", "kTables")}))


def has_interpreter(pieces: Iterable[Piece]) -> bool:
    """Whether some piece is of TFLM's own interpreter. A baked model uses only helpers that lie beside it."""
    symbols = (piece.symbol for piece in pieces if "MicroInterpreter" in piece.symbol)
    return any(tflm_name(symbol).startswith("tflite::MicroInterpreter") for symbol in symbols)


def copied_ops(code: Iterable[tuple[Piece, Owner]]) -> set[str]:
    """Return the ops of the copies among a link's kernels. Of a file's ops, those that some copy names."""
    named: dict[tuple[str, ...], set[str]] = defaultdict(set)
    for piece, owner in code:
        if _copied_from(piece):
            _, ops = row_for(plain_name(piece.symbol), owner.ops, ())
            named[owner.ops].update(ops if len(ops) == 1 else ())
    return {op for candidates, ops in named.items() for op in ops or candidates}


def _copied_from(piece: Piece) -> str:
    """Return the stem of the library's file that the piece is copied from, or "" if it is no copy."""
    found = _COPY.search(piece.section) or _COPY.search(piece.symbol)
    return found[1] if found else ""


def baked_owner(piece: Piece, models: Collection[str]) -> Owner | None:
    """Return the owner of a piece that was generated for one of these baked models, or else None.

    A copy from the library has the owner that its original has there.
    """
    if file := _copied_from(piece):
        owner = classify("", file, "", piece.symbol, in_tflm=True)
        return file_owner(plain_name(piece.symbol)) if owner == Owner("kernels") else owner
    if piece.symbol == UNREACHED:
        return Owner("kernels")
    model, member = baked_member(piece.symbol)
    if model in models and member == "kTables":
        return Owner("model")
    if model in models:
        return Owner("kernels" if member.startswith("Own") else "interpreter")
    model, _, rest = plain_name(piece.symbol).partition("::")
    return Owner("interpreter") if model in models and rest.partition("::")[0] in _IN_HEADER else None
