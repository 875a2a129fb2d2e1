"""The models that a firmware holds."""

import re
import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from budget.emulate.faults import Fault
from budget.emulate.host import Host
from budget.errors import BudgetError, printable
from budget.linkmap.executable import Executable, symbol_at
from budget.model.graph import Graph
from budget.model.reader import parse_model
from budget.symbols import plain_name

_FARTHEST_ROOT = 4096
_MOST_MODELS = 64


class Held(NamedTuple):
    """A model in the emulated memory, with the address of its first byte."""

    address: int
    name: str
    graph: Graph

    @property
    def root(self) -> int:
        """The address of the model's root table, which is what an interpreter is given."""
        return self.address + int.from_bytes(self.graph.data[:4], "little")


def held_models(program: Executable) -> list[Held]:
    """Return whatever in the program has a model's identifier, and can be read as one."""
    found = (_read(*place) for _, place in zip(range(_MOST_MODELS), _places(program), strict=False))
    return list(filter(None, found))


def copied_model(machine: Host, blocks: Iterable[tuple[int, int]], root: int) -> Held | None:
    """Return the model with this root that the set-up has put in RAM, or None if none can be read there.

    `blocks` are the start and the end of each block of the heap.
    """
    array = symbol_at(machine.program.objects, root)
    spans = [*blocks, *([(array.address, array.address + array.size)] if array else [])]
    for start, end in spans:
        if start <= root < end:
            try:
                content = machine.read(start, end - start)
            except Fault:
                return None
            name = plain_name(array.name) if array and array.size == end - start else "model"
            for at in range(root - start - 8, max(root - start - _FARTHEST_ROOT, -1), -1):
                if content.startswith(struct.pack("<I4s", root - start - at, b"TFL3"), at):
                    return _read(start + at, name, content[at:], is_in_use=True)
    return None


def _places(program: Executable) -> Iterator[tuple[int, str, bytes]]:
    for segment in program.segments:
        for found in re.finditer(rb"[\x00-\x0f]\0\0TFL3", segment.content):
            start = max(found.start() - 1, 0)
            address = segment.address + start
            array = symbol_at(program.objects, address)
            end = array.address + array.size - segment.address if array else None
            name = plain_name(array.name) if array and array.address == address else f"model at {address:#x}"
            yield address, name, segment.content[start:end]


def _read(address: int, name: str, content: bytes, *, is_in_use: bool = False) -> Held | None:
    try:
        return Held(address, printable(name), parse_model(content, printable(name), is_in_use=is_in_use))
    except BudgetError:
        return None


def is_same(array: Held, model: Held) -> bool:
    """Whether the array starts with the model's bytes.

    An array may be longer than its model: a map does not show where a symbol ends.
    """
    return array.graph.data.startswith(model.graph.data)
