"""How many bytes of a head are in use at each step, where buffers may lie over each other."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Protocol

from budget.target import round_up


class Placed(Protocol):
    """A buffer with a place in the head."""

    @property
    def offset(self) -> int:
        """Where it starts."""

    @property
    def size(self) -> int:
        """Its bytes, before rounding."""

    @property
    def first(self) -> int:
        """The first step at which it is live."""

    @property
    def last(self) -> int:
        """The last step at which it is live."""


def occupied_bytes(buffers: Sequence[Placed]) -> dict[int, int]:
    """Return the bytes that are occupied from each step at which that can change, in the order of the steps.

    Each buffer is rounded up as TFLM does. A byte that several live buffers share counts once.
    """
    spans = [(buffer.offset, buffer.offset + round_up(buffer.size)) for buffer in buffers]
    # The edges of all the buffers cut the head into slices, each of which is used whole or not at all.
    edges = sorted({edge for span in spans for edge in span})
    slice_at = {edge: index for index, edge in enumerate(edges)}
    events: dict[int, list[tuple[range, int]]] = defaultdict(list)
    for buffer, (start, end) in zip(buffers, spans, strict=True):
        slices = range(slice_at[start], slice_at[end])
        events[buffer.first].append((slices, 1))
        events[buffer.last + 1].append((slices, -1))
    users, total, occupied = [0] * len(edges), 0, {}
    for step in sorted(events):
        for slices, change in events[step]:
            for index in slices:
                before, users[index] = users[index], users[index] + change
                if not (before and users[index]):
                    total += change * (edges[index + 1] - edges[index])
        occupied[step] = total
    return occupied
