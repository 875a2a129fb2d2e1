"""TFLM's functions in a firmware, found by their names, mangled or not."""

import copy
import re
from collections import defaultdict
from typing import NamedTuple

from budget.footprint.baked import baked_member
from budget.linkmap.executable import Executable, symbol_at
from budget.linkmap.listing import Symbol
from budget.names import BAKED_NAMESPACE
from budget.symbols import plain_name, tflm_name

BYTES, SIZE = "unsigned char", "unsigned int"  # as `parameters` gives a buffer and a size_t

_INTERPRETER = "tflite::MicroInterpreter::"
_CLONE = re.compile(r"[.$](constprop|isra|part|cold|specialized)")  # whose arguments may have changed
_ALLOCATOR_MAKER = re.compile(r"tflite::(\w*Allocator)::(Create|\1)")
_BUILT_IN = {"h": BYTES, "j": SIZE, "m": SIZE, "unsigned long": SIZE, "i": "int", "b": "bool", "c": "char"}
_TOKEN = re.compile(r"(\d{1,3})|[CD]\d|S[\dA-Z]*_|St|.")


class Function(NamedTuple):
    """One overload of a function in the firmware."""

    address: int
    name: str  # without its parameters
    parameters: tuple[str, ...]  # by argument, so with "this" first where there is one

    def position(self, *words: str) -> int | None:
        """Return the index of the first parameter whose type is one of these, or None."""
        return next((index for index, kind in enumerate(self.parameters) if kind in words), None)

    @property
    def profiler(self) -> int | None:
        """The index of the parameter that takes a profiler, or None."""
        return self.position("Profiler", "MicroProfiler", "MicroProfilerInterface")

    @property
    def takes_two_arenas(self) -> bool:
        """Whether a second buffer and its size follow the arena that it takes."""
        at = self.parameters.index(BYTES)
        return self.parameters[at + 3 : at + 4] == (SIZE,)


class BakedCode(NamedTuple):
    """What a firmware holds of one baked model. It lacks any function that the application does not call."""

    name: str
    address: int  # of kModelData
    tables: Symbol | None
    create: list[Function]
    allocate: list[Function]
    invoke: list[Function]

    @property
    def entries(self) -> list[Function]:
        """The functions by which the application sets the model up and runs it."""
        return [*self.create, *self.allocate, *self.invoke]


class Names:
    """An index of a firmware's functions by plain name, with the interpreter's own picked out."""

    def __init__(self, program: Executable) -> None:
        self.program = program
        self._by_name: dict[str, dict[int, str]] = defaultdict(dict)
        self.plain: dict[int, str] = {}
        for address, _, name in program.functions:
            self.plain[address] = (name and tflm_name(name)) or self.plain.get(address, "")
            if name and not _CLONE.search(name):
                self._by_name[self.plain[address]][address] = name
        self.constructors = [
            each for each in self.method("MicroInterpreter") if each.position("Model") is not None
        ]
        self.allocate, self.invoke = self.method("AllocateTensors"), self.method("Invoke")
        makers = [each for name in self.matching(_ALLOCATOR_MAKER) for each in self.find(name)]
        self.arena_takers = [each for each in (*self.constructors, *makers) if BYTES in each.parameters]
        self.variable_makers = self.find("tflite::MicroResourceVariables::Create")
        members = (baked_member(name) for name in self._by_name if BAKED_NAMESPACE in name)
        self.baked = [self._baked(model) for model, member in sorted(members) if member == "AllocateTensors"]

    def as_baked(self, code: BakedCode) -> "Names":
        """Return the index with a baked model's functions in the place of the interpreter's."""
        names = copy.copy(self)
        names.constructors = names.arena_takers = code.create
        names.allocate, names.invoke = code.allocate, code.invoke
        return names

    def _baked(self, model: str) -> BakedCode:
        objects = {plain_name(each.name): each for each in self.program.objects if model in each.name}
        data, inside = objects.get(f"{model}::kModelData"), f"{model}::{BAKED_NAMESPACE}::"
        functions = (self.find(inside + name) for name in ("Create", "AllocateTensors", "Invoke"))
        return BakedCode(model, data.address if data else 0, objects.get(f"{inside}kTables"), *functions)

    def matching(self, pattern: re.Pattern[str]) -> list[str]:
        """Return the plain names that the pattern matches in full."""
        return [name for name in self._by_name if pattern.fullmatch(name)]

    def find(self, name: str) -> list[Function]:
        """Return every overload with this plain name, but no clone that the compiler made.

        A name in a class is taken for a method's, unless it is Create.
        """
        this = ("this",) * (name.count("::") > 1 and not name.endswith("::Create"))
        overloads = self._by_name.get(name, {}).items()
        return [Function(address, name, (*this, *parameters(symbol))) for address, symbol in overloads]

    def method(self, name: str) -> list[Function]:
        """Return every overload of a method of MicroInterpreter."""
        return self.find(_INTERPRETER + name)

    def start_of(self, address: int) -> int | None:
        """Return the start of the function that holds this address, or None outside any function."""
        function = symbol_at(self.program.functions, address)
        return function and function.address

    def spellings(self, pointer: int) -> str:
        """Return the symbols of the function that a pointer leads to, joined by spaces."""
        return " ".join(name for address, _, name in self.program.functions if address == pointer & ~1)


def parameters(symbol: str) -> list[str]:
    """Return the type of each parameter of a function or a method, without scopes, pointers or qualifiers.

    Only plain signatures are understood, mangled or not.
    """
    if not symbol.startswith("_Z"):
        listed = symbol[symbol.find("(") + 1 : symbol.rfind(")")] if "(" in symbol else ""
        kinds = [re.sub(r".*::| const|[*&]", "", part).strip() for part in listed.split(",") if part]
        return [_BUILT_IN.get(kind, kind) for kind in kinds]
    kinds, last, depth, position = [], "", 0, 2
    symbol = symbol.partition(".")[0]
    while token := _TOKEN.match(symbol, position):
        text, position = token[0], token.end() + int(token[1] or 0)
        if text in ("N", "I"):
            depth += 1
        elif text == "E":
            depth -= 1
        elif text in ("P", "R", "K", "L", "St"):
            continue
        elif token[1]:
            last = symbol[token.end() : position]
        else:
            last = _BUILT_IN.get(text, text)
        if not depth:
            kinds.append(last)
    return [] if kinds[1:] == ["v"] and not symbol.endswith("Pv") else kinds[1:]
