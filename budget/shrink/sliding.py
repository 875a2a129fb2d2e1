"""Searches for offsets where some buffers may start below an earlier one and grow into it.

Buffers are placed in the order of their birth, each at the top of a gap or near its bottom.
A beam of partial plans is kept, since which is better shows only with the buffers that follow.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from budget.records.models import Buffer
from budget.target import ALIGNMENT, round_up

Leads = Mapping[tuple[int, int], int]  # by the positions of an output and of its input among the buffers

_WORK = 12_000  # for one size, in live buffers looked at: steps and not seconds, so that all machines agree
_WIDEST = 48
_MOST_RESTS = 4
_ROUGH_WIDTH, _ROUGH_STEPS = 4, (16, 5, 2, 1)  # the steps divide the distance from the bound


class _Partial(NamedTuple):
    offset: int  # of the latest buffer
    before: "_Partial | None"


def bound(buffers: Sequence[Buffer], leads: Leads) -> int:
    """Return a head that no plan can beat: the most that is live at once, less what may overlap then."""
    sizes = [round_up(buffer.size) for buffer in buffers]
    shared = [0] * len(buffers)
    for (new, old), lead in leads.items():
        shared[new] = min(shared[new] + min(sizes[old], max(0, sizes[new] - lead)), sizes[new])
    peak = 0
    for new, live in _births(buffers):
        born = (i for i in (*live, new) if buffers[i].first == buffers[new].first)
        peak = max(peak, sum(sizes[i] for i in (*live, new)) - sum(shared[i] for i in born))
    return peak


def smallest(buffers: Sequence[Buffer], leads: Leads, below: int) -> tuple[int, list[int]] | None:
    """Return the lowest head under `below` for which offsets are found, with those offsets."""
    floor = size = bound(buffers, leads)
    best = None
    while floor < below:
        if (offsets := fit(buffers, leads, size)) is None:
            floor = size + ALIGNMENT
        else:
            best, below = (size, offsets), size
        size = (floor + below) // 2 // ALIGNMENT * ALIGNMENT
    return best


def roughly(buffers: Sequence[Buffer], leads: Leads, below: int) -> int:
    """Return a head that can be reached, or else `below`, by a few narrow searches from the bound upwards."""
    size = floor = bound(buffers, leads)
    steps = iter(_ROUGH_STEPS)
    while size < below and fit(buffers, leads, size, _ROUGH_WIDTH) is None:
        size = round_up(floor + (below - floor) // next(steps))
    return min(size, below)


def fit(buffers: Sequence[Buffer], leads: Leads, capacity: int, widest: int = _WIDEST) -> list[int] | None:
    """Return an offset for each buffer, or None if none are found within `capacity`."""
    sizes, births = [round_up(buffer.size) for buffer in buffers], list(_births(buffers))
    rests = _rests(buffers, leads)
    width = max(2, min(widest, _WORK // max(1, sum(1 + len(live) for _, live in births))))
    beam: dict[tuple[int, ...], _Partial | None] = {(): None}  # by the offsets of the live buffers
    for (new, live), (_, later) in zip(births, [*births[1:], (0, ())], strict=False):
        clear = [min(sizes[new], leads.get((new, old), sizes[new])) for old in live]
        stays = [position for position, index in enumerate((*live, new)) if index in later]
        grown: dict[tuple[int, ...], _Partial | None] = {}
        for offsets, partial in beam.items():
            taken = [(at - room, at + sizes[i]) for at, room, i in zip(offsets, clear, live, strict=True)]
            for offset in _choices(taken, capacity - sizes[new], rests[new]):
                placed = (*offsets, offset)
                grown.setdefault(tuple(placed[position] for position in stays), _Partial(offset, partial))
        if not grown:
            return None
        lengths = [sizes[index] for index in later]
        ranked = ((_roominess(offsets, lengths, capacity), offsets) for offsets in grown)
        beam = {offsets: grown[offsets] for _, offsets in heapq.nlargest(width, ranked)}
    result, partial = [0] * len(buffers), beam[()]
    for index, _ in reversed(births):
        assert partial
        result[index], partial = partial
    return result


def _births(buffers: Sequence[Buffer]) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Yield each buffer in turn, with the earlier ones that are live then."""
    live: tuple[int, ...] = ()
    for new in sorted(range(len(buffers)), key=lambda i: (buffers[i].first, buffers[i].kind == "scratch")):
        live = tuple(old for old in live if buffers[old].last >= buffers[new].first)
        yield new, live
        live += (new,)


def _rests(buffers: Sequence[Buffer], leads: Leads) -> list[list[int]]:
    """Return, for each buffer, the room that the next few outputs need beneath it.

    That supposes that each of them slides into the last.
    """
    rests = [[0] for _ in buffers]
    for (new, old), lead in sorted(leads.items(), key=lambda item: -buffers[item[0][0]].first):
        if lead < buffers[new].size:
            rests[old] = sorted({0, *(lead + rest for rest in rests[new])})[:_MOST_RESTS]
    return rests


def _choices(taken: Sequence[tuple[int, int]], highest: int, rests: Sequence[int]) -> Iterator[int]:
    """Yield the offsets to try for a buffer: the top of each gap, and its rests above the bottom.

    `taken` holds the open intervals in which a buffer cannot start.
    """
    low = 0
    for start, end in (*sorted(taken), (highest, highest)):
        if low <= (top := min(start, highest)):
            yield top
            yield from (low + rest for rest in rests if low + rest < top)
        low = max(low, end)


def _roominess(offsets: Sequence[int], sizes: Sequence[int], capacity: int) -> tuple[int, int]:
    """Return a score for a partial plan: its largest gap, and then the height of its buffers."""
    largest = top = 0
    for offset, size in sorted(zip(offsets, sizes, strict=True)):
        largest, top = max(largest, offset - top), max(top, offset + size)
    return max(largest, capacity - top), sum(offsets)
