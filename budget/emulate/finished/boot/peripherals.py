"""Guess a chip's registers, and count the guesses.

A register reads back what was written to it. Where the program polls, one register at a time is varied,
with the smallest change first, and keeps the value that ends the loop.
"""

from collections import Counter
from collections.abc import Callable

from budget.emulate.cpu import WORD

# What is flipped in a polled register: one bit, then a small field, then everything.
_CHANGES = (
    *(1 << bit for bit in range(32)),
    *(field << bit & WORD for field in (3, 7, 5, 15) for bit in range(31)),
    WORD,
)
_PATIENCE = 3  # equal reads, with nothing new in between, that make a loop a polling one
_MOST_OTHERS = 16  # reads of other registers, after which the varied one is taken to be no longer polled

Site = tuple[int, int, int]  # the reading instruction, its function's caller, and the register


class Peripherals:
    """Every register outside the core. `unwritten` is what one reads before anything is written to it."""

    def __init__(self, where: Callable[[], tuple[int, int]], unwritten: int = 0) -> None:
        self.guesses = 0  # reads whose answer the program did not write itself
        self.accesses = 0
        self.last_guess = 0  # its address
        self.sites: set[int] = set()  # the instructions that have used a register
        self._where, self._unwritten = where, unwritten
        self._values: dict[int, int] = {}
        self._guessed: set[int] = set()
        self._last_writes: dict[int, tuple[int, int]] = {}
        self._repeats: Counter[Site] = Counter()
        self._helped: dict[Site, int] = {}  # the change that ended each loop the last time
        self._varied: Site | None = None
        self._changes: list[int] = []  # those that are still to be tried, the next one last
        self._unvaried = self._others = 0

    def read(self, address: int, size: int) -> int:
        """Return what the program reads at an address."""
        word, shift = address & ~3, 8 * (address & 3)
        site = (*self._where(), address)
        self._note(site[0])
        if word not in self._values:
            self._values[word] = self._unwritten
            self._guessed.add(word)
        self._repeats[site] += 1
        if self._repeats[site] > _PATIENCE:
            self._vary(site, size)
        if word in self._guessed:
            self.guesses, self.last_guess = self.guesses + 1, address
        return self._values[word] >> shift & (1 << 8 * size) - 1

    def write(self, address: int, size: int, value: int) -> None:
        """Keep what the program writes to an address."""
        word, shift, instruction = address & ~3, 8 * (address & 3), self._where()[0]
        self._note(instruction)
        mask = (1 << 8 * size) - 1 << shift
        self._values[word] = self._values.get(word, self._unwritten) & ~mask | value << shift & mask
        # A polling loop may feed a watchdog. Anything else that is written shows that the program gets on.
        if self._last_writes.get(instruction) != (address, value):
            self._last_writes[instruction] = address, value
            self._end_loop()

    def _note(self, instruction: int) -> None:
        self.accesses += 1
        if instruction not in self.sites:
            self.sites.add(instruction)
            self._end_loop()

    def _end_loop(self) -> None:
        self._repeats.clear()
        self._varied = None

    def _vary(self, site: Site, size: int) -> None:
        word, shift = site[2] & ~3, 8 * (site[2] & 3)
        if self._varied not in (None, site):
            self._others += 1
            if self._others < _MOST_OTHERS:
                return
        if self._varied != site:
            self._varied, self._unvaried = site, self._values[word]
            mask = (1 << 8 * size) - 1
            changes = dict.fromkeys((change & mask) << shift for change in _CHANGES if change & mask)
            last = [self._helped[site]] if site in self._helped else []
            self._changes = [*last, *changes, self._unvaried, ~self._unvaried & WORD][::-1]
        self._others = 0
        if self._changes:
            self._helped[site] = self._changes.pop()
            self._values[word] = self._unvaried ^ self._helped[site]
            self._guessed.add(word)
        else:  # the loop waits for something else, so the other registers get their turn
            self._values[word], self._varied, self._repeats[site] = self._unvaried, None, -len(_CHANGES)
