"""The allocator's head, tail and temporaries, found and watched without TFLM's headers."""

from budget.emulate.cpu import Trap
from budget.emulate.faults import Fault
from budget.emulate.machine import Machine
from budget.emulate.runner import Span
from budget.target import ALIGNMENT

_REACH = 256  # bytes in which the allocator is looked for
_MOST_MOVES = 1_000_000
_MOVE_COST = 1_000


class Pointers:
    """A watch on the allocator's head, tail and temporaries, which counts their moves.

    Each allocation moves one of them. So a run with fewer moves than another had an allocation refused.
    """

    def __init__(self, machine: Machine, arena: Span, allocator: int | None) -> None:
        """Find the pointers and start to watch them, or raise Fault.

        The allocator is at the end of its arena, unless the application made it somewhere else.
        """
        self._machine, self._arena = machine, arena
        self.moves, self.overlaps = 0, False
        self.fullest = 0  # the most bytes in use at once, but for a temporary that takes all that is left
        near = max(arena.start, arena.end - _REACH)
        places = [
            Span(near + -near % 4, arena.end),
            *([Span(allocator, allocator + _REACH)] if allocator else []),
        ]
        found = next(filter(None, map(self._search, places)), None)
        if found is None:
            raise Fault("its allocator keeps the arena in a way that is not known")
        self._address, self._values = found
        self.stop = machine.cpu.watch(self._address, self._address + 4 * len(self._values), self._on_write)

    @property
    def head(self) -> int:
        """The address at which the head now ends."""
        return self._values[0]

    @property
    def tail(self) -> int:
        """The address at which the tail now starts."""
        return self._values[1]

    @property
    def temp(self) -> int:
        """The address at which the temporaries now end.

        Trees of 2020 have none, so there it is the head's.
        """
        return self._values[2] if len(self._values) > 2 else self.head

    def _search(self, place: Span) -> tuple[int, list[int]] | None:
        """Return the address and the values of the pointers, if they are in this place.

        They are recognised by the arena's start and end, which come before them.
        """
        start, end = self._arena
        words = self._machine.words(place.start, max(place.end - place.start, 0) // 4)
        for index in range(len(words) - 3):
            first, last, head, tail = words[index : index + 4]
            if (
                0 <= first - start < ALIGNMENT
                and 0 <= end - last < ALIGNMENT
                and first <= head <= tail <= last
            ):
                temp = [word for word in words[index + 4 : index + 5] if word == head]
                return place.start + 4 * (index + 2), [head, tail, *temp]
        return None

    def _on_write(self, address: int, size: int, value: int) -> None:
        self._machine.charge(_MOVE_COST)
        index = (address - self._address) // 4
        self._values[index] = value
        self.moves += 1
        self.overlaps = self.overlaps or (index == 1 and value < self.temp) or not self._is_inside(value)
        if (free := self.tail - self.temp) >= 2 * ALIGNMENT:
            self.fullest = max(self.fullest, self._arena.end - self._arena.start - free)
        if self.moves > _MOST_MOVES:
            raise Trap("allocations without end")

    def _is_inside(self, pointer: int) -> bool:
        return self._arena.start <= pointer <= self._arena.end
