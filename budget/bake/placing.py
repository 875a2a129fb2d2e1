"""Give every pointer into a buffer its offset in the head."""

import dataclasses
from collections.abc import Iterator, Sequence

from budget.arena.lifetimes import NEVER
from budget.bake.layout import Layout
from budget.bake.recording import (
    HEAD,
    HeadBuffer,
    Named,
    Piece,
    Pointer,
    Recording,
    Step,
    Word,
    integers,
    table,
)
from budget.model.graph import Graph


def placed(recording: Recording, layout: Layout, graph: Graph, node_inputs: int) -> Recording:
    """Return the recording with a layout's offsets and slides.

    `node_inputs` is the offset of that field in a TfLiteNode.
    """
    placer = _Placer(recording, layout, node_inputs)
    inputs = len(graph.subgraphs[0].inputs)
    steps = [list(placer.steps(number, own)) for number, own in enumerate(recording.steps)]
    for index, end in enumerate(recording.ends):
        placer.settle(end, NEVER if index < inputs else len(graph.subgraphs[0].nodes))
    return dataclasses.replace(
        recording,
        steps=steps,
        clears=[placer.step(step, NEVER) for step in recording.clears],
        tensors=placer.tensors,
        scratch=[placer.word(word, NEVER) for word in recording.scratch],
        head=layout.head,
    )


class _Placer:
    def __init__(self, recording: Recording, layout: Layout, node_inputs: int) -> None:
        self._layout, self._node_inputs, self._recorded = layout, node_inputs, recording.tensors
        self.tensors = [[self.word(word, NEVER) for word in words] for words in recording.tensors]

    def steps(self, subgraph: int, steps: Sequence[Step]) -> Iterator[Step]:
        """Yield a subgraph's steps with its slides, and without the copies that have nothing to move."""
        slides = sorted(self._layout.slides.items(), reverse=True) if subgraph == 0 else []
        for step in steps:
            assert step.node
            while slides and slides[-1][0] <= step.node[1]:
                node, own = slides.pop()
                for to, source, size in own:
                    yield Step(
                        Pointer(Named("Slide")), (Pointer(HEAD, to), Pointer(HEAD, source), size), (0, node)
                    )
            step = self.step(step, step.node[1])
            if not (
                step.routine and step.routine.takes("from") and step.argument("to") == step.argument("from")
            ):
                yield step

    def step(self, step: Step, node: int) -> Step:
        """Return a step with the offsets that hold at a node."""
        if step.has_status and self._layout.slides:
            return step._replace(
                arguments=(step.arguments[0], self._with_moved_inputs(step.arguments[1], node))
            )
        return step._replace(arguments=tuple(self.word(word, node) for word in step.arguments))

    def word(self, word: Word, node: int) -> Word:
        """Return a word as it is at a node. A constant that points into the head is copied for that."""
        if isinstance(word, int):
            return word
        if isinstance(word.target, HeadBuffer):
            return Pointer(HEAD, self._layout.offset(word.target, node) + word.offset)
        if isinstance(piece := word.target, Piece) and (piece.is_state or _buffers(piece)):
            piece = piece if piece.is_state else dataclasses.replace(piece)
            self.settle(piece, node)
            return Pointer(piece, word.offset)
        return word

    def settle(self, piece: Piece, node: int) -> None:
        """Give a piece's own pointers into buffers the offsets that hold at a node."""
        piece.pointers = piece.pointers | {at: self.word(word, node) for at, word in _buffers(piece).items()}

    def _with_moved_inputs(self, word: Word, node: int) -> Word:
        """Return a TfLiteNode that has a TfLiteEvalTensor of its own for each input that has slid."""
        assert isinstance(word, Pointer) and isinstance(word.target, Piece)
        inputs = word.target.pointers[self._node_inputs]
        assert isinstance(inputs, Pointer) and isinstance(inputs.target, Piece)
        count, *indices = integers(inputs.target)
        for position, index in enumerate(list(indices)):
            tensor = self._recorded[0][index] if index >= 0 else 0
            own = (
                _buffers(tensor.target)
                if isinstance(tensor, Pointer) and isinstance(tensor.target, Piece)
                else {}
            )
            if any(self.word(data, node) != self.word(data, NEVER) for data in own.values()):
                indices[position] = len(self.tensors[0])
                self.tensors[0].append(self.word(tensor, node))
        pointers = word.target.pointers | {self._node_inputs: Pointer(table([count, *indices]))}
        return Pointer(dataclasses.replace(word.target, pointers=pointers))


def _buffers(piece: Piece) -> dict[int, Pointer]:
    words = piece.pointers.items()
    return {
        at: word for at, word in words if isinstance(word, Pointer) and isinstance(word.target, HeadBuffer)
    }
