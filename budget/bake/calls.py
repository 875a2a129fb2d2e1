"""Find the calls that a kernel's Eval comes down to.

Eval is run under a watch on all memory that can change. If that memory is touched only inside routines that
can be recorded, then the rest of Eval reads nothing but constants, and makes the same calls for every input.
"""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from budget.bake.recording import Observed
from budget.bake.routines import Routine
from budget.bake.stock import Stock
from budget.emulate.faults import Fault
from budget.emulate.runner import Span

_MOST_CALLS = 16  # beyond which their list would be larger than the loop that makes them
_MOST_INSTRUCTIONS = 20_000  # outside the routines
_SCRUBBED = bytes(1024)


class Call(NamedTuple):
    """A routine with the arguments that one run gave it."""

    routine: Routine
    address: int
    observed: Observed


class _Active(NamedTuple):
    number: int  # of the routines that this run has entered
    call: Call
    returns_to: int


class _Touched(Exception):
    """Memory that can change was read or written."""


class Recorder:
    """Runs functions of TFLM's, and skips and notes the routines that do their real work."""

    def __init__(self, stock: Stock, routines: Sequence[Routine]) -> None:
        program = stock.machine.program
        self._stock, self._cpu = stock, stock.cpu
        self._routines: Mapping[int, Routine] = {
            program.addresses[routine.name]: routine
            for routine in routines
            if routine.name in program.addresses
        }
        self._entries = {function.address for function in program.functions}
        self._active: list[_Active] = []
        self._skipped: set[int] = set()
        self._calls: list[Call] = []
        self._entered, self._skips_all = 0, False

    @contextlib.contextmanager
    def tracing(self) -> Iterator[None]:
        """Follow the calls and returns of the program within the block."""
        stop = self._cpu.trace(min(self._entries), max(self._entries) + 0x1_0000, self._on_block)
        try:
            yield
        finally:
            stop()

    @contextlib.contextmanager
    def guarding(self, changing: Sequence[Span]) -> Iterator[None]:
        """Within the block, take this to be the memory that can change."""

        def touch(address: int) -> None:
            raise _Touched

        with self._stock.watching(changing, read=touch, write=touch):
            yield

    def calls_of(self, function: int, *arguments: int) -> list[Call] | None:
        """Return the calls that can take the place of a kernel's function, or None if it has to stay."""
        self._skipped, self._skips_all = set(), False
        while len(self._skipped) <= _MOST_CALLS:
            try:
                status = self._run(function & ~1, arguments, _MOST_INSTRUCTIONS)
            except Fault:
                return None
            except _Touched:
                # A copy within a routine of CMSIS-NN's is that routine's own business.
                own = [each for each in self._active if not each.call.routine.is_copy]
                if not self._active:
                    return None
                number = (own or self._active)[-1].number
                self._skipped = {earlier for earlier in self._skipped if earlier < number} | {number}
            else:
                return None if status else self._calls
        return None

    def all_calls_of(self, function: str, limit: int) -> list[Call]:
        """Return every call of a routine that a function of the probe makes."""
        self._skips_all = True
        self._run(function, (), limit)
        return self._calls

    def _run(self, function: str | int, arguments: tuple[int, ...], limit: int) -> int:
        self._active, self._calls, self._entered = [], [], 0
        return self._stock.machine.query(function, *arguments, limit=limit) & 0xFF

    def _on_block(self, address: int) -> None:
        active, cpu, machine = self._active, self._cpu, self._stock.machine
        while active and active[-1].returns_to == address:
            active.pop()
        if address not in self._entries:
            return
        top = cpu.stack_pointer()
        # A kernel leaves some fields of its structures unset. They are to hold zero, and nothing stale.
        cpu.write(top - len(_SCRUBBED), _SCRUBBED)
        routine = self._routines.get(address)
        # A block is reported again when a run is resumed there, and a loop may start at a function's start.
        if routine is None or (active and active[-1].call.address == address):
            return
        words = tuple(map(cpu.argument, range(len(routine.parameters))))
        call = Call(routine, address, Observed(words, top, cpu.read(top, machine.query_stack - top)))
        self._entered += 1
        if self._skips_all or self._entered in self._skipped:
            self._calls.append(call)
            machine.leave(words[0] if routine.is_copy else 0)
        else:
            active.append(_Active(self._entered, call, cpu.return_address()))
