"""Where each buffer lies in the baked head, node by node.

An output that grows into its input starts a little below it, so along a chain of layers those leads add up. A
*slide* copies the live tensors back to the top of the head between two layers, which ends that.
"""

import bisect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from budget.arena.lifetimes import NEVER, lifetimes
from budget.bake.recording import HeadBuffer, Key
from budget.model.graph import Graph, Node
from budget.shrink.storage import find_aliases
from budget.target import round_up
from budget.tflm.backends.traced import lead
from budget.tflm.runtime import Runtime

_LEAST_SAVING = 64  # bytes of RAM, for which the code of a slide is worth having
_MOVED_PER_INSTRUCTION = 1 / 50  # the bytes that slides may copy, which is under 1% more work


class Slide(NamedTuple):
    """A copy within the head, to a higher offset."""

    to: int
    source: int
    size: int


class Layout(NamedTuple):
    """The size of the head, and the offsets of its buffers."""

    head: int
    # Each offset that a buffer has, with the node of the first subgraph from which on it has it.
    places: Mapping[HeadBuffer, Sequence[tuple[int, int]]]
    slides: Mapping[int, Sequence[Slide]] = {}  # by the node that they come before

    def offset(self, buffer: HeadBuffer, node: int) -> int:
        """Return a buffer's offset while the node with this index runs."""
        places = self.places[buffer]
        return places[max(0, bisect.bisect(places, node, key=lambda place: place[0]) - 1)][1]


def as_planned(buffers: Iterable[HeadBuffer], head: int) -> Layout:
    """Return the layout that TFLM itself gives the model."""
    return Layout(head, {buffer: [(0, buffer.offset)] for buffer in buffers})


def with_slides(planned: Layout, graph: Graph, runtime: Runtime, instructions: int) -> Layout:
    """Return a layout with slides if that is clearly smaller and hardly slower, or else `planned`."""
    head = 0
    while len(graph.subgraphs) == 1 and head <= planned.head - _LEAST_SAVING:
        planner = _Planner(planned.places, graph, runtime, head)
        if lacking := planner.plan():
            head += lacking
            continue
        moved = sum(slide.size for slides in planner.slides.values() for slide in slides)
        return (
            Layout(head, planner.places, planner.slides)
            if moved <= _MOVED_PER_INSTRUCTION * instructions
            else planned
        )
    return planned


class _Store:
    """Buffers that lie in one place: a tensor with its reshapes, or one piece of scratch."""

    def __init__(self, buffers: Sequence[HeadBuffer]) -> None:
        self.buffers, self.size = buffers, round_up(max(buffer.size for buffer in buffers))
        self.first, self.last = min(b.first for b in buffers), max(b.last for b in buffers)
        self.offset = 0


class _Planner:
    """Places each buffer as high as it can go, and slides the live ones upwards when there is no room."""

    def __init__(self, buffers: Iterable[HeadBuffer], graph: Graph, runtime: Runtime, head: int) -> None:
        self._main, self._runtime, self._head = graph.subgraphs[0], runtime, head
        aliases, groups = find_aliases(graph, runtime), dict[object, list[HeadBuffer]]()
        for buffer in buffers:
            groups.setdefault(
                aliases.get(buffer.tensor, buffer.tensor) if buffer.tensor else buffer, []
            ).append(buffer)
        self._born: dict[int, list[_Store]] = {}
        self._of_tensor: dict[Key | None, _Store] = {}
        for store in map(_Store, groups.values()):
            self._born.setdefault(store.first, []).append(store)
            self._of_tensor.update((buffer.tensor, store) for buffer in store.buffers)
        self._outputs = {self._of_tensor.get((0, tensor.index)) for tensor in self._main.outputs}
        self._live: list[_Store] = []
        self.places = {buffer: list[tuple[int, int]]() for group in groups.values() for buffer in group}
        self.slides: dict[int, list[Slide]] = {}

    def plan(self) -> int:
        """Place every buffer. Returns 0, or else how many more bytes the head needs at least."""
        self._note(self._born.get(NEVER, ()), 0)
        for time, node in enumerate((None, *self._main.nodes)):
            self._live = [store for store in self._live if store.last >= time]
            new, index = self._born.get(time, []), max(0, time - 1)
            if self._place(new, node, time):
                self._slide(index)
                if lacking := self._place(new, node, time):
                    return lacking
            self._note(new, index)
            self._live += new
        return 0

    def _place(self, new: Sequence[_Store], node: Node | None, time: int) -> int:
        """Give each new store the highest offset that is free. Returns how far below zero that goes."""
        placed = list(self._live)
        for store in new:
            leads = self._leads(store, node, time) if node else {}
            # The open intervals in which it cannot start.
            taken = [
                (old.offset - min(store.size, leads.get(old, store.size)), old.offset + old.size)
                for old in placed
            ]
            store.offset = self._head - store.size
            while blocking := [low for low, high in taken if low < store.offset < high]:
                store.offset = min(blocking)
            placed.append(store)
        return max(0, -min((store.offset for store in new), default=0))

    def _leads(self, store: _Store, node: Node, time: int) -> dict[_Store, int]:
        """Return how far below each input that it may overwrite a node's output has to start."""
        if not node.outputs or self._of_tensor.get((0, node.output.index)) is not store:
            return {}
        leads: dict[_Store, int] = {}
        for tensor in node.operands:
            old = self._of_tensor.get((0, tensor.index))
            if old and old.last == time and old not in self._outputs:
                distance = lead(node, tensor, self._runtime)
                leads[old] = max(leads.get(old, 0), store.size if distance is None else round_up(distance))
        return leads

    def _slide(self, node: int) -> None:
        top = self._head
        for store in sorted(self._live, key=lambda store: -store.offset):
            top -= store.size
            if top != store.offset:
                self.slides.setdefault(node, []).append(Slide(top, store.offset, store.size))
                store.offset = top
                self._note([store], node)

    def _note(self, stores: Iterable[_Store], node: int) -> None:
        for store in stores:
            for buffer in store.buffers:
                if buffer.first > node:  # a reshape that is yet to come starts at the new place
                    self.places[buffer].clear()
                # An input that slides before the first node would lose the place where it is written.
                self.places[buffer].append((node if self.places[buffer] else NEVER, store.offset))


class Room:
    """Finds bytes of the head that a node's further scratch may take."""

    def __init__(self, layout: Layout, graph: Graph, *, keeps_inputs: bool) -> None:
        """With `keeps_inputs`, the model's inputs are left alone even when nothing needs them any more."""
        self.head, self._layout, self._times = layout.head, layout, lifetimes(graph).nodes
        self._kept = {(0, tensor.index) for tensor in graph.subgraphs[0].inputs if keeps_inputs}
        self._taken: dict[Key, list[tuple[int, int]]] = {}

    def find(self, node: Key, size: int) -> int:
        """Return the lowest offset with `size` bytes that are free during a node, perhaps past the head."""
        offset = 0
        for start, end in sorted(self._in_use(node)):
            if offset + size <= start:
                break
            offset = max(offset, round_up(end))
        return offset

    def take(self, node: Key, size: int) -> int:
        """Set such bytes aside for a node, and return their offset. The head grows if it has to."""
        offset = self.find(node, size)
        self._in_use(node).append((offset, offset + size))
        self.head = max(self.head, round_up(offset + size))
        return offset

    def _in_use(self, node: Key) -> list[tuple[int, int]]:
        if node not in self._taken:
            self._taken[node] = list(self._live(node))
        return self._taken[node]

    def _live(self, node: Key) -> Iterator[tuple[int, int]]:
        first, last = self._times.get(node, (NEVER, NEVER))
        for buffer in self._layout.places:
            if (
                (buffer.first <= last and first <= buffer.last)
                or buffer.node == node
                or buffer.tensor in self._kept
            ):
                offset = self._layout.offset(buffer, node[1])
                yield offset, offset + buffer.size
