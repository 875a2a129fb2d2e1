"""Lay a recording out in three areas: plain constants, constants with pointers, and the state in RAM."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Literal, NamedTuple

from budget.bake.recording import (
    STATE,
    Key,
    Named,
    Piece,
    Pointer,
    Recording,
    Static,
    Step,
    Word,
    integers,
    reachable,
    sparse_table,
    table,
)
from budget.bake.stock import Stock
from budget.linkmap.executable import symbol_at
from budget.model.graph import Graph
from budget.target import round_up

HAS_STATUS = 256  # is added to a step's number of arguments
Area = Literal["data", "tables", "state"]

_NOTHING = Pointer(Named("Nothing"))


class Image(NamedTuple):
    """A recording with a place for each piece."""

    data: bytes
    tables: list[Word]
    state: int  # its size
    places: Mapping[Piece, tuple[Area, int]]
    roots: Mapping[str, int]  # the index in `tables` of each list or table that runtime.inc names
    steps: Mapping[int, Step]  # by their index in `tables`
    most_arguments: int


def lay_out(recording: Recording, stock: Stock) -> Image:
    """Return the image of all that the recording's steps can reach."""
    lists = [_StepList(steps) for steps in (*recording.steps, [*recording.resets, *recording.clears])]
    roots = {
        "kInvoke": lists[0].piece,
        "kReset": lists[-1].piece,
        "kEnds": table(map(Pointer, recording.ends)),
    }
    if any(step.has_status for steps in recording.steps for step in steps):
        roots |= _for_kernels(recording, [each.piece for each in lists[:-1]], stock)
    state = [piece for piece in reachable(map(Pointer, roots.values())) if piece.is_state]
    offsets, start = _start(state, recording.clears, stock.machine.program.addresses)
    lists.append(_StepList(start))
    roots["kStart"] = lists[-1].piece

    places: dict[Piece, tuple[Area, int]] = {piece: ("state", offset) for piece, offset in offsets.items()}
    indexed = {*roots.values(), *(each.piece for each in lists)}
    constants = [piece for piece in reachable(map(Pointer, roots.values())) if not piece.is_state]
    data = _place_data([p for p in constants if p not in indexed and not any(_pointers(p))], places)

    def identity(piece: Piece) -> object:
        targets = (
            (at, places.get(w.target) if isinstance(w.target, Piece) else None, w)
            for at, w in _pointers(piece)
        )
        pointers = tuple((at, place or word.target, word.offset) for at, place, word in targets)
        return piece if piece in indexed else (piece.content, pointers)

    in_tables, size = _pack([piece for piece in constants if piece not in places], identity)
    places |= {piece: ("tables", offset) for piece, offset in in_tables.items()}
    steps = {
        in_tables[each.piece] // 4 + at: step
        for each in lists
        if each.piece in in_tables
        for at, step in each.steps.items()
    }
    most = max((len(step.arguments) for step in steps.values()), default=1)
    # Every call reads as many arguments as the longest has.
    tables = _words(in_tables, max(round_up(size, 4) // 4, max(steps, default=0) + 2 + most))
    return Image(
        data=data or bytes(4),
        tables=tables,
        state=max((offset + len(piece.content) for piece, offset in offsets.items()), default=0),
        places=places,
        roots={name: in_tables[piece] // 4 for name, piece in roots.items()},
        steps=steps,
        most_arguments=most,
    )


def _place_data(pieces: Sequence[Piece], places: dict[Piece, tuple[Area, int]]) -> bytes:
    """Add the places of the plain constants, and return their bytes."""
    offsets, size = _pack(pieces, lambda piece: piece.content)
    data = bytearray(size)
    for piece, offset in offsets.items():
        places[piece] = "data", offset
        data[offset : offset + len(piece.content)] = piece.content
    return bytes(data)


def _words(offsets: Mapping[Piece, int], count: int) -> list[Word]:
    words: list[Word] = [0] * count
    for piece, offset in offsets.items():
        for index, word in enumerate(integers(Piece(piece.content + bytes(-len(piece.content) % 4)))):
            words[offset // 4 + index] = piece.pointers.get(4 * index, word % 2**32)
    return words


def node_bytes(recording: Recording, image: Image, graph: Graph) -> Iterator[int]:
    """Yield the bytes of plain constants that each node reaches, and that no node before it does."""
    steps: dict[Key | None, list[Step]] = defaultdict(list)
    for step in chain.from_iterable(recording.steps):
        steps[step.node].append(step)
    seen: set[tuple[int, int]] = set()
    for node in graph.nodes:
        own = steps[node.subgraph, node.index]
        words = [word for step in own for word in step.arguments if word != Pointer(recording.context)]
        if any(step.has_status for step in own):  # a kernel's Eval asks the context for its tensors
            words += (recording.tensors[node.subgraph][tensor.index] for tensor in node.operands)
        places = ((image.places.get(piece, ("", 0)), len(piece.content)) for piece in reachable(words))
        new = {(offset, size) for (area, offset), size in places if area == "data"} - seen
        seen |= new
        yield sum(size for _, size in new)


class _StepList:
    """Steps in the form that runtime.inc reads."""

    def __init__(self, steps: Iterable[Step]) -> None:
        words: list[Word] = []
        self.steps: dict[int, Step] = {}  # by the index of their first word
        for step in steps:
            self.steps[len(words)] = step
            words += (
                step.function,
                len(step.arguments) + (HAS_STATUS if step.has_status else 0),
                *step.arguments,
            )
        self.piece = table([*words, 0])


def _for_kernels(recording: Recording, steps: Sequence[Piece], stock: Stock) -> dict[str, Piece]:
    """Fill in the context that a kernel's Eval is given, and return the tables that it reads."""
    abi, graph = stock.abi, stock.graph

    def virtual_table(instance: str, methods: Mapping[int, str]) -> Pointer:
        (first,) = stock.machine.words(stock.machine.query(instance), 1)
        symbol = symbol_at(stock.machine.program.objects, first)
        size = symbol.address + symbol.size - first if symbol else 4 + max(methods)
        return Pointer(sparse_table(size, _functions(methods), _NOTHING))

    of_context = {abi.get_eval_tensor: "GetEvalTensor", abi.get_scratch_buffer: "GetScratchBuffer"}
    roots = {"kScratch": table(recording.scratch or [0])}
    if (
        len(steps) > 1
        or recording.variables
        or any(isinstance(s.function.target, Named) and s.has_status for s in recording.steps[0])
    ):
        of_context[abi.graph] = "GetGraph"
        of_graph = {
            abi.invoke_subgraph: "InvokeSubgraph",
            abi.num_subgraph_inputs: "NumSubgraphInputs",
            abi.get_subgraph_input: "GetSubgraphInput",
            abi.num_subgraph_outputs: "NumSubgraphOutputs",
            abi.get_subgraph_output: "GetSubgraphOutput",
            abi.num_subgraphs: "NumSubgraphs",
            abi.get_resource_variables: "GetResourceVariables",
        }
        roots["kGraph"] = table([virtual_table("budget_graph", of_graph), recording.variables])
    fields = _functions(
        {
            abi.context_get_eval_tensor: "GetEvalTensor",
            abi.context_get_scratch_buffer: "GetScratchBuffer",
            abi.context_report_error: "Nothing",
            abi.context_get_external_context: "Nothing",
        }
    )
    micro_context = sparse_table(abi.micro_context, {0: virtual_table("budget_micro_context", of_context)})
    context = sparse_table(abi.context, fields | {abi.context_impl: Pointer(micro_context)})
    recording.context.content, recording.context.pointers = context.content, context.pointers
    rows: list[Word] = []
    for subgraph, own, tensors in zip(graph.subgraphs, steps, recording.tensors, strict=True):
        used = max((index + 1 for index, word in enumerate(tensors) if word), default=1)
        rows += Pointer(own), Pointer(table(tensors[:used] or [0]))
        rows += (
            Pointer(table([len(ends), *(t.index for t in ends)]))
            for ends in (subgraph.inputs, subgraph.outputs)
        )
    return roots | {"kSubgraphs": table(rows)}


def _functions(names: Mapping[int, str]) -> dict[int, Word]:
    return {offset: Pointer(Named(name)) for offset, name in names.items()}


def _start(
    state: Sequence[Piece], clears: Sequence[Step], addresses: Mapping[str, int]
) -> tuple[dict[Piece, int], list[Step]]:
    """Return the offset of each piece of state, and the steps that give them their first values.

    The pieces that start with some content come first, and are copied from Flash in one go.
    """
    cleared = {step.argument("to") for step in clears}
    filled = [p for p in state if Pointer(p) not in cleared and (any(p.content) or any(_pointers(p)))]
    offsets, size = _pack(filled, id)
    content, pointers = bytearray(size), dict[int, Word]()
    for piece, offset in offsets.items():
        content[offset : offset + len(piece.content)] = piece.content
        pointers |= {offset + at: word for at, word in _pointers(piece)}
    blank, rest = _pack([piece for piece in state if piece not in offsets], id)
    first = round_up(size, max((piece.alignment for piece in blank), default=1))
    offsets |= {piece: first + offset for piece, offset in blank.items()}
    memcpy, memset = (Pointer(Static(addresses[name] | 1)) for name in ("memcpy", "memset"))
    steps = [Step(memcpy, (Pointer(STATE), Pointer(Piece(bytes(content), pointers)), size))] if size else []
    if rest:
        steps.append(Step(memset, (Pointer(STATE, first), 0, rest)))
    is_zeroed = {Pointer(piece) for piece in blank}
    return offsets, steps + [s for s in clears if s.arguments[1] != 0 or s.argument("to") not in is_zeroed]


def _pointers(piece: Piece) -> Iterator[tuple[int, Pointer]]:
    return ((at, word) for at, word in sorted(piece.pointers.items()) if isinstance(word, Pointer))


def _pack(pieces: Sequence[Piece], identity: Callable[[Piece], object]) -> tuple[dict[Piece, int], int]:
    """Return an offset for each piece, and the size of them all. Pieces with one identity are stored once.

    The most strictly aligned come first, and later ones fill the gaps that those leave.
    """
    offsets: dict[Piece, int] = {}
    stored: dict[object, int] = {}
    gaps: list[tuple[int, int]] = []
    end = 0
    for piece in sorted(pieces, key=lambda piece: -piece.alignment):
        if (key := identity(piece)) not in stored:
            size = len(piece.content)
            fitting = (gap for gap in gaps if round_up(gap[0], piece.alignment) + size <= gap[1])
            if size < 16 and (gap := next(fitting, None)):
                stored[key] = round_up(gap[0], piece.alignment)
                gaps.remove(gap)
                gaps += [(stored[key] + size, gap[1])] if stored[key] + size < gap[1] else []
            else:
                stored[key] = round_up(end, piece.alignment)
                gaps += [(end, stored[key])] if end < stored[key] else []
                end = stored[key] + size
        offsets[piece] = stored[key]
    return offsets, end
