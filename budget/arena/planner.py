"""TFLM's greedy placement of the head's buffers."""

import bisect
import collections
import dataclasses
import itertools
from collections.abc import Sequence

from budget.records.models import Buffer
from budget.target import round_up

UNPLACED = -1


def place(buffers: Sequence[Buffer]) -> tuple[Buffer, ...]:
    """Give an offset to each buffer that has none: largest first, in the lowest gap that fits."""
    placed = sorted(
        (b.offset, b.offset + round_up(b.size), b.first, b.last) for b in buffers if b.offset != UNPLACED
    )
    result = list(buffers)
    waiting = [i for i, buffer in enumerate(buffers) if buffer.offset == UNPLACED]
    # Among equal sizes, TFLM takes the later buffer first.
    for i in sorted(waiting, key=lambda i: (round_up(buffers[i].size), i), reverse=True):
        size, first, last = round_up(buffers[i].size), buffers[i].first, buffers[i].last
        offset = 0
        for start, end, born, dies in placed:
            if born <= last and first <= dies:
                if start - offset >= size:
                    break
                offset = max(offset, end)
        bisect.insort(placed, (offset, offset + size, first, last))
        result[i] = dataclasses.replace(buffers[i], offset=offset)
    return tuple(result)


def head_size(buffers: Sequence[Buffer]) -> int:
    return max((buffer.offset + round_up(buffer.size) for buffer in buffers), default=0)


def live_bytes(buffers: Sequence[Buffer]) -> dict[int, int]:
    """The bytes that are live from each step at which that changes, with every buffer rounded up."""
    changes: collections.Counter[int] = collections.Counter()
    for buffer in buffers:
        changes[buffer.first] += round_up(buffer.size)
        changes[buffer.last + 1] -= round_up(buffer.size)
    steps = sorted(changes)
    return dict(zip(steps, itertools.accumulate(changes[step] for step in steps), strict=True))


def lower_bound(buffers: Sequence[Buffer]) -> int:
    """The smallest head that any placement without shared bytes could have."""
    return max(live_bytes(buffers).values(), default=0)


def covered_bytes(buffers: Sequence[Buffer]) -> dict[int, int]:
    """As `live_bytes`, for placed buffers that lie within each other: a shared byte counts once."""
    ordered, covered = sorted(buffers, key=lambda buffer: buffer.offset), {}
    for step in live_bytes(buffers):
        covered[step] = top = 0
        for buffer in (buffer for buffer in ordered if buffer.first <= step <= buffer.last):
            end = max(top, buffer.offset + round_up(buffer.size))
            covered[step] += end - max(top, buffer.offset)
            top = end
    return covered
