"""Find the model arrays and tensor arenas in a link."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from budget.errors import BudgetError, printable, suggest
from budget.footprint.regions import Span
from budget.footprint.result import ModelSymbols
from budget.linkmap.image import Image, Piece
from budget.names import array_names
from budget.symbols import MERGEABLE, plain_name

Role = Literal["model", "arena"]

_GENERATED: dict[Role, str] = {"model": "kModelData", "arena": "arena"}
_POINTER = 8  # bytes, at most
SMALLEST = 128  # no model or arena is smaller
_CODE = (".text", ".literal", ".iram", ".ramfunc", ".time_critical", ".ARM.ex", ".gcc_except", "i.")
_IDENTIFIER = re.compile(b"TFL3")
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
    """A piece that was found, or guessed, to hold a model or an arena."""

    role: Role
    placed: Placed
    model: str | None
    guessed: bool
    offset: int = 0  # of a model within the piece

    @property
    def pointer_only(self) -> bool:
        """Whether this is an arena so small that it can only be a pointer to one."""
        return self.role == "arena" and self.placed.piece.size <= _POINTER


def find_buffers(
    placed: Sequence[Placed], models: Sequence[ModelSymbols], has_tflm: bool, image: Image
) -> list[Find]:
    """Find every model and arena: by the user's symbols, the generated ones, the ELF's bytes, or a guess."""
    names = _Names([item for item in placed if _may_be_array(item.piece)], models, image.path)

    finds, missing, lacking = names.find("model")
    taken = {id(find.placed) for find in finds}
    if known := [find for find in _identified(placed, image) if id(find.placed) not in taken]:
        finds += known
    elif missing > 0:
        guesses = _guess_model(names.besides(finds), {model.size for model in lacking}, has_tflm)
        finds += [Find("model", item, None, guessed=True) for item in guesses]

    arenas, missing, _ = names.find("arena")
    finds += arenas
    guessed = _guess_arenas(names.besides(finds), has_tflm, missing)
    return finds + [Find("arena", item, None, guessed=True) for item in guessed]


class _Names:
    """Looks a link's arrays up by the names that the user gives, and by the generated ones."""

    def __init__(self, data: Sequence[Placed], models: Sequence[ModelSymbols], path: Path) -> None:
        self._data, self._path = data, path
        model_name, arena_name = _GENERATED.values()
        self._by_name = _index(
            i for i in data if model_name in i.piece.symbol or arena_name in i.piece.symbol
        )
        suffix = f"::{model_name}"
        self._generated = [name.removesuffix(suffix) for name in self._by_name if name.endswith(suffix)]
        self._namespaces: dict[str, ModelSymbols | None] = {model.name: model for model in models}
        for name in self._generated:
            self._namespaces.setdefault(name, None)

    def find(self, role: Role) -> tuple[list[Find], int, list[ModelSymbols]]:
        """Return the arrays that have their name, how many are missing, and the models that lack one."""
        spaces = self._namespaces.items()
        wanted = {each.owner: each for name, model in spaces for each in _wanted(role, name, model)}
        finds, lacking = [], []
        for name, symbol, given, model in wanted.values():
            if given:
                item = _named(given, _index(self._data), role, name, self._path)
                finds.append(Find(role, item, name, guessed=False))
            elif found := _largest(self._by_name.get(symbol, ())):
                finds.append(Find(role, found, name if model else None, guessed=False))
            elif model:
                lacking.append(model)
        expected = sum(bool(each.model) for each in wanted.values()) or len(self._generated) or 1
        return finds, expected - len(finds), lacking

    def besides(self, finds: Sequence[Find]) -> list[Placed]:
        """Return the arrays that are not among these."""
        taken = {id(find.placed) for find in finds}
        return [item for item in self._data if id(item) not in taken]


class _Wanted(NamedTuple):
    owner: str  # a model, a group, or a part of its arena: "kws.persistent"
    generated: str
    given: str | None
    model: ModelSymbols | None


def _wanted(role: Role, name: str, model: ModelSymbols | None) -> Iterator[_Wanted]:
    if role == "model" and (not model or model.linked):
        yield _Wanted(name, f"{name}::{_GENERATED[role]}", model.model if model else None, model)
    elif role == "arena":
        owner = (model and model.group) or name
        for part, given in (model and model.parts) or [("", model.arena if model else None)]:
            yield _Wanted(
                f"{owner}.{part}".rstrip("."), f"{owner}::{array_names(part).variable}", given, model
            )


def _identified(placed: Sequence[Placed], image: Image) -> Iterator[Find]:
    """Yield the models that the ELF shows by their identifier, whatever they are called."""
    for section in image.sections:
        for match in _IDENTIFIER.finditer(section.content or b""):
            address = section.address + match.start() - 4
            holder = next((i for i in placed if 0 <= address - i.piece.address < i.piece.size), None)
            if holder and _is_model(image.read(address, holder.piece.address + holder.piece.size - address)):
                yield Find("model", holder, None, guessed=False, offset=address - holder.piece.address)


def _is_model(data: memoryview | None) -> bool:
    """Whether a root table follows the identifier. Code that checks a model holds those four letters too."""
    if data is None or len(data) < SMALLEST:
        return False
    root = int.from_bytes(data[:4], "little")
    fields = root - int.from_bytes(data[root : root + 4], "little", signed=True)
    return (
        8 <= root < len(data)
        and fields >= 8
        and int.from_bytes(data[fields : fields + 2], "little") in range(8, 64, 2)
    )


def _index(items: Iterable[Placed]) -> dict[str, list[Placed]]:
    by_name: dict[str, list[Placed]] = {}
    for item in items:
        for symbol in (item.piece.symbol, *item.piece.aliases):
            for name in {symbol, plain_name(symbol)}:
                by_name.setdefault(name, []).append(item)
    return by_name


def _may_be_array(piece: Piece) -> bool:
    is_code = piece.section.startswith(_CODE) or piece.symbol.startswith(_COMPILER_DATA)
    return not is_code and not MERGEABLE.search(piece.section)


def _largest(items: Sequence[Placed]) -> Placed | None:
    return max(items, key=lambda item: item.piece.size, default=None)


def _named(symbol: str, by_name: dict[str, list[Placed]], role: Role, model: str, path: Path) -> Placed:
    """Return the array that the user names, or raise.

    A name without its namespace or function will do, if it leaves no doubt.
    """
    names = [symbol] if symbol in by_name else [name for name in by_name if name.endswith(f"::{symbol}")]
    place = f"the {role} symbol of '{model}'"
    if len({plain_name(name) for name in names}) > 1:
        choices = ", ".join(sorted({printable(plain_name(name)) for name in names}))
        raise BudgetError(f"'{symbol}' is ambiguous", file=path, place=place, fix=f"Choose from: {choices}.")
    item = _largest([item for name in names for item in by_name[name]])
    if item is None:
        known = (printable(plain_name(name).rpartition("::")[2]) for name in by_name if name)
        raise BudgetError(
            f"the link has no array named '{printable(symbol)}'",
            file=path,
            place=place,
            fix=suggest(symbol, known, "If it is static, pass the ELF or compile with -fdata-sections."),
        )
    return item


def _guess_arenas(items: list[Placed], has_tflm: bool, missing: int) -> list[Placed]:
    """Return each array with an arena's name.

    Pointers count only while the arrays are too few for the models.
    """

    def named(items: Iterable[Placed]) -> list[Placed]:
        return [i for i in items if _is_certain("arena", i) or (has_tflm and _is_likely("arena", i))]

    arrays = named(item for item in items if item.piece.size >= SMALLEST)
    pointers = (i for i in items if i.piece.size in (4, _POINTER) and i.span.memory == "sram")
    if len(arrays) < missing:
        arrays += named(i for i in pointers if _is_called(_POINTER_NAME, i.piece))
    return arrays


def _guess_model(items: list[Placed], sizes: set[int | None], has_tflm: bool) -> list[Placed]:
    stored = (item for item in items if item.span.section and item.span.section.load_address is not None)
    items = [item for item in stored if item.piece.size >= SMALLEST]
    sized = [item for item in items if item.piece.size in sizes]
    if sizes and sizes == {item.piece.size for item in sized}:
        return sized if len(sized) == len(sizes) else _by_name("model", sized, has_tflm) or sized
    return _by_name("model", items, has_tflm)


def _by_name(role: Role, items: list[Placed], has_tflm: bool) -> list[Placed]:
    return [i for i in items if _is_certain(role, i)] or [
        i for i in items if has_tflm and _is_likely(role, i)
    ]


def _is_certain(role: Role, item: Placed) -> bool:
    # Some builds put the model in TFLM's own archive, where small tables are called TfLite-something too.
    return (item.is_users or item.piece.size > 1024) and _is_called(_CERTAIN[role], item.piece)


def _is_likely(role: Role, item: Placed) -> bool:
    return item.is_users and _is_called(_LIKELY[role], item.piece)


def _is_called(pattern: re.Pattern[str], piece: Piece) -> bool:
    """Whether one of the piece's names matches.

    A static array in a section of its own has only the section's name to go by.
    """
    names = [plain_name(symbol).rpartition("::")[2] for symbol in (piece.symbol, *piece.aliases) if symbol]
    return any(pattern.search(name.replace("_", "").lower()) for name in names or [piece.section])
