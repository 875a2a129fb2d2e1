"""Searches for offsets where some buffers may start below an earlier one and grow into it.

Buffers are placed in the order of their birth, each at the top of a gap or near its bottom.
A beam of partial plans is kept, since which is better shows only with the buffers that follow.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from budget.records.models import Buffer
from budget.target import ALIGNMENT, round_up

Leads = Mapping[tuple[int, int], int]  # by the positions of an output and of its input among the buffers

_WORK = 12_000  # for one size, in live buffers looked at: steps and not seconds, so that all machines agree
_WIDEST = 48
_MOST_RESTS = 4
_ROUGH_WIDTH, _ROUGH_STEPS = 4, (16, 5, 2, 1)  # the steps divide the distance from the bound


class _Birth(NamedTuple):
    """All that decides where one buffer can go, among those that are live then."""

    sizes: tuple[int, ...]  # of the live buffers, and last of the new one
    clear: tuple[int, ...]  # the room that it has to leave beneath each of the others
    rests: tuple[int, ...]
    stays: tuple[int, ...]  # the positions in `sizes` of those that the next buffer finds live


class _Beam(NamedTuple):
    """The best partial plans after one buffer."""

    plans: tuple[tuple[int, ...], ...]  # each as the offsets of the buffers that stay live
    moves: tuple[tuple[int, int], ...]  # for each, the plan before it and the buffer's offset


def bound(buffers: Sequence[Buffer], leads: Leads) -> int:
    """Return a head that no plan can beat: the most that is live at once, less what may overlap then."""
    return max(bounds(buffers, leads).values(), default=0)


def bounds(buffers: Sequence[Buffer], leads: Leads) -> dict[int, int]:
    """Return that bound for each step at which a buffer is born."""
    sizes = [round_up(buffer.size) for buffer in buffers]
    shared = [0] * len(buffers)
    for (new, old), lead in leads.items():
        shared[new] = min(shared[new] + min(sizes[old], max(0, sizes[new] - lead)), sizes[new])
    peaks = {}
    for new, live in _births(buffers):
        born = (i for i in (*live, new) if buffers[i].first == buffers[new].first)
        peaks[buffers[new].first] = sum(sizes[i] for i in (*live, new)) - sum(shared[i] for i in born)
    return peaks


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
    beams = [_Beam(((),), ())]
    for (new, live), (_, later) in zip(births, [*births[1:], (0, ())], strict=False):
        size, placed = sizes[new], (*live, new)
        birth = _Birth(
            tuple([sizes[index] for index in placed]),
            tuple([min(size, leads.get((new, old), size)) for old in live]),
            tuple(rests[new]),
            tuple([position for position, index in enumerate(placed) if index in later]),
        )
        beams.append(_grown(beams[-1].plans, birth, capacity, width))
        if not beams[-1].plans:
            return None
    result, plan = [0] * len(buffers), 0
    for (index, _), beam in zip(reversed(births), reversed(beams), strict=False):
        plan, result[index] = beam.moves[plan]
    return result


@lru_cache(maxsize=2048)  # a long model repeats its blocks, and each search meets them again
def _grown(plans: tuple[tuple[int, ...], ...], birth: _Birth, capacity: int, width: int) -> _Beam:
    """Return the `width` roomiest ways to add a buffer to one of these partial plans."""
    moves: dict[tuple[int, ...], tuple[int, int]] = {}
    for number, offsets in enumerate(plans):
        others = zip(offsets, birth.clear, birth.sizes, strict=False)
        taken = [(at - room, at + size) for at, room, size in others]
        for offset in _choices(taken, capacity - birth.sizes[-1], birth.rests):
            placed = (*offsets, offset)
            moves.setdefault(tuple(placed[position] for position in birth.stays), (number, offset))
    lengths = [birth.sizes[position] for position in birth.stays]
    best = heapq.nlargest(width, moves, key=lambda offsets: (_roominess(offsets, lengths, capacity), offsets))
    return _Beam(tuple(best), tuple(moves[offsets] for offsets in best))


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
