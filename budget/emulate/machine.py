"""An emulated device that calls the functions of a linked program, and counts what they take.

Wherever the host wants control, the program is made to jump to a *gate*, where the core stops.
"""

import struct
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from budget.emulate import faults
from budget.emulate.cpu import GATE_SIZE, GATES_SIZE, PAGE, BadAccess, Cpu, Trap, UnknownInstruction
from budget.emulate.faults import Fault
from budget.emulate.host import Host
from budget.emulate.unicorn_cpu import CortexM, RiscV
from budget.emulate.xtensa.core import Xtensa
from budget.files import MIB
from budget.linkmap.executable import RISCV, XTENSA, Executable, Segment
from budget.target import round_up

STACK_SIZE = 1 * MIB

_GATES, _STACK_TOP, _QUERY_STACK_TOP = 0x0700_0000, 0x3800_0000, 0x3900_0000
_PAINT = b"\x5a\xc3\xa7\x9e"
_BRANCHES_TO_SELF = {RISCV: (b"\x01\xa0", b"\x6f\0\0\0"), XTENSA: (b"\x06\xff\xff",)}
_SHORTEST_SLICE, _LONGEST_SLICE = 256, 4_000_000
_CHUNK = 16 * PAGE
# What the host's work is charged to a limit, in instructions.
_INTERCEPTION_COST, _HOOK_COST = 5_000, 1_000
_QUERY_LIMIT = 50_000_000

# It is given `proceed`, which runs the real function to its return, and that function's first two arguments.
Interceptor = Callable[[Callable[[int], int], int, int], None]


class Run(NamedTuple):
    """What one call of a function returned, and the instructions and the stack that it took."""

    value: int
    instructions: int
    stack: int  # the lowest byte written, below the caller's stack pointer


class Machine(Host):
    """A core that is loaded with a program, and whose functions the host can call, hook and intercept."""

    def __init__(self, program: Executable, cpu: str, tick: Callable[[int], None] | None = None) -> None:
        """Load the program. `tick` is called now and then with the instructions run since the last reset."""
        self.program, self._tick = program, tick
        self._halts = _BRANCHES_TO_SELF.get(cpu, (b"\xfe\xe7",))
        self._gates = self._clear_of_program(_GATES)
        self._stack, self.query_stack = map(self._clear_of_program, (_STACK_TOP, _QUERY_STACK_TOP))
        self.cpu = _core(cpu, self._gates, program)
        self._variables: list[Segment] = []
        for span in page_spans(program.segments):
            is_code = not span.writable or any(
                0 <= f.address - span.address < span.size for f in program.functions
            )
            self.cpu.map(span.address, span.size, writable=span.writable, executable=is_code)
            self.cpu.write(span.address, span.content)
            if span.writable:
                self._variables.append(span)
        for top in (self._stack, self.query_stack):
            self.cpu.map(top - STACK_SIZE, STACK_SIZE + PAGE, writable=True, executable=False)
        self._variables.append(Segment(self.query_stack - STACK_SIZE, STACK_SIZE + PAGE, b"", writable=True))
        self._power_on = self.cpu.save()
        self._ram: dict[int, int] = {}
        self._interceptors: list[tuple[int, Interceptor]] = []
        self._hooks: dict[int, Callable[[], None]] = {}
        self._deadlines: list[tuple[int, int]] = []
        self._work = self.instructions = 0
        self.reset()

    def reset(self) -> None:
        """Put the machine back as it was at power-on. Only hooks, and what `load` put there, stay."""
        for address in list(self._ram):
            self.remove_ram(address)
        self._interceptors.clear()
        self._work = self.instructions = 0
        self.cpu.restore(self._power_on)
        for span in self._variables:
            for start in range(0, span.size, _CHUNK):
                size = min(_CHUNK, span.size - start)
                content = span.content[start : start + size].ljust(size, b"\0")
                if self.cpu.read(span.address + start, size) != content:
                    self.cpu.write(span.address + start, content)

    def load(self, address: int, content: bytes, *, executable: bool = False) -> None:
        """Add Flash that holds these bytes."""
        self.cpu.map(*_pages(address, len(content)), writable=False, executable=executable)
        self.write(address, content)

    def add_ram(self, address: int, size: int) -> None:
        """Add whole pages of zeroed RAM that cover this range, until the next reset."""
        start, length = _pages(address, size)
        self.cpu.map(start, length, writable=True, executable=False)
        self._ram[start] = length

    def remove_ram(self, address: int) -> None:
        """Remove RAM that `add_ram` added, given the address of its first page."""
        self.cpu.unmap(address, self._ram.pop(address))

    def is_free(self, address: int, size: int) -> bool:
        """Whether no segment of the program overlaps this range."""
        return not any(
            s.address < address + size and address < s.address + s.size for s in self.program.segments
        )

    def call(self, function: str | int, *arguments: int, limit: int) -> Run:
        """Run a function, given by its name or its address, and measure its instructions and its stack.

        Raises Fault if it crashes, halts, or has not returned after `limit` instructions.
        """
        bottom, before = self._stack - STACK_SIZE, self.instructions
        self.cpu.write(bottom, _PAINT * (STACK_SIZE // len(_PAINT)))
        value = self._enter(function, arguments, self._stack, limit)
        return Run(value, self.instructions - before, _unpainted(self.read(bottom, STACK_SIZE)))

    def query(self, function: str | int, *arguments: int, limit: int = _QUERY_LIMIT) -> int:
        """Run a function without leaving a trace in the figures, and return its result.

        It has a stack of its own, so it may be made in the middle of a `call`.
        """
        before = self.instructions
        try:
            return self._enter(function, arguments, self.query_stack, limit)
        finally:
            self.instructions = before

    def intercept(self, slot: int, interceptor: Interceptor) -> None:
        """Take over calls through the function pointer at `slot`. Such a function has at most 3 arguments."""
        (function,) = self.words(slot, 1)
        if function:
            gate = self.gate(function & ~self.cpu.code_bit, interceptor)
            self.write(slot, struct.pack("<I", gate | self.cpu.code_bit))

    def gate(self, function: int, interceptor: Interceptor) -> int:
        """Return an address whose calls go to the function's interceptor, until the next reset."""
        self._interceptors.append((function, interceptor))
        return self._gates + GATE_SIZE * len(self._interceptors)

    def hook(self, function: int, handler: Callable[[], None]) -> None:
        """Call `handler` as the function starts. Hook it before it first runs; the first hook stays."""

        def charged() -> None:
            self.charge(_HOOK_COST)
            handler()

        if self._hooks.setdefault(function, charged) is charged:
            if self.is_free(function, 2):
                self._add_rom(function)
            self.cpu.hook(function, charged)

    def stub(self, handler: Callable[[], None]) -> int:
        """Return a pointer to a new function, which `handler` stands for."""
        address = self._gates + GATES_SIZE + GATE_SIZE * len(self._hooks)
        self.hook(address, handler)
        return address | self.cpu.code_bit

    def charge(self, work: int) -> None:
        """Count work that the host does for the program towards the limits of the calls under way."""
        self._work += work
        deadline, limit = min(self._deadlines, default=(self._work, 0))
        if self._work > deadline:
            raise self.fault(f"no return after {limit:,} instructions", limit=limit)

    def fault(self, what: str, *, limit: int | None = None) -> Fault:
        """Return a Fault that says what happened, where the core now is, and who called that function."""
        cpu, sp = self.cpu, self.cpu.stack_pointer()
        is_on_stack = cpu.code_bit and self._stack - STACK_SIZE <= sp <= self._stack
        stack = self.words(sp, min(self._stack - sp, PAGE) // 4) if is_on_stack else ()
        return faults.locate(
            self.program, what, cpu.program_counter(), (cpu.return_address() | 1, *stack), limit
        )

    def _enter(self, function: str | int, arguments: tuple[int, ...], stack: int, limit: int) -> int:
        address = self.program.addresses[function] if isinstance(function, str) else function
        registers, outer = self.cpu.save(), (self._work, self._deadlines)
        self._deadlines = []
        try:
            self.cpu.prepare(address, stack)
            for index, value in enumerate(arguments):
                self.cpu.set_argument(index, value)
            return self._run_function(address, limit)
        finally:
            self.cpu.restore(registers)
            self._work, self._deadlines = outer

    def _run_function(self, address: int, limit: int) -> int:
        """Run a function until it returns, and return its result.

        Gate 0 is where it returns to. The others stand for the intercepted functions.
        """
        self.cpu.set_return_address(self._gates)
        self._deadlines.append((self._work + limit, limit))
        try:
            while gate := self._run_to_gate(address):
                address = self._dispatch(*self._interceptors[gate - 1])
        finally:
            self._deadlines.pop()
        return self.cpu.result()

    def _dispatch(self, function: int, interceptor: Interceptor) -> int:
        """Hand a call to its interceptor, and return the address at which the caller goes on."""
        cpu, caller = self.cpu, self.cpu.return_address()
        self._work += _INTERCEPTION_COST
        interceptor(lambda limit: self._run_function(function, limit), cpu.argument(0), cpu.argument(1))
        return caller

    def _run_to_gate(self, address: int) -> int:
        done = 0
        while True:
            # Short slices at first, because the rest of the last one is wasted.
            length = min(max(_SHORTEST_SLICE, done // 4), _LONGEST_SLICE // self.cpu.slowness)
            try:
                address, count = self.cpu.run(address, length)
            except Trap as trap:
                fault = self.fault(self._describe(trap))
                fault.is_unknown_instruction = isinstance(trap, UnknownInstruction)
                raise fault from None
            done += count
            self.instructions += count
            self.charge(count * self.cpu.slowness)
            if 0 <= (gate := (address - self._gates) // GATE_SIZE) < GATES_SIZE // GATE_SIZE:
                if gate > len(self._interceptors):
                    raise self.fault(self._describe(BadAccess("jump", address)))
                return gate
            if self.program.read(address, 4).startswith(self._halts):
                raise self.fault("halted by a loop that does nothing")
            if self._tick:
                self._tick(self.instructions)

    def _add_rom(self, function: int) -> None:
        """Give a function outside the program enough code to be hooked.

        Its page is filled with undefined instructions. Unicorn calls no hook on one, so the function gets a
        NOP.
        """
        undefined, nop = (b"\xde", b"\0\xbf") if self.cpu.code_bit else (b"\0", b"\1\0")
        try:
            self.cpu.read(function, 1)
        except Trap:
            self.load(function - function % PAGE, undefined * PAGE, executable=True)
        self.cpu.write(function, nop)

    def _describe(self, trap: Trap) -> str:
        below = range(self._stack - 64 * STACK_SIZE, self._stack - STACK_SIZE)
        if isinstance(trap, BadAccess) and trap.kind != "jump" and trap.address in below:
            return f"the stack grew beyond {STACK_SIZE // MIB} MiB"
        return str(trap)

    def _clear_of_program(self, address: int) -> int:
        places = range(address, address + 8 * MIB * 16, 8 * MIB + GATES_SIZE)
        return next((place for place in places if self.is_free(place - 2 * MIB, 4 * MIB)), address)


def _core(name: str, gates: int, program: Executable) -> Cpu:
    if name == RISCV:
        return RiscV(gates, program.addresses.get("__global_pointer$", 0))
    if name == XTENSA:
        return Xtensa(gates)
    return CortexM(name, gates)


def _pages(address: int, size: int) -> tuple[int, int]:
    start = address - address % PAGE
    return start, round_up(address + size - start, PAGE)


def page_spans(segments: Iterable[Segment], fill: bytes = b"\0") -> Iterator[Segment]:
    """Yield the segments as runs of whole pages, with those that share a page joined into one."""
    groups: list[list[Segment]] = []
    ends = [0]
    for segment in sorted(segment for segment in segments if segment.size):
        start, size = _pages(segment.address, segment.size)
        if start >= ends[-1]:
            groups.append([])
            ends.append(0)
        groups[-1].append(segment)
        ends[-1] = max(ends[-1], start + size)
    for group, end in zip(groups, ends[1:], strict=True):
        start = _pages(group[0].address, 0)[0]
        ends_of_content = (each.address + len(each.content) for each in group if each.content)
        content = bytearray(fill * (max(ends_of_content, default=start) - start))
        for each in group:
            content[each.address - start : each.address - start + len(each.content)] = each.content
        yield Segment(start, end - start, bytes(content), any(each.writable for each in group))


def _unpainted(stack: bytes) -> int:
    """Return the number of bytes from the top of the stack down to the lowest word that is not paint."""
    start = 0
    for paint in (_PAINT * 16_384, _PAINT * 1024, _PAINT * 32, _PAINT):
        while stack.startswith(paint, start):
            start += len(paint)
    return len(stack) - start
