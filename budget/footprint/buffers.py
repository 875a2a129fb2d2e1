"""Find the model arrays and tensor arenas in a link."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from budget.errors import BudgetError, printable, suggest
from budget.footprint.hints import ModelSymbols
from budget.footprint.regions import Span
from budget.linkmap.image import Piece
from budget.linkmap.names import plain_name

Role = Literal["model", "arena"]

_GENERATED: dict[Role, str] = {"model": "kModelData", "arena": "arena"}
_POINTER = 8  # bytes, at most
_SMALLEST = 128  # no model or arena is smaller
_NOT_AN_ARRAY = re.compile(r"\.(text|literal|iram|ARM\.|gcc_except)|i\.|.*\.(str\d+\.\d+|cst\d+)$")
_COMPILER_DATA = ("_ZT", "_ZGV", "vtable ", "typeinfo ", "guard variable ")
# Certain names count anywhere; likely ones only beside TFLM, since Bluetooth Mesh has models and malloc arenas.
_CERTAIN = {"model": re.compile(r"tflite|^gmodel$|modeldata$"), "arena": re.compile(r"tensor(arena|pool)")}
_LIKELY = {"model": re.compile(r"model|network"), "arena": re.compile(r"arena|activationbuf")}
_POINTER_NAME = re.compile(r"arena(ptr|buf|buffer)?$")


class Placed(NamedTuple):
    """A piece of the user's own, where it is at run time."""

    piece: Piece
    span: Span


@dataclass(frozen=True, slots=True)
class Find:
    role: Role
    placed: Placed
    model: str | None
    guessed: bool

    @property
    def pointer_only(self) -> bool:
        return self.role == "arena" and self.placed.piece.size <= _POINTER


def find_buffers(
    placed: Sequence[Placed], models: Sequence[ModelSymbols], has_tflm: bool, path: Path
) -> list[Find]:
    """By the user's symbols, else by the generated ones, else by a guess."""
    data = [
        p
        for p in placed
        if not _NOT_AN_ARRAY.match(p.piece.section) and not p.piece.symbol.startswith(_COMPILER_DATA)
    ]
    by_name: dict[str, list[Placed]] = {}
    for item in data:
        for symbol in (item.piece.symbol, *item.piece.aliases):
            for name in {symbol, plain_name(symbol)}:
                by_name.setdefault(name, []).append(item)
    suffix = f"::{_GENERATED['model']}"
    generated = [name.removesuffix(suffix) for name in by_name if name.endswith(suffix)]

    finds: list[Find] = []
    for role in _GENERATED:
        known, lacking = [], []
        for model in models:
            named = model.model if role == "model" else model.arena
            item = (
                _named(named, by_name, role, model, path)
                if named
                else _largest(by_name.get(f"{model.name}::{_GENERATED[role]}", ()))
            )
            if item:
                known.append(Find(role, item, model.name, guessed=False))
            else:
                lacking.append(model)
        taken = {find.placed.piece for find in (*finds, *known)}
        for name in generated:
            item = _largest(by_name.get(f"{name}::{_GENERATED[role]}", ()))
            if item and item.piece not in taken:
                known.append(Find(role, item, None, guessed=False))
                taken.add(item.piece)
        finds += known
        if len(known) < max(len(models), len(generated), 1):
            free = [item for item in data if item.piece not in taken]
            finds += [Find(role, item, None, guessed=True) for item in _guess(role, free, lacking, has_tflm)]
    return finds


def _largest(items: Sequence[Placed]) -> Placed | None:
    return max(items, key=lambda item: item.piece.size, default=None)


def _named(
    symbol: str, by_name: dict[str, list[Placed]], role: Role, model: ModelSymbols, path: Path
) -> Placed:
    """A name without its namespace or function will do, if it leaves no doubt."""
    names = [symbol] if symbol in by_name else [name for name in by_name if name.endswith(f"::{symbol}")]
    place = f"the {role} symbol of '{model.name}'"
    if len({plain_name(name) for name in names}) > 1:
        choices = ", ".join(sorted({printable(plain_name(name)) for name in names}))
        raise BudgetError(f"'{symbol}' is ambiguous", file=path, place=place, fix=f"Choose from: {choices}.")
    item = _largest([item for name in names for item in by_name[name]])
    if item is None:
        near = suggest(symbol, (printable(plain_name(name).rpartition("::")[2]) for name in by_name if name))
        raise BudgetError(
            f"the link has no array named '{printable(symbol)}'",
            file=path,
            place=place,
            fix=near
            if near.startswith("Did")
            else "If it is static, pass the ELF or compile with -fdata-sections.",
        )
    return item


def _guess(role: Role, items: list[Placed], models: Sequence[ModelSymbols], has_tflm: bool) -> list[Placed]:
    def matching(test: Callable[[str], object], among: list[Placed]) -> list[Placed]:
        return [item for item in among if any(test(word) for word in _words(item.piece))]

    def is_named(word: str) -> object:
        return _CERTAIN[role].search(word) or (has_tflm and _LIKELY[role].search(word))

    if role == "arena":
        items = [item for item in items if item.span.memory == "sram"]
        arrays = matching(is_named, [item for item in items if item.piece.size >= _SMALLEST])
        pointers = [item for item in items if item.piece.size in (4, _POINTER)]
        return arrays or matching(lambda word: is_named(word) and _POINTER_NAME.search(word), pointers)
    items = [
        i
        for i in items
        if i.piece.size >= _SMALLEST and i.span.section and i.span.section.load_address is not None
    ]
    sizes = {model.size for model in models}
    sized = [item for item in items if item.piece.size in sizes]
    if models and sizes <= {item.piece.size for item in sized}:
        return matching(is_named, sized) or sized
    return matching(is_named, items)


def _words(piece: Piece) -> list[str]:
    """The names to guess from. A static array in a section of its own has only the section's."""
    names = [plain_name(symbol).rpartition("::")[2] for symbol in (piece.symbol, *piece.aliases) if symbol]
    return [name.replace("_", "").lower() for name in names or [piece.section]]
