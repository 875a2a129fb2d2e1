"""TFLM's greedy placement of the head's buffers."""

import bisect
import collections
import itertools
from collections.abc import Sequence

from msgspec.structs import replace

from budget.records.models import Buffer
from budget.target import round_up

UNPLACED = -1
_PERIOD = 128  # steps


def place(buffers: Sequence[Buffer]) -> tuple[Buffer, ...]:
    """Give an offset to each buffer that has none: largest first, in the lowest gap that fits."""
    placed = _Placed()
    for buffer in (buffer for buffer in buffers if buffer.offset != UNPLACED):
        placed.add(buffer.offset, buffer)
    result = list(buffers)
    waiting = [i for i, buffer in enumerate(buffers) if buffer.offset == UNPLACED]
    # Among equal sizes, TFLM takes the later buffer first.
    for i in sorted(waiting, key=lambda i: (round_up(buffers[i].size), i), reverse=True):
        size, first, last = round_up(buffers[i].size), buffers[i].first, buffers[i].last
        offset = 0
        for start, end, born, dies in placed.around(first, last):
            if born <= last and first <= dies:
                if start - offset >= size:
                    break
                offset = max(offset, end)
        placed.add(offset, buffers[i])
        result[i] = replace(buffers[i], offset=offset)
    return tuple(result)


class _Placed:
    """Buffers by offset, as (start, end, first, last). A long model has too many to search them all."""

    def __init__(self) -> None:
        self._all: list[tuple[int, int, int, int]] = []
        self._by_period: dict[int, list[tuple[int, int, int, int]]] = collections.defaultdict(list)

    def add(self, offset: int, buffer: Buffer) -> None:
        """Record that a buffer lies at this offset."""
        entry = offset, offset + round_up(buffer.size), buffer.first, buffer.last
        periods = range(min(entry[2:]) // _PERIOD, max(entry[2:]) // _PERIOD + 1)
        for entries in (self._all, *(self._by_period[period] for period in periods)):
            bisect.insort(entries, entry)

    def around(self, first: int, last: int) -> list[tuple[int, int, int, int]]:
        """Return, by offset, at least the buffers that are live at some step from `first` to `last`."""
        return self._by_period[first // _PERIOD] if first // _PERIOD == last // _PERIOD else self._all


def head_size(buffers: Sequence[Buffer]) -> int:
    """Return the bytes that placed buffers take: the end of the highest, with its size rounded up."""
    return max((buffer.offset + round_up(buffer.size) for buffer in buffers), default=0)


def live_bytes(buffers: Sequence[Buffer]) -> dict[int, int]:
    """Return the bytes that are live from each step at which that changes, with every buffer rounded up."""
    changes: collections.Counter[int] = collections.Counter()
    for buffer in buffers:
        changes[buffer.first] += round_up(buffer.size)
        changes[buffer.last + 1] -= round_up(buffer.size)
    steps = sorted(changes)
    return dict(zip(steps, itertools.accumulate(changes[step] for step in steps), strict=True))


def lower_bound(buffers: Sequence[Buffer]) -> int:
    """Return the smallest head that any placement without shared bytes could have."""
    return max(live_bytes(buffers).values(), default=0)
