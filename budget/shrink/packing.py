"""Searches for offsets that pack buffers into less room than first fit does.

Time is cut into sections, each filled up to some height. The search always builds on the lowest stretch of
that skyline: it puts a buffer there, or gives the stretch up. A branch ends as soon as some section cannot
hold what is still to come. Short searches in different orders do better than one long one, so it restarts.
"""

import bisect
import random
from collections.abc import Iterator, Sequence

from msgspec import Struct

from budget.arena.planner import live_bytes, lower_bound
from budget.records.models import Buffer
from budget.target import ALIGNMENT, round_up

# Counted in steps and not in seconds, so that every machine finds the same plan.
MAX_WORK = 6_000_000
_MOVE_WORK = 60  # the fixed cost of one move, in sections
_TARGETS = 5  # sizes to try, the lower bound first
_FULL = 1 << 62  # the height of a section that no waiting buffer needs


class _Item(Struct, frozen=True):
    number: int
    size: int
    start: int  # sections, half-open
    stop: int


def pack(buffers: Sequence[Buffer], below: int) -> Iterator[list[int]]:
    """Yield ever better offsets for the buffers, each set with a head smaller than `below`."""
    items = _items(buffers)
    floor = target = lower_bound(buffers)
    work = MAX_WORK // 2
    for _ in range(_TARGETS):
        if floor >= below:
            return
        offsets = _fit(items, target, work)
        if offsets is None:
            floor = target + ALIGNMENT
        else:
            below = max((offsets[item.number] + item.size for item in items), default=0)
            yield [offsets.get(number, 0) for number in range(len(buffers))]
        target = (floor + below) // 2 // ALIGNMENT * ALIGNMENT
        work = MAX_WORK // 2 // (_TARGETS - 1)


def _items(buffers: Sequence[Buffer]) -> list[_Item]:
    cuts = list(live_bytes(buffers))
    return [
        _Item(n, round_up(b.size), bisect.bisect_left(cuts, b.first), bisect.bisect_left(cuts, b.last + 1))
        for n, b in enumerate(buffers)
        if b.size
    ]


def _fit(items: Sequence[_Item], capacity: int, work: int) -> dict[int, int] | None:
    sections = max((item.stop for item in items), default=0)
    mirrored = [_Item(i.number, i.size, sections - i.stop, sections - i.start) for i in items]
    move = sections + _MOVE_WORK
    attempt = 0
    while work >= move * max(len(items), 1):
        moves = min(work // move, len(items) * (4 + attempt) + 50)
        ranked = _ranked(mirrored if attempt % 2 else items, attempt // 2)
        if (offsets := _Skyline(ranked, sections, capacity).search(moves)) is not None:
            return offsets
        work -= moves * move
        attempt += 1
    return None


def _ranked(items: Sequence[_Item], variant: int) -> list[_Item]:
    """Return the items in the order in which to try those that fit a stretch. Each variant has its own."""
    orders = (
        lambda item: (item.start, -item.stop, -item.size),
        lambda item: (item.start - item.stop, -item.size),
        lambda item: (-item.size, item.start - item.stop),
        lambda item: (-item.size * (item.stop - item.start), item.start),
    )
    if variant < len(orders):
        return sorted(items, key=orders[variant])
    # Of this module's functions, only random() is promised to give the same numbers in every Python.
    noise = random.Random(variant).random
    if variant % 2:
        return sorted(items, key=lambda item: (item.start, (item.start - item.stop) * noise()))
    return sorted(items, key=lambda item: -item.size * (item.stop - item.start) * noise())


class _Skyline:
    """One search for offsets within a capacity, with the height to which each section is filled so far."""

    def __init__(self, ranked: Sequence[_Item], sections: int, capacity: int) -> None:
        self.capacity, self.count = capacity, len(ranked)
        self.offsets: dict[int, int] = {}
        self.waiting = [0] * sections  # the bytes still to be placed in each section
        self.starting: list[list[tuple[int, _Item]]] = [[] for _ in range(sections)]
        for rank, item in enumerate(ranked):
            self.starting[item.start].append((rank, item))
            self.waiting[item.start : item.stop] = [
                w + item.size for w in self.waiting[item.start : item.stop]
            ]
        self.heights = [0 if waiting else _FULL for waiting in self.waiting]

    def search(self, moves: int) -> dict[int, int] | None:
        """Return each item's offset by its number, or None if none are found in so many moves.

        The search is depth first, on a stack of its own: a model may have more buffers than Python has
        frames.
        """
        stack = [self.moves()]
        while len(self.offsets) < self.count:
            if not stack or not moves:
                return None
            moves -= 1
            if next(stack[-1], False):
                stack.append(self.moves())
            else:
                stack.pop()
        return self.offsets

    def moves(self) -> Iterator[bool]:
        """Make each move that the lowest stretch allows, and take it back before the next."""
        heights, waiting = self.heights, self.waiting
        level = min(heights)
        start = stop = heights.index(level)
        while stop < len(heights) and heights[stop] == level:
            stop += 1
        left = heights[start - 1] if start else _FULL
        right = heights[stop] if stop < len(heights) else _FULL
        saved = heights[start:stop], waiting[start:stop]
        for item, before in self.candidates(start, stop, level, left):
            top, span = level + item.size, slice(item.start, item.stop)
            # The item is the first at this level, so the room before it is lost.
            heights[start : item.start] = [before] * (item.start - start)
            waiting[span] = [bytes_left - item.size for bytes_left in waiting[span]]
            heights[span] = [top if bytes_left else _FULL for bytes_left in waiting[span]]
            self.offsets[item.number] = level
            yield True
            del self.offsets[item.number]
            heights[start:stop], waiting[start:stop] = saved
        if min(left, right) + max(saved[1]) <= self.capacity:
            heights[start:stop] = [min(left, right)] * (stop - start)
            yield True
            heights[start:stop] = saved[0]

    def candidates(self, start: int, stop: int, level: int, left: int) -> list[tuple[_Item, int]]:
        """Return each item that can be first on a stretch, with the new height of the sections before it."""
        found = []
        skipped = 0  # the most that waits in any section before this one
        for section in range(start, stop):
            for rank, item in self.starting[section]:
                if item.stop <= stop and item.number not in self.offsets:
                    before = min(left, level + item.size)
                    if before + skipped <= self.capacity:
                        found.append((rank, item, before))
            skipped = max(skipped, self.waiting[section])
            if level + skipped >= self.capacity:
                break
        return [(item, before) for _, item, before in sorted(found, key=lambda entry: entry[0])]
