"""What TFLM does for one model, as lists of calls and the pieces of memory that they reach."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from budget.bake.routines import Routine

Key = tuple[int, int]  # a subgraph, and the index of a node or a tensor in it


class Refusal(Exception):
    """The model cannot be baked safely. The text says why, and goes on from "it cannot be baked, because"."""


@dataclass(eq=False)
class Piece:
    """A run of bytes outside the head: op data, a constant tensor, or a structure that a routine is given."""

    content: bytes
    pointers: dict[int, Word] = field(default_factory=dict)  # by their offset in `content`; a stale one is 0
    alignment: int = 4
    is_state: bool = False  # something writes to it, so it lies in RAM
    origin: int = 0  # where the second run of TFLM has it, if that keeps it


class HeadBuffer(NamedTuple):
    """A tensor or a scratch buffer in the head, whose place is settled last."""

    name: str
    tensor: Key | None
    node: Key | None  # that asked for it as scratch
    size: int
    first: int  # the steps of TFLM's clock during which it is live
    last: int
    offset: int  # where TFLM puts it


class Static(NamedTuple):
    """Code or data of the library, by its address in the first run."""

    address: int


class Named(NamedTuple):
    """Something that the generated source knows by name: an area of the arena, or a function."""

    name: str


HEAD, STATE = Named("the head"), Named("the state")


class Pointer(NamedTuple):
    """An address, as the thing that it points into and the distance from that thing's start."""

    target: Piece | HeadBuffer | Static | Named
    offset: int = 0


Word = int | Pointer


class Observed(NamedTuple):
    """A call as the second run of TFLM made it, for the self-check to compare with."""

    words: tuple[int, ...]
    stack_pointer: int
    stack: bytes  # from there upwards

    def is_on_stack(self, address: int) -> bool:
        """Whether an address lies in the frames of its callers."""
        return 0 <= address - self.stack_pointer < len(self.stack)

    def read(self, address: int, size: int) -> bytes:
        """Return bytes of those frames."""
        return self.stack[address - self.stack_pointer :][:size]


class Step(NamedTuple):
    """One call that the baked program makes."""

    function: Pointer
    arguments: tuple[Word, ...]
    node: Key | None = None
    routine: Routine | None = None  # None for a kernel's own function, and for one of ours
    has_status: bool = False  # it is a kernel's Eval, whose result may end the inference
    observed: Observed | None = None
    recorded: Step | None = None  # the step as it was before a pass changed it

    def argument(self, name: str) -> Word:
        """Return the argument that the routine's declaration gives this name."""
        assert self.routine
        return self.arguments[self.routine.position(name)]

    def piece(self, name: str) -> Piece:
        """Return the piece that the argument of this name points into."""
        word = self.argument(name)
        assert isinstance(word, Pointer) and isinstance(word.target, Piece)
        return word.target


@dataclass
class Recording:
    """All that a baked model consists of."""

    steps: list[list[Step]]  # of each subgraph
    clears: list[Step]  # which give the variables their first values
    resets: list[Step]  # the kernels' own reset functions
    tensors: list[list[Word]]  # the TfLiteEvalTensors of each subgraph that a kernel may ask for, or 0
    scratch: list[Word]
    ends: list[Piece]  # the TfLiteTensors of the inputs, and then of the outputs
    variables: Word  # the table of resource variables, or 0
    context: Piece  # empty until `image` fills it in
    buffers: list[HeadBuffer]
    head: int


def table(words: Iterable[Word]) -> Piece:
    """Return a piece that holds these words."""
    every = list(words)
    content = b"".join(struct.pack("<I", word % 2**32 if isinstance(word, int) else 0) for word in every)
    return Piece(content, {4 * i: word for i, word in enumerate(every) if isinstance(word, Pointer)})


def sparse_table(size: int, words: Mapping[int, Word], rest: Word = 0) -> Piece:
    """Return a piece of `size` bytes with these words at their offsets, and `rest` in every other."""
    return table(words.get(offset, rest) for offset in range(0, size, 4))


def integers(piece: Piece) -> tuple[int, ...]:
    """Return a piece's bytes as signed words."""
    return struct.unpack_from(f"<{len(piece.content) // 4}i", piece.content)


def reachable(words: Iterable[Word]) -> Iterator[Piece]:
    """Yield each piece that these words lead to, directly or through others, once."""
    pending, seen = list(words)[::-1], set[Piece]()
    while pending:
        word = pending.pop()
        if isinstance(word, Pointer) and isinstance(piece := word.target, Piece) and piece not in seen:
            seen.add(piece)
            yield piece
            pending += reversed(piece.pointers.values())
