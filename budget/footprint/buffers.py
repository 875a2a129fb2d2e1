"""Find the model arrays and tensor arenas in a link."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from budget.errors import BudgetError, printable, suggest
from budget.footprint.regions import Span
from budget.footprint.result import ModelSymbols
from budget.linkmap.image import Piece
from budget.symbols import MERGEABLE, plain_name

Role = Literal["model", "arena"]

_GENERATED: dict[Role, str] = {"model": "kModelData", "arena": "arena"}
_POINTER = 8  # bytes, at most
_SMALLEST = 128  # no model or arena is smaller
_COMPILER_DATA = ("_ZT", "_ZGV", "vtable ", "typeinfo ", "guard variable ")
# Likely names count only beside TFLM: Bluetooth Mesh has models too, and malloc has arenas.
_CERTAIN = {"model": re.compile(r"tflite|^gmodel$|modeldata$"), "arena": re.compile(r"tensor(arena|pool)")}
_LIKELY = {"model": re.compile(r"model|network"), "arena": re.compile(r"arena|activationbuf")}
_POINTER_NAME = re.compile(r"arena(ptr|buf|buffer)?$")


class Placed(NamedTuple):
    """A piece, where it is at run time."""

    piece: Piece
    span: Span
    is_users: bool  # not TFLM's, nor a library's


class Find(NamedTuple):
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
    """Among the link's data: by the user's symbols, else by the generated ones, else by a guess."""
    data = [item for item in placed if _may_be_array(item.piece)]
    model_name, arena_name = _GENERATED.values()
    by_name = _index(i for i in data if model_name in i.piece.symbol or arena_name in i.piece.symbol)
    suffix = f"::{model_name}"
    generated = [name.removesuffix(suffix) for name in by_name if name.endswith(suffix)]
    namespaces = {model.name: model for model in models} | {
        name: None for name in generated if all(name != model.name for model in models)
    }

    finds: list[Find] = []
    for role, member in _GENERATED.items():
        lacking = []
        owners = {(m.group if m and role == "arena" else None) or name: m for name, m in namespaces.items()}
        for name, model in owners.items():
            if model and (given := model.model if role == "model" else model.arena):
                finds.append(Find(role, _named(given, _index(data), role, name, path), name, guessed=False))
            elif found := _largest(by_name.get(f"{name}::{member}", ())):
                finds.append(Find(role, found, name if model else None, guessed=False))
            else:
                lacking.append(model)
        if sum(find.role == role for find in finds) < (
            sum(map(bool, owners.values())) or len(generated) or 1
        ):
            taken = {id(find.placed) for find in finds}
            free = [item for item in data if id(item) not in taken]
            sizes = {model.size for model in lacking if model}
            guesses = _guess_model(free, sizes, has_tflm) if role == "model" else _guess_arena(free, has_tflm)
            finds += [Find(role, item, None, guessed=True) for item in guesses]
    return finds


def _index(items: Iterable[Placed]) -> dict[str, list[Placed]]:
    by_name: dict[str, list[Placed]] = {}
    for item in items:
        for symbol in (item.piece.symbol, *item.piece.aliases):
            for name in {symbol, plain_name(symbol)}:
                by_name.setdefault(name, []).append(item)
    return by_name


def _may_be_array(piece: Piece) -> bool:
    return not piece.symbol.startswith(_COMPILER_DATA) and not MERGEABLE.search(piece.section)


def _largest(items: Sequence[Placed]) -> Placed | None:
    return max(items, key=lambda item: item.piece.size, default=None)


def _named(symbol: str, by_name: dict[str, list[Placed]], role: Role, model: str, path: Path) -> Placed:
    """A name without its namespace or function will do, if it leaves no doubt."""
    names = [symbol] if symbol in by_name else [name for name in by_name if name.endswith(f"::{symbol}")]
    place = f"the {role} symbol of '{model}'"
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


def _guess_arena(items: list[Placed], has_tflm: bool) -> list[Placed]:
    items = [item for item in items if item.span.memory == "sram"]
    arrays = _by_name("arena", [item for item in items if item.piece.size >= _SMALLEST], has_tflm)
    pointers = [i for i in items if i.piece.size in (4, _POINTER) and _is_called(_POINTER_NAME, i.piece)]
    return arrays or _by_name("arena", pointers, has_tflm)


def _guess_model(items: list[Placed], sizes: set[int | None], has_tflm: bool) -> list[Placed]:
    stored = (item for item in items if item.span.section and item.span.section.load_address is not None)
    items = [item for item in stored if item.piece.size >= _SMALLEST]
    sized = [item for item in items if item.piece.size in sizes]
    if sizes and sizes == {item.piece.size for item in sized}:
        return sized if len(sized) == len(sizes) else _by_name("model", sized, has_tflm) or sized
    return _by_name("model", items, has_tflm)


def _by_name(role: Role, items: list[Placed], has_tflm: bool) -> list[Placed]:
    # Some builds put the model in TFLM's own archive, where small tables are called TfLite-something too.
    certain = [
        i for i in items if (i.is_users or i.piece.size > 1024) and _is_called(_CERTAIN[role], i.piece)
    ]
    if certain or not has_tflm:
        return certain
    return [item for item in items if item.is_users and _is_called(_LIKELY[role], item.piece)]


def _is_called(pattern: re.Pattern[str], piece: Piece) -> bool:
    """A static array in a section of its own has only the section's name to go by."""
    names = [plain_name(symbol).rpartition("::")[2] for symbol in (piece.symbol, *piece.aliases) if symbol]
    return any(pattern.search(name.replace("_", "").lower()) for name in names or [piece.section])
