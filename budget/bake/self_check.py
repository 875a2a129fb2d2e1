"""Run the baked source, linked at a third set of addresses, and hold it to TFLM itself at every step.

Its Flash is read-only, its RAM starts dirty, and its inputs are not those that it was recorded with.
"""

import hashlib
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from budget.arena.lifetimes import NEVER
from budget.bake.image import Image
from budget.bake.layout import Layout
from budget.bake.linked import Linked
from budget.bake.passes import PER_CHANNEL, structure_of
from budget.bake.programs import ARENA, SYMBOLS
from budget.bake.recording import HeadBuffer, Key, Observed, Piece, Pointer, Step, Word, integers
from budget.bake.stock import Stock, dirt
from budget.bake.trial import Trial
from budget.emulate.faults import Fault
from budget.emulate.inputs import model_inputs
from budget.emulate.library.probe import SYSTEM_CONTROL
from budget.emulate.machine import Machine, Run
from budget.model.graph import Node

_GUARD = 4096  # bytes on each side of the arena
_FIRST_SEED = 1000
_FEW_INSTRUCTIONS = 5_000_000


class Mismatch(Exception):
    """The baked model does not do what TFLM does. The text says where."""


class _Moment(NamedTuple):
    """What the arena holds as a node starts, or as an inference ends."""

    when: str
    digests: tuple[tuple[str, bytes], ...]


class SelfCheck:
    """One baked model beside one run of TFLM that has had no part in its content."""

    def __init__(
        self, linked: Linked, cpu: str, image: Image, layout: Layout, stock: Stock, *, is_spread: bool
    ) -> None:
        """Without `is_spread`, TFLM's tensors lie as the baked ones do, and the whole head is compared."""
        self._machine = machine = Machine(linked.program, cpu)
        self._image, self._layout, self._stock, self._is_spread = image, layout, stock, is_spread
        self._at = {name: linked.program.addresses[symbol] for name, symbol in SYMBOLS.items()}
        self._at["state"], self._size = ARENA + layout.head, layout.head + image.state
        self._nodes = {(node.subgraph, node.index): node for node in stock.graph.nodes}
        self._tensors = {buffer.tensor: buffer for buffer in layout.places if buffer.tensor}
        self._live = dict(self._live_tensors())
        self._firsts = _first_steps(image)
        self._has_steps = {image.steps[index].node for index in self._firsts}
        self._moments: list[_Moment] | None = None
        self._compared: set[int] = set()
        self._reached: set[Key] = set()
        self._has_finished = False
        self._place = "its start-up"
        machine.add_ram(ARENA - _GUARD, self._size + 2 * _GUARD)
        machine.add_ram(*SYSTEM_CONTROL)
        machine.write(ARENA - _GUARD, dirt(_GUARD) + bytes(self._size) + dirt(_GUARD))
        machine.hook(self._at["Call"], self._on_step)

    def run(self, trial: Trial) -> Run:
        """Compare a few inferences, with a Reset among them, and return the costliest. Raises Mismatch.

        If fresh inputs do not reach every node that the trial did, the trial's own inferences follow.
        """
        stock, runs = self._stock, []
        count = 6 if trial.instructions < _FEW_INSTRUCTIONS else 3 if trial.written else 2
        self._call("budget_start")
        self._start()
        for number in range(count):
            if number == (count + 1) // 2:
                stock.reset()
                self._place = "Reset"
                self._call(self._at["Reset"])
            runs.append(self._compare_inference(model_inputs(stock.graph, seed=_FIRST_SEED + number)))
        if not trial.reached <= self._reached or trial.has_finished > self._has_finished:
            self._start()
            runs += map(self._compare_inference, trial.inputs)
        beside = self._machine.read(ARENA - _GUARD, _GUARD), self._machine.read(ARENA + self._size, _GUARD)
        if beside != (dirt(_GUARD), dirt(_GUARD)):
            raise Mismatch("a kernel writes outside the arena")
        return Run(0, max(run.instructions for run in runs), max(run.stack for run in runs))

    def _start(self) -> None:
        """Start both with a dirty arena, and compare all that TFLM has set up with its baked copy."""
        self._stock.restart()
        self._place = "its start-up"
        self._machine.write(ARENA, dirt(self._size))
        self._call(self._at["AllocateTensors"])
        for piece in self._image.places:
            if piece.origin:
                theirs = self._stock.machine.read(piece.origin, len(piece.content))
                self._compare_piece(piece, theirs, "a constant")

    def _call(self, function: str | int) -> Run:
        try:
            return self._machine.call(function, limit=self._stock.invoke_limit())
        except Fault as fault:
            raise Mismatch(f"{self._place} stops with {fault}") from None

    def _compare_inference(self, inputs: tuple[bytes, ...]) -> Run:
        stock, machine, theirs = self._stock, self._machine, list[_Moment]()

        def before(node: Node) -> None:
            self._reached.add((node.subgraph, node.index))
            if (node.subgraph, node.index) in self._has_steps:
                theirs.append(self._moment((node.subgraph, node.index), is_baked=False))

        status = stock.infer(inputs, before).value & 0xFF
        self._has_finished |= status == 0
        main = stock.graph.subgraphs[0]
        for index, (tensor, content) in enumerate(zip(main.inputs, inputs, strict=True)):
            if content and not tensor.is_constant:
                machine.write(self._data_of(index), content)
        ours = self._moments = []
        run = self._call(self._at["Invoke"])
        self._moments = None
        for mine, other in zip(ours, theirs, strict=False):
            if mine != other:
                wrong = next(
                    (a[0] for a, b in zip(mine.digests, other.digests, strict=False) if a != b), "the order"
                )
                raise Mismatch(f"{wrong} differs {mine.when}")
        if run.value & 0xFF != status or len(ours) != len(theirs):
            raise Mismatch(
                f"Invoke ends at {self._place} with status {run.value & 0xFF}, and TFLM's with {status}"
            )
        for index, tensor in enumerate(main.outputs if status == 0 else (), len(main.inputs)):
            span = stock.tensor(0, tensor.index)
            if machine.read(self._data_of(index), span.end - span.start) != stock.read(span):
                raise Mismatch(f"the output {tensor} differs")
        for piece in (piece for piece in self._image.places if piece.is_state):
            self._compare_state(piece)
        return run

    def _data_of(self, end: int) -> int:
        """Return where the application finds the data of an input or an output, through its TfLiteTensor."""
        tensor = self._machine.query(self._at["Tensor"], end)
        return self._machine.words(tensor + self._stock.abi.tensor_data, 1)[0]

    def _live_tensors(self) -> Iterator[tuple[Key, list[HeadBuffer]]]:
        """Yield each node with the tensors that are written by its start, and are still needed."""
        for number, subgraph in enumerate(self._stock.graph.subgraphs):
            last = {t.index: node.index for node in subgraph.nodes for t in node.operands}
            last |= {tensor.index: len(subgraph.nodes) for tensor in subgraph.outputs}
            live = [tensor.index for tensor in subgraph.inputs]
            for node in subgraph.nodes:
                live = [index for index in live if last.get(index, NEVER) >= node.index]
                yield (
                    (number, node.index),
                    [self._tensors[number, i] for i in live if (number, i) in self._tensors],
                )
                live += (tensor.index for tensor in node.outputs)

    def _moment(self, node: Key, *, is_baked: bool) -> _Moment:
        machine = self._machine if is_baked else self._stock.machine
        spans = [("the head", ARENA if is_baked else self._stock.at.arena, self._layout.head)]
        if self._is_spread:
            spans = [
                (
                    b.name,
                    ARENA + self._layout.offset(b, node[1] - 1) if is_baked else self._stock.buffers[b].start,
                    b.size,
                )
                for b in self._live[node]
            ]
        digests = ((name, hashlib.sha1(machine.read(start, size)).digest()) for name, start, size in spans)
        return _Moment(f"as {self._nodes[node].place} starts", tuple(digests))

    def _on_step(self) -> None:
        address = self._machine.cpu.argument(0)
        index = (address - self._at["tables"]) // 4
        step = self._image.steps[index]
        if self._moments is not None and index in self._firsts and step.node:
            self._place = self._nodes[step.node].place
            self._moments.append(self._moment(step.node, is_baked=True))
        if step.observed and index not in self._compared:
            self._compared.add(index)
            self._compare_arguments(
                step, step.observed, self._machine.words(address + 8, len(step.arguments))
            )

    def _compare_arguments(self, step: Step, observed: Observed, words: Sequence[int]) -> None:
        """Compare what a step is about to pass with what TFLM passed."""
        original = step.recorded or step
        for position, (word, theirs) in enumerate(zip(original.arguments, observed.words, strict=True)):
            name = original.routine.parameters[position].name if original.routine else ""
            if step.recorded and step.routine:  # what a pass has replaced shows in the results, or below
                if not step.routine.takes(name) or step.argument(name) != word:
                    continue
                position = step.routine.position(name)
            what = f"{name or 'an argument'} of {self._place}"
            self._compare_word(word, words[position], theirs, what)
            if isinstance(word, Pointer) and isinstance(word.target, Piece) and observed.is_on_stack(theirs):
                self._compare_piece(
                    word.target, _reader(observed, self._stock)(theirs, len(word.target.content)), what
                )
        if step.recorded:
            ours = _requantisation(step, words, self._machine.read)
            if ours != _requantisation(step.recorded, observed.words, _reader(observed, self._stock)):
                raise Mismatch(f"a multiplier or a shift of {self._place} differs")

    def _compare_word(self, word: Word, ours: int, theirs: int, what: str) -> None:
        if isinstance(word, int):
            is_same = ours == theirs
        elif isinstance(piece := word.target, Piece):
            is_theirs = not piece.origin or theirs == piece.origin + word.offset
            is_same = is_theirs and ours == self._address(piece) + word.offset
        else:
            return  # a wrong pointer into the head or the library shows in the results
        if not is_same:
            raise Mismatch(f"{what} differs")

    def _compare_piece(self, piece: Piece, theirs: bytes, what: str) -> None:
        ours = bytearray(self._machine.read(self._address(piece), len(theirs)))
        for at, word in piece.pointers.items():
            if isinstance(word, Pointer):
                mine, other = (int.from_bytes(each[at : at + 4], "little") for each in (ours, theirs))
                self._compare_word(word, mine, other, f"a pointer in {what}")
            ours[at : at + 4] = theirs[at : at + 4]
        if ours != theirs:
            raise Mismatch(f"{what} differs")

    def _compare_state(self, piece: Piece) -> None:
        """Compare what a piece of state now holds, but for addresses, which cannot agree."""
        size = len(piece.content)
        ours, theirs = (
            self._machine.read(self._address(piece), size),
            self._stock.machine.read(piece.origin, size),
        )
        for at in range(0, size, 4) if ours != theirs else ():
            word = int.from_bytes(theirs[at : at + 4], "little")
            if (
                ours[at : at + 4] != theirs[at : at + 4]
                and at not in piece.pointers
                and not self._stock.is_address(word)
            ):
                raise Mismatch("the state differs after an inference")

    def _address(self, piece: Piece) -> int:
        area, offset = self._image.places[piece]
        return self._at[area] + offset


def _first_steps(image: Image) -> set[int]:
    """Return the index of the first step of each node, in the lists that Invoke runs."""
    firsts: dict[Key, int] = {}
    for index, step in sorted(image.steps.items()):
        if step.node:
            firsts.setdefault(step.node, index)
    return set(firsts.values())


def _reader(observed: Observed, stock: Stock) -> Callable[[int, int], bytes]:
    """Return a function that reads TFLM's memory as it was at a call."""

    def read(address: int, size: int) -> bytes:
        if observed.is_on_stack(address):
            return observed.read(address, size)
        return stock.machine.read(address, size)

    return read


def _requantisation(
    step: Step, words: Sequence[int], read: Callable[[int, int], bytes]
) -> tuple[bytes, bytes]:
    """Return each channel's multiplier and shift, as a call with these words finds them in memory."""
    assert step.routine
    size = 4 * integers(step.piece("output_dims"))[3]
    content = read(words[step.routine.position("quant_params")], 8)
    if structure_of(step, "quant_params") != PER_CHANNEL:
        return content[:4] * (size // 4), content[4:] * (size // 4)
    multipliers, shifts = (read(address, size) for address in struct.unpack("<II", content))
    return multipliers, shifts
