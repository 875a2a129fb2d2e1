"""The registers that every Cortex-M has: SysTick, the interrupt controller, the MPU and the cycle counter."""

from collections.abc import Iterator

START, SIZE = 0xE000_0000, 0x10_0000
SVC, PEND_SV, SYS_TICK = 11, 14, 15  # numbers of exceptions
FIRST_INTERRUPT = 16

_TICK_CONTROL, _TICK_RELOAD, _TICK_VALUE = 0xE000_E010, 0xE000_E014, 0xE000_E018
_ENABLE, _PEND, _UNPEND = 0xE000_E100, 0xE000_E200, 0xE000_E280
_PRIORITIES, _SYSTEM_PRIORITIES = 0xE000_E400, 0xE000_ED14
_CPU_ID, _STATE, _VECTORS, _RESET, _FLOAT_CONTROL = (
    0xE000_ED00,
    0xE000_ED04,
    0xE000_ED08,
    0xE000_ED0C,
    0xE000_EF34,
)
_MPU_TYPE, _MPU_CONTROL, _MPU_NUMBER, _MPU_BASE = range(0xE000_ED90, 0xE000_EDA0, 4)
_MPU_REGIONS = range(_MPU_BASE, _MPU_BASE + 32)  # the pair of registers, and its three aliases
_CYCLES, _TRACE_PORTS = 0xE000_1004, range(0xE000_0000, 0xE000_0080)
_COUNTED, _TICKS_ON = 1 << 16, 3
_PEND_BITS = {28: PEND_SV, 26: SYS_TICK}  # the bit below each takes it back
_PARTS = {
    "cortex-m0": 0xC20,
    "cortex-m0plus": 0xC60,
    "cortex-m3": 0xC23,
    "cortex-m4": 0xC24,
    "cortex-m7": 0xC27,
}


class System:
    """Holds what is written to those registers, and knows which exceptions are waiting."""

    def __init__(self, core: str, vectors: int, *, is_armv8: bool) -> None:
        self.pending: set[int] = set()
        self.enabled: set[int] = set()  # the interrupts, by their numbers as exceptions
        self.active: list[int] = []  # the exceptions that are being handled, the innermost last
        self.wants_reset = False
        self._is_armv8 = is_armv8
        self._regions: dict[int, list[int]] = {}
        self._words = {
            _CPU_ID: 0x410F_0001 | _PARTS.get(core, 0xD21) << 4,
            _VECTORS: vectors,
            _MPU_TYPE: 8 << 8,
            _FLOAT_CONTROL: 0xC000_0000,
        }

    @property
    def vectors(self) -> int:
        """The address of the vector table."""
        return self._words[_VECTORS]

    @property
    def is_ticking(self) -> bool:
        """Whether SysTick counts, and interrupts."""
        return self._words.get(_TICK_CONTROL, 0) & _TICKS_ON == _TICKS_ON

    @property
    def saves_floats(self) -> bool:
        """Whether an exception pushes the FPU's registers, once a thread has used them."""
        return bool(self._words[_FLOAT_CONTROL] >> 31)

    def tick(self) -> None:
        """Let SysTick reach zero."""
        self._words[_TICK_CONTROL] = self._words.get(_TICK_CONTROL, 0) | _COUNTED
        self._words[_TICK_VALUE] = self._words.get(_TICK_RELOAD, 0)
        if self.is_ticking:
            self.pending.add(SYS_TICK)

    def priority(self, number: int) -> int:
        """Return an exception's priority. The lowest is the most urgent."""
        address = (
            _PRIORITIES + number - FIRST_INTERRUPT
            if number >= FIRST_INTERRUPT
            else _SYSTEM_PRIORITIES + number
        )
        return self._words.get(address & ~3, 0) >> 8 * (address & 3) & 0xFF

    def most_urgent(self) -> int | None:
        """Return the exception that would be taken next, if any is waiting."""
        ready = (number for number in self.pending if number < FIRST_INTERRUPT or number in self.enabled)
        return min(ready, key=lambda number: (self.priority(number), number), default=None)

    def guards(self) -> Iterator[range]:
        """Yield each range of addresses that the MPU keeps even privileged code from writing to."""
        if not self._words.get(_MPU_CONTROL, 0) & 1:
            return
        for base, rest in self._regions.values():
            if self._is_armv8 and rest & 1 and base & 4:
                yield range(base & ~31, (rest | 31) + 1)
            elif not self._is_armv8 and rest & 1 and rest >> 24 & 7 in (0, 5, 6, 7):
                start, eighth = base & ~31, (2 << (rest >> 1 & 31)) // 8
                parts = [part for part in range(8) if not rest >> 8 + part & 1]
                if parts:
                    yield range(start + eighth * parts[0], start + eighth * (parts[-1] + 1))

    def read(self, address: int, size: int) -> int:
        """Return what the program reads at an address."""
        return self._read_word(address & ~3) >> 8 * (address & 3) & (1 << 8 * size) - 1

    def write(self, address: int, size: int, value: int) -> None:
        """Do what the program's write to an address does."""
        word, shift = address & ~3, 8 * (address & 3)
        mask = (1 << 8 * size) - 1 << shift
        value = value << shift & mask
        if _ENABLE <= word < _UNPEND + 0x80:
            self._set_interrupts(word, value)
        elif word == _STATE:
            self.pending |= {number for bit, number in _PEND_BITS.items() if value >> bit & 1}
            self.pending -= {number for bit, number in _PEND_BITS.items() if value >> bit - 1 & 1}
        elif word in _MPU_REGIONS:
            self._set_region(word, value)
        else:
            self._words[word] = 0 if word == _TICK_VALUE else self._words.get(word, 0) & ~mask | value
            self.wants_reset |= word == _RESET and bool(value & 4)

    def _read_word(self, word: int) -> int:
        value = self._words.get(word, 0)
        if word == _TICK_CONTROL:
            self._words[word] = value & ~_COUNTED
            if not value & _COUNTED:
                self._count_down()  # so that a loop which waits for the flag sees it
        elif word == _TICK_VALUE:
            self._count_down()
            return self._words.get(word, 0)
        elif word == _CYCLES:
            self._words[word] = value + 100_003 & 0xFFFF_FFFF
        elif word == _STATE:
            pending = sum(1 << bit for bit, number in _PEND_BITS.items() if number in self.pending)
            return (
                pending | (self.active[-1] if self.active else 0) | (1 << 11 if len(self.active) < 2 else 0)
            )
        elif _ENABLE <= word < _PEND:
            first = FIRST_INTERRUPT + 8 * (word & 0x7C)
            return sum(1 << number - first for number in self.enabled if 0 <= number - first < 32)
        elif word in _MPU_REGIONS:
            return self._regions.get(self._words.get(_MPU_NUMBER, 0), [0, 0])[word >> 2 & 1 ^ 1]
        return 1 if word in _TRACE_PORTS else value

    def _count_down(self) -> None:
        """Let a little time pass, as it does between two looks at SysTick."""
        if not self._words.get(_TICK_CONTROL, 0) & 1:
            return
        reload = self._words.get(_TICK_RELOAD, 0)
        value = (self._words.get(_TICK_VALUE) or reload) - reload // 64 - 1
        self._words[_TICK_VALUE] = value
        if value <= 0:
            self.tick()

    def _set_interrupts(self, word: int, value: int) -> None:
        numbers = {FIRST_INTERRUPT + 8 * (word & 0x7C) + bit for bit in range(32) if value >> bit & 1}
        chosen = self.enabled if word < _PEND else self.pending
        if word & 0x80:
            chosen -= numbers
        else:
            chosen |= numbers

    def _set_region(self, word: int, value: int) -> None:
        alias, is_second = divmod((word - _MPU_BASE) // 4, 2)
        if not (self._is_armv8 or is_second) and value & 16:
            self._words[_MPU_NUMBER] = value & 15
        number = self._words.get(_MPU_NUMBER, 0)
        if self._is_armv8 and alias:
            number = number & ~3 | alias
        self._regions.setdefault(number, [0, 0])[is_second] = value
