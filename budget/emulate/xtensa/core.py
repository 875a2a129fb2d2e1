"""An Xtensa core, for the machine to run.

Each run of instructions up to a jump is turned once into a Python function. Register windows are a list of
frames, so there are no overflow exceptions and no vectors.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from budget.emulate import numbers
from budget.emulate.cpu import GATES_SIZE, WORD, BadAccess, Trap, UnknownInstruction
from budget.emulate.faults import UNDEFINED
from budget.emulate.xtensa.decode import decode, size_of
from budget.emulate.xtensa.memory import Memory

_ENTRY = 0x36  # the first byte of a function that uses windows
_REGISTER_ARGUMENTS = 6
_LONGEST_BLOCK, _MOST_FRAMES = 64, 50_000
_SPILL = 16  # the bytes below a stack pointer in which the hardware may save the caller's registers
_STATE = ("shift", "compare", "loop_start", "loop_end", "loop_count", "_window", "_link", "_pc")

_Block = tuple[Callable[[], int], int]  # with the number of its instructions


class Xtensa:
    """A `Cpu` that interprets Xtensa code. Translated code uses its public registers and methods directly."""

    slowness, code_bit = 20, 0

    def __init__(self, gates: int) -> None:
        memory = self._memory = Memory()
        self.map, self.unmap, self.watch = memory.map, memory.unmap, memory.watch
        self.read, self.write, self.store = memory.read, memory.write, memory.store_bytes
        self.supply: Callable[[int], bool] = lambda address: False
        memory.supply = lambda address: self.supply(address)
        self.a, self.f, self.b = [0] * 16, [0] * 16, [False] * 16
        self.shift = self.compare = self.loop_start = self.loop_end = self.loop_count = 0
        self._window = 0  # the registers that the last call keeps for its caller
        self._link = self._pc = 0
        self._frames: list[tuple[list[int], int]] = []  # those registers, and the return address
        self._gates = gates
        self._hooks: dict[int, Callable[[], None]] = {}
        self._blocks: dict[int, _Block] = {}
        self._hooked_blocks: dict[int, _Block] = {}
        self._loop_ends: set[int] = set()
        self._translated: set[int] = set()
        self._names: dict[str, Any] = {
            **{"a": self.a, "f": self.f, "b": self.b, "c": self, "load": memory.load, "store": memory.store},
            **{f"L{width}": views for width, views in memory.loads.items()},
            **{f"S{width}": views for width, views in memory.stores.items()},
            **{"real": numbers.real, "bits": numbers.bits, "whole": numbers.whole, "divide": numbers.divide},
            **{"floor": math.floor, "ceil": math.ceil},
        }

    def hook(self, address: int, handler: Callable[[], None]) -> None:
        """Call `handler` whenever a block starts at this address, in place of any earlier handler."""
        self._hooks[address] = handler
        self._blocks.pop(address, None)

    def run(self, address: int, count: int) -> tuple[int, int]:
        """Run whole blocks until `count` instructions are done or a gate is reached.

        Returns where the core is, and how many it ran.
        """
        blocks, done = self._blocks, 0
        try:
            while done < count:
                block = blocks.get(address)
                if block is None:
                    if 0 <= address - self._gates < GATES_SIZE:
                        break
                    self._pc = address
                    if address in self._hooks:
                        self._hooks[address]()
                        if self._pc != address:
                            address = self._pc
                            continue
                    block = self._translation(address)
                self._pc = address
                address = block[0]()
                done += block[1]
        except ZeroDivisionError:
            raise Trap("a division by zero") from None
        self._pc = address
        return address, done

    def call(self, quarter: int, link: int) -> None:
        """Do what CALL0 to CALL12 do before they jump: note the window's size and the return address."""
        self._window, self._link = 4 * quarter, link
        self.a[4 * quarter] = quarter << 30 | link & 0x3FFF_FFFF if quarter else link

    def rotate(self, register: int, size: int) -> None:
        """Do what ENTRY does: open a register window, and take `size` bytes of stack."""
        a, window = self.a, self._window
        if not window or len(self._frames) > _MOST_FRAMES:
            raise Trap("a register window that no call opened")
        stack = a[register] - size & WORD
        self._frames.append((a[:window], self._link))
        a[:] = a[window:] + a[:window]
        a[register] = stack
        spill = stack - _SPILL
        self._memory.stores[4][spill >> 12][spill >> 2 & 1023] = 0  # so that the stack's depth includes it

    def rotate_back(self) -> int:
        """Do what RETW does: close the register window, and return the address to go back to."""
        if not self._frames:
            raise Trap("a return with no register window to go back to")
        kept, link = self._frames.pop()
        self._window = len(kept)
        self.a[:] = kept + self.a[: -len(kept)]
        return link

    def jump(self, address: int) -> None:
        self._pc = address

    def prepare(self, function: int, stack: int) -> None:
        """Set up a call as CALL8 does if the function starts with ENTRY, and otherwise as CALL0 does."""
        is_windowed = self._memory.is_code(function) and self.read(function, 1)[0] == _ENTRY
        self.a[1], self._pc = stack, function
        self._window = 8 if is_windowed else 0

    def argument(self, index: int) -> int:
        """Return one word of the arguments: six are in the callee's window, and the rest on the stack."""
        if index < _REGISTER_ARGUMENTS:
            return self.a[(self._window + 2 + index) % 16]
        return int.from_bytes(self.read(self._on_stack(index), 4), "little")

    def set_argument(self, index: int, value: int) -> None:
        """Set one word of the arguments to the low 32 bits of the value."""
        if index < _REGISTER_ARGUMENTS:
            self.a[(self._window + 2 + index) % 16] = value & WORD
        else:
            self.write(self._on_stack(index), (value & WORD).to_bytes(4, "little"))

    def result(self) -> int:
        """Return the word in the first argument's register, where a function leaves its result."""
        return self.argument(0)

    def set_result(self, words: Sequence[int]) -> None:
        """Put the words of a result in the first arguments' registers."""
        for index, word in enumerate(words):
            self.set_argument(index, word)

    def float_argument(self, index: int, size: int) -> int:
        """Raise Trap, since Xtensa passes floats in its address registers."""
        raise Trap("a float in a register of its own, which Xtensa's calls do not use")

    def set_float_result(self, bits: int, size: int) -> None:
        """Raise Trap, since Xtensa returns floats in its address registers."""
        self.float_argument(0, size)

    def return_address(self) -> int:
        """Return the whole address that the last call noted, or a0 after a call without a window."""
        return self._link if self._window else self.a[0]

    def set_return_address(self, address: int) -> None:
        """Redo the last call with another return address, keeping the size of its window."""
        self.call(self._window // 4, address)

    def program_counter(self) -> int:
        """Return the start of the block that is running, since single instructions are not tracked."""
        return self._pc

    def stack_pointer(self) -> int:
        return self.a[1]

    def save(self) -> object:
        """Return a copy of the registers, with the windows of every caller."""
        return self.a[:], self.f[:], self.b[:], self._frames[:], [getattr(self, name) for name in _STATE]

    def restore(self, registers: Any) -> None:
        self.a[:], self.f[:], self.b[:], self._frames[:], state = registers
        vars(self).update(zip(_STATE, state, strict=True))

    def _on_stack(self, index: int) -> int:
        return self.a[1] + 4 * (index - _REGISTER_ARGUMENTS)

    def _translation(self, address: int) -> _Block:
        table = self._hooked_blocks if address in self._hooks else self._blocks
        if address not in table:
            table[address] = self._translate(address)
        return table[address]

    def _translate(self, address: int) -> _Block:
        if not self._memory.is_code(address):
            raise BadAccess("jump", address)
        lines: list[str] = []
        count = 0
        while count < _LONGEST_BLOCK:
            size = size_of(self.read(address, 1)[0])
            found = decode(int.from_bytes(self.read(address, size), "little"), address)
            if found is None:
                if not count:
                    raise UnknownInstruction(
                        "one of the ESP32-S3's vector instructions" if size == 4 else UNDEFINED
                    )
                break
            count, address = count + 1, address + size
            self._translated.add(address)
            lines += found.code.split("\n")
            if found.ends:
                break
            if found.condition:
                lines.append(f"if {found.condition}: return {found.target}")
            if found.name.startswith("loop") and found.target is not None:
                self._add_loop_end(found.target)
            if address in self._loop_ends:  # a loop goes round only where the code falls through to its end
                lines.append(
                    f"if c.loop_count and c.loop_end == {address}: c.loop_count -= 1; return c.loop_start"
                )
            if found.condition or address in self._loop_ends:
                break
        exec("\n ".join(["def block():", *lines, f"return {address}"]), self._names)
        return self._names["block"], count

    def _add_loop_end(self, end: int) -> None:
        if end not in self._loop_ends and end in self._translated:
            self._blocks.clear()
            self._hooked_blocks.clear()
        self._loop_ends.add(end)
