"""A core with a firmware's memory, which runs until something needs the host."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from budget.emulate import faults
from budget.emulate.cpu import GATE_SIZE, NULL_SIZE, PAGE, WORD, BadAccess, Trap, UnknownInstruction
from budget.emulate.faults import EXCEPTIONS, Fault
from budget.emulate.finished import thumb
from budget.emulate.finished.boot import system
from budget.emulate.finished.boot.core import (
    BELOW_LIMIT,
    BREAKPOINT,
    EXCEPTION_RETURN,
    SUPERVISOR_CALL,
    BootCore,
    Stop,
)
from budget.emulate.finished.boot.image import BootImage
from budget.emulate.finished.boot.peripherals import Peripherals
from budget.emulate.host import Host
from budget.emulate.machine import page_spans
from budget.files import MIB
from budget.linkmap.executable import Segment, symbol_at

PAINT = b"\xcd"  # RAM starts with this, so that nothing can rely on zeros

# Where Arm's memory map has RAM, on the chip or outside it.
_RAM = (range(0x2000_0000, 0x4000_0000), range(0x6000_0000, 0xA000_0000), range(0xC000_0000, 0xD000_0000))
_BIT_BAND = range(0x2200_0000, 0x2400_0000)
_CHUNK, _MOST_MAPS, _MOST_RETURNS = 16 * PAGE, 600, 256
_DEEPEST_SEARCH = 4096  # words of the stack
_MOST_LOOKS = 2000  # calls of one function whose depth is looked at
_SEMIHOSTING, _EXITS, _OPEN = b"\xab\xbe", (0x18, 0x20), 1
_HINTS = (b"\x10\xbf", b"\x20\xbf", b"\x30\xbf")  # YIELD, WFE and WFI
_UNDEFINED_INSTRUCTION = b"\x00\xde"
_TRAPS = re.compile(rb".\xde|[\xf0-\xff]\xf7.[\xa0-\xaf]", re.DOTALL)  # UDF, which no core will ever have
STOP_COST, _ACCESS_COST = 10_000, 3_000  # the host's time for each, in instructions


class Link(NamedTuple):
    """One call that is under way."""

    callee: int
    caller: int
    stack_pointer: int  # the caller's


class Exit(Exception):
    """The program has ended by itself."""


class Board(Host):
    """The firmware on its core, at power-on. Watchers add their hooks, and then `run` is repeated."""

    cpu: BootCore

    def __init__(self, image: BootImage, unwritten: int = 0) -> None:
        self.image, self.program = image, image.program
        self.gates = next(at for at in range(0x0700_0000, 0x0800_0000, MIB) if image.is_free(at - PAGE, MIB))
        self.cpu = BootCore(image.cpu, self.gates)
        self.system = system.System(image.program.core, image.vectors, is_armv8=image.is_armv8)
        self.peripherals = Peripherals(
            lambda: (self.cpu.program_counter(), self.cpu.return_address()), unwritten
        )
        self.work = 0  # about how many instructions have run, with the host's own work
        self.is_in_tflm = False
        self.is_asleep = False  # the last run has ended in a wait for an interrupt or an event
        self.other_guesses = 0  # calls that did not run: into an absent ROM, or left out
        self.own_limits = [0, 0]  # that the firmware has set for its main and its process stack
        self.on_new_low: Callable[[], None] = lambda: None
        self.on_switch: Callable[[], object] = lambda: None  # into or out of an exception
        self.ram: list[range] = []
        self._hooks: dict[int, list[Callable[[], None]]] = defaultdict(list)
        self._inside: set[int] = set()  # the hooks that also count within TFLM
        self._returns: dict[int, Callable[[], None]] = {}
        self._callers: dict[int, int] = {}  # by the gate that stands for each
        self._maps: list[range] = []
        self._is_past_hook = False
        self._load()
        self.stack_top, reset = self.words(image.vectors, 2)
        self.cpu.set_stack_pointer(self.stack_top)
        self.cpu.jump(reset & ~1)
        self.cpu.supply = self._supply
        self._supply(self.stack_top - 4)
        self.cpu.stop_at(self.gates, self.gates + GATE_SIZE * _MOST_RETURNS, lambda address: True)
        for address in image.unmasks:
            self.cpu.stop_at(address, address + 1, self._wants_exception)
        # A core without limits relies on paint, which a large frame can step over.
        self._framed = frozenset[int]() if self.cpu.has_limits else image.large_frames
        for address in self._framed:
            self.cpu.stop_at(address, address + 1, self._goes_deeper, _MOST_LOOKS)

    @property
    def guesses(self) -> int:
        """How often the program has been given an answer that the real chip may not give."""
        return self.peripherals.guesses + self.other_guesses

    def charge(self, work: int) -> None:
        """Count work that the host does for the program."""
        self.work += work

    def hook(self, address: int, handler: Callable[[], None], *, within_tflm: bool = True) -> None:
        """Call `handler` as the function here starts, unless an earlier handler has left the function."""
        if address not in self._hooks:
            self.cpu.stop_at(address, address + 1, self._is_heeded)
        self._hooks[address].append(handler)
        if within_tflm:
            self._inside.add(address)

    def on_return(self, handler: Callable[[], None]) -> None:
        """Call `handler` when the function that is about to start returns."""
        gates = range(self.gates, self.gates + GATE_SIZE * _MOST_RETURNS, GATE_SIZE)
        gate, caller = (
            next((each for each in gates if each not in self._returns), None),
            self.cpu.return_address(),
        )
        if gate is None:
            raise self.fault("calls that never return")

        def returned() -> None:
            self.cpu.jump(caller)
            handler()

        self._returns[gate], self._callers[gate] = returned, self.caller()
        self.cpu.set_return_address(gate)

    def caller(self) -> int:
        """Return where the function that is about to start would return to, but for `on_return`."""
        address = self.cpu.return_address()
        return self._callers.get(address, address)

    def call_chain(self) -> list[Link]:
        """Return the calls that are under way, the innermost first.

        There are no unwind tables. A word on the stack counts if it follows a call that can have led here.
        """
        names, callees = self.image.names, self.image.calls.callees
        chain: list[Link] = []
        function = names.start_of(self.cpu.program_counter())
        pointer = self.cpu.stack_pointer()
        for place, word in ((pointer - 4, self.cpu.return_address() | 1), *self.stack_words(_DEEPEST_SEARCH)):
            site = self._callers.get(word - 1, word - 1)
            if site & 1 or site < 4 or not (call := thumb.call_before(self.code_at(site - 4, 4), site)):
                continue
            callee, caller = call.target or function, names.start_of(site - 1)
            is_tail = function in callees.get(callee or 0, ()) or function is None
            if callee and caller and caller != function and (callee == function or is_tail):
                chain.append(Link(callee, caller, place + 4))
                function = caller
        return chain

    def add_memory(self, start: int, size: int, content: bytes = b"", *, writable: bool = True) -> None:
        """Map whole pages, which hold `content` and then paint."""
        self.cpu.map(start, size, writable=writable, executable=True)
        self.cpu.write(start, content.ljust(size, PAINT))
        self._maps.append(range(start, start + size))
        if writable:
            self.ram.append(self._maps[-1])

    def written_ram(self) -> Iterator[Segment]:
        """Yield each page of RAM that no longer holds only paint."""
        for span in self.ram:
            content = self.read(span.start, len(span))
            for offset in range(0, len(span), PAGE):
                if (page := content[offset : offset + PAGE]) != PAINT * PAGE:
                    yield Segment(span.start + offset, PAGE, page, writable=True)

    def run(self, count: int) -> bool:
        """Run up to `count` instructions, or to the next thing that the host does. Returns whether all ran.

        Raises Fault if the program crashes, and Exit if it ends.
        """
        self.is_asleep = False
        try:
            if not self._is_past_hook:
                self._take_exception()
            accesses, is_past_hook, self._is_past_hook = self.peripherals.accesses, self._is_past_hook, False
            stop = self.cpu.go(count, past_hook=is_past_hook)
            self.work += STOP_COST + _ACCESS_COST * (self.peripherals.accesses - accesses)
            if self.system.wants_reset:
                raise self.fault("a reset of the chip")
            if stop == Stop():
                self.is_asleep = self._is_after_hint()
                self.work += 0 if self.is_asleep else count
                return True
            self._handle(stop)
        except Trap as trap:
            raise self._fault_of(trap) from None
        return False

    def code_at(self, address: int, size: int) -> bytes:
        """Return the bytes of the program at an address, or none if it has no memory there."""
        return self.program.read(address, size)

    def step(self) -> None:
        """Run the instruction that would have gone below the limit, which the caller has lifted."""
        stop = self.cpu.go(1, past_hook=True)
        if stop != Stop():
            self._handle(stop)

    def fault(self, what: str) -> Fault:
        """Return the fault for something that has happened where the core stands."""
        cpu = self.cpu
        stacked = (self._callers.get(word - 1, word - 1) + 1 for _, word in self.stack_words())
        words = (self.caller() | 1, *stacked)
        return faults.locate(self.program, what, cpu.program_counter(), words, None)

    def stack_words(self, most: int = 512) -> list[tuple[int, int]]:
        """Return the words from the stack pointer up, each after its address."""
        start = self.cpu.stack_pointer() & ~3
        end = next((span.stop for span in self.ram if start in span), start)
        end = next((span.stop for span in self.ram if end in span), end)
        if self.cpu.is_on_process_stack:  # above a task's stack are the frames of other threads
            array, main = symbol_at(self.program.objects, start), self.cpu.main_stack_pointer()
            end = min(end, array.address + array.size if array else end, main if main > start else end)
        count = min((end - start) // 4, most)
        return list(zip(range(start, end, 4), self.words(start, count), strict=False))

    def _load(self) -> None:
        """Map the image as it lies in Flash, and the RAM that its sections run in."""
        program = self.program
        ram = [
            Segment(each.address, each.size, b"", writable=True)
            for each in program.segments
            if each.address < system.START and not self.image.is_in_flash(each.address)
        ]
        top = self.image.stack_top
        if below := [each.address for each in ram if 0 < top - each.address <= MIB]:
            ram.append(Segment(min(below), top - min(below), b"", writable=True))
        for span in page_spans([*ram, *program.stored], fill=PAINT):
            self.add_memory(span.address, span.size, span.content, writable=span.writable)
        self.cpu.add_device(system.START, system.SIZE, self.system.read, self.system.write)
        self._maps.append(range(system.START, system.START + system.SIZE))
        if self.cpu.has_limits:
            # The limits are ours, so the firmware's own use of them is made to stop the core.
            for address in self.image.limit_uses:
                if any(address in span for span in self._maps):
                    self.cpu.write(address, _UNDEFINED_INSTRUCTION)

    def _supply(self, address: int) -> bool:
        """Add RAM or registers at an address that has neither yet. Returns whether it can be used now."""
        page = address - address % PAGE
        if any(address in span for span in self._maps):
            page += PAGE  # an access that straddles two pages
            if address + 4 <= page or any(page in span for span in self._maps):
                return False
        if len(self._maps) > _MOST_MAPS or page > WORD or (page < NULL_SIZE and self.is_in_tflm):
            return False
        if self._is_ram(page):
            end = min(page - page % _CHUNK + _CHUNK, *(s.start for s in self._maps if s.start > page), 2**32)
            self.add_memory(page, end - page)
        else:
            self.cpu.add_device(page, PAGE, self.peripherals.read, self.peripherals.write)
            self._maps.append(range(page, page + PAGE))
        return True

    def _is_ram(self, page: int) -> bool:
        """Whether RAM is likelier than registers: where Arm has it, or beside the firmware's own."""
        near = (self.stack_top, *(each.address for each in self.program.segments if each.writable))
        if any(abs(page - address) < MIB for address in near if address >= NULL_SIZE):
            return page >= NULL_SIZE
        return page not in _BIT_BAND and any(page in span for span in _RAM) and not self._is_near_flash(page)

    def _is_near_flash(self, page: int) -> bool:
        return any(abs(page - each.address) < 16 * MIB for each in self.program.stored)

    def _is_after_hint(self) -> bool:
        return self.code_at(self.cpu.program_counter() - 2, 2) in _HINTS

    def _wants_exception(self, address: int) -> bool:
        return bool(self.system.pending) and not self.is_in_tflm and self._next_exception() is not None

    def _next_exception(self) -> int | None:
        number = self.system.most_urgent()
        if number is None or self.system.active or self.cpu.masks(self.system.priority(number)):
            return None
        return number

    def _take_exception(self) -> None:
        """Take the exception that is waiting, if the program allows it. None comes within TFLM."""
        if self.system.pending and not self.is_in_tflm and (number := self._next_exception()):
            self.system.pending.remove(number)
            self._enter(number)

    def _enter(self, number: int) -> None:
        (handler,) = self.words(self.system.vectors + 4 * number, 1)
        if not handler & 1:
            raise self.fault(f"exception {number}, which has no handler")
        self.cpu.enter(number, handler, saves_floats=self.system.saves_floats)
        self.system.active.append(number)
        self.on_switch()

    def _handle(self, stop: Stop) -> None:
        address = self.cpu.program_counter()
        if stop.is_at_hook:
            self._call_hooks(address)
        elif stop.exception == BELOW_LIMIT:
            self.on_new_low()
        elif stop.exception == SUPERVISOR_CALL:
            self._enter(system.SVC)
        elif stop.exception == EXCEPTION_RETURN and self.system.active:
            self.system.active.pop()
            self.cpu.leave_exception()
            self.on_switch()
        elif stop.exception == BREAKPOINT and self.code_at(address, 2) == _SEMIHOSTING:
            self._answer_debugger(address)
        elif address in self.image.limit_uses:
            self._use_own_limit(address)
        elif self._is_call_to_rom(address):
            self.other_guesses += 1
            self.leave(0)
        elif isinstance(stop.trap, UnknownInstruction) and self._is_after_hint():  # Unicorn lacks WFE
            self.is_asleep = True
        else:
            raise stop.trap or Trap(
                EXCEPTIONS.get(stop.exception or 0, f"processor exception {stop.exception}")
            )

    def _call_hooks(self, address: int) -> None:
        if address in self._returns:
            self._returns.pop(address)()
            return
        if 0 <= address - self.gates < GATE_SIZE * _MOST_RETURNS:
            raise BadAccess("jump", address)
        for handler in self._hooks.get(address, ()) if self._is_heeded(address) else ():
            handler()
            if self.cpu.program_counter() != address:
                return
        if address in self._framed and self._goes_deeper(address):
            self._follow_prologue(address)
        else:
            self._is_past_hook = address in self._hooks

    def _is_heeded(self, address: int) -> bool:
        return address in self._inside or not self.is_in_tflm

    def _goes_deeper(self, function: int) -> bool:
        return self.cpu.exceeds_limit(self.image.frames.size(function))

    def _follow_prologue(self, function: int) -> None:
        """Step through the start of a function as if each instruction might reach a new low."""
        cpu = self.cpu
        lowest = cpu.stack_pointer() - self.image.frames.size(function)
        for _ in range(thumb.LONGEST_PROLOGUE):
            self.on_new_low()
            if cpu.stack_pointer() <= lowest or self.image.names.start_of(cpu.program_counter()) != function:
                return

    def _is_call_to_rom(self, address: int) -> bool:
        """Whether the program has called code that is not in the file, outside TFLM."""
        caller = self.caller()
        if self.is_in_tflm or self.code_at(address, 2) or any(address in span for span in self.ram):
            return False
        return faults.follows_call(self.program, caller | 1)

    def _answer_debugger(self, address: int) -> None:
        """Answer a semihosting call as if it had worked. Nothing of it reaches the host."""
        request = self.cpu.argument(0)
        if request in _EXITS:
            raise Exit
        self.cpu.set_result([1 if request == _OPEN else 0])
        self.cpu.jump(address + 2)

    def _use_own_limit(self, address: int) -> None:
        first, second = struct.unpack("<2H", self.image.limit_uses[address])
        if first == 0xF3EF:
            self.cpu.set_register(second >> 8 & 15, self.own_limits[second & 1])
        else:
            self.own_limits[second & 1] = self.cpu.registers()[first & 15] & ~7
        self.cpu.jump(address + 4)

    def _fault_of(self, trap: Trap) -> Fault:
        if isinstance(trap, UnknownInstruction) and not self.cpu.is_in_thumb:
            return self.fault(EXCEPTIONS[18])
        if isinstance(trap, UnknownInstruction) and _TRAPS.match(self.code_at(self.cpu.program_counter(), 4)):
            return self.fault("a trap instruction")
        fault = self.fault(str(trap))
        # Where there is no function, the program has lost its way, and the emulator lacks nothing.
        is_known_code = bool(self.function_at(fault.address))
        fault.is_unknown_instruction = isinstance(trap, UnknownInstruction) and is_known_code
        return fault
