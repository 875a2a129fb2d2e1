"""A firmware on a machine, with what it would get from its board: a heap, a log, a ROM and spare memory."""

import re
from collections.abc import Callable
from functools import partial

from budget.emulate.cores import cpu_for
from budget.emulate.cpu import NULL_SIZE, PAGE, Trap
from budget.emulate.faults import Fault
from budget.emulate.finished import log, routines, services
from budget.emulate.finished.names import Names
from budget.emulate.machine import Machine
from budget.emulate.runner import Span
from budget.errors import printable
from budget.files import MIB
from budget.linkmap.executable import XTENSA, Executable
from budget.target import round_up

SLOT = 64 * MIB
_MOST_PAGES = 256
# Boards put external memories and peripherals at the start of each 256 MiB, so the slots leave that out.
_SLOTS = [base << 28 | part << 26 for base in range(6, 14) for part in (1, 2, 3)]

# On Xtensa these use the FPU's division steps, which the interpreter lacks.
_BY_STEPS = ("__divsf3", "sqrtf", "__ieee754_sqrtf")
_PSRAM = 1 << 10  # ESP-IDF's MALLOC_CAP_SPIRAM
_STARTS_PSRAM = {"esp_psram_init", "esp_spiram_init"}
_ROM_NAME = re.compile(r"[A-Za-z_]\w*")


class Abort(Fault):
    """The program gave up by itself."""


class Device:
    """A machine that holds a firmware, and on which the host stands in for its heap, its log and its ROM."""

    def __init__(self, program: Executable, tick: Callable[[int], None] | None = None) -> None:
        self.read_only = [each for each in program.segments if not each.writable]
        # A section's flags do not say whether it is in RAM: the Pico's .data is not marked writable.
        program = program._replace(segments=tuple(each._replace(writable=True) for each in program.segments))
        self.machine, self.names = Machine(program, cpu_for(program.core), tick), Names(program)
        slots = [slot for slot in _SLOTS if self.machine.is_free(slot, SLOT)]
        if len(slots) < 4:
            raise Trap("it leaves the emulator no room")
        self.heap, self.models, self.spare, *self.arena_slots = slots
        self.log: list[str] = []
        self.stand_ins: set[str] = set()  # the ROM's routines that were called
        self.hardware: list[int] = []  # the unknown addresses that were used
        self.allows_hardware = self.allows_null = True
        self.blocks: list[Span] = []  # of the heap
        self.psram: list[Span] = []  # those of them that are in an ESP32's external RAM
        self.refused: list[int] = []  # the sizes that any run has asked of PSRAM that the firmware lacks
        self._has_psram = not _STARTS_PSRAM.isdisjoint(program.addresses)
        self.stubs: dict[str, int] = {}  # functions that the host supplies, by their role
        self._pages: list[int] = []
        self._rom: dict[int, str] = {}
        self.machine.cpu.supply = self._supply
        self._add_services()
        self._add_rom()

    def reset(self) -> None:
        """Go back to power-on, with an empty heap and log, and with zeroed memory at any unknown address."""
        self.machine.reset()
        self.machine.add_ram(self.spare, MIB)
        self.log, self.stand_ins, self.hardware, self.blocks, self._pages = [], set(), [], [], []
        self.psram = []
        self.allows_hardware = self.allows_null = True

    def begin_strictly(self) -> None:
        """Make a null pointer a fault from here on, and start to record the log and unknown memory afresh."""
        for page in self._pages[:]:
            if page < NULL_SIZE or not any(self.machine.read(page, PAGE)):
                self.machine.remove_ram(page)
                self._pages.remove(page)
        self.log, self.stand_ins, self.hardware, self.allows_null = [], set(), [], False

    def is_in_rom(self, address: int) -> bool:
        """Whether a routine of the chip's ROM starts here, for which there is no stand-in."""
        return address in self._rom

    def explain(self, fault: Fault) -> str:
        """Return a fault in words. One that lies in the ROM is named after its routine."""
        if name := self._rom.get(fault.address):
            return f"it calls {printable(name)} in the chip's ROM, for which there is no stand-in"
        return str(fault)

    def _supply(self, address: int) -> bool:
        page = address - address % PAGE
        is_allowed = self.allows_null if page < NULL_SIZE else self.allows_hardware
        if page >= NULL_SIZE:
            self.hardware.append(address)
        if not is_allowed or len(self._pages) >= _MOST_PAGES or page >= 2**32:
            return False
        self.machine.add_ram(page, PAGE)
        self._pages.append(page)
        return True

    def _replace(self, name: str, handler: Callable[[], None]) -> None:
        known = self.machine.program.addresses
        addresses = {known[each] for each in (name, f"__wrap_{name}") if each in known}
        for address in addresses | {function.address for function in self.names.find(name)}:
            self._hook(address, handler)

    def _hook(self, address: int, handler: Callable[[], None]) -> None:
        self.machine.hook(address & ~self.machine.cpu.code_bit, handler)

    def _add_services(self) -> None:
        machine, cpu = self.machine, self.machine.cpu
        for name, position in services.LOGGERS.items():
            for function in self.names.find(name):
                self._hook(function.address, partial(self._log, position))
        self._replace("DebugLog", partial(self._log, None))
        for name in services.IDLE:
            self._replace(name, lambda: machine.leave(0, 0))
        for name in services.ABORTS:
            self._replace(name, partial(self._abort, name))
        for name, arguments in services.ALLOCATORS.items():
            self._replace(name, partial(self._allocate, name, *arguments))
        self._replace("__cxa_guard_acquire", lambda: machine.leave(machine.read(cpu.argument(0), 1) == b"\0"))
        self._replace("__cxa_guard_release", self._release_guard)

    def _add_rom(self) -> None:
        machine, program = self.machine, self.machine.program
        for name, address in program.addresses.items():
            routine = name.removeprefix("__wrap_")
            is_in_rom = (
                address >= NULL_SIZE and address not in self.names.plain and machine.is_free(address, 1)
            )
            if is_in_rom and _ROM_NAME.fullmatch(name):
                self._rom.setdefault(address & ~machine.cpu.code_bit, name)
            is_replaced = is_in_rom or routine != name or (program.core == XTENSA and name in _BY_STEPS)
            if is_replaced and (handler := routines.stand_in(machine, routine)):
                self._hook(address, partial(self._stand_in, routine, handler))

    def _stand_in(self, name: str, handler: Callable[[], None]) -> None:
        self.stand_ins.add(name)
        handler()

    def _log(self, position: int | None) -> None:
        log.keep(self.log, self.machine, position)
        self.machine.leave(0)

    def _abort(self, name: str) -> None:
        caller = self.machine.function_at(self.machine.cpu.return_address() - 1)
        raise Abort(f"a call to {name}(){f', in {caller}' if caller else ''}")

    def _release_guard(self) -> None:
        self.machine.write(self.machine.cpu.argument(0), b"\1")
        self.machine.leave()

    def _allocate(self, name: str, factors: tuple[int, ...], alignment_at: int | None) -> None:
        """Stand in for a function such as malloc, and return a block of the heap from it, or null.

        Each block is aligned as badly as it may be: TFLM loses the bytes before a multiple of 16.
        """
        cpu, size = self.machine.cpu, 1
        for index in factors:
            size *= cpu.argument(index)
        in_psram = self._asks_for_psram(name, max(factors) + 1)
        if in_psram and not self._has_psram:
            self.refused.append(size)
            return self.machine.leave(0)
        alignment = max(0 if alignment_at is None else cpu.argument(alignment_at), 8 if cpu.code_bit else 4)
        start = (
            round_up(self.blocks[-1].end if self.blocks else self.heap, max(2 * alignment, 16)) + alignment
        )
        if start + size > self.heap + SLOT:
            return self.machine.leave(0)
        if not self.blocks:
            self.machine.add_ram(self.heap, SLOT)
        self.blocks.append(Span(start, start + size))
        self.psram += self.blocks[-1:] if in_psram else ()
        return self.machine.leave(start)

    def _asks_for_psram(self, allocator: str, capabilities_at: int) -> bool:
        if allocator == "heap_caps_malloc_prefer":  # it falls back by itself, so only its first choice counts
            return self._has_psram and bool(self.machine.cpu.argument(2) & _PSRAM)
        is_told = allocator.startswith("heap_caps_") and self.machine.cpu.argument(capabilities_at) & _PSRAM
        return bool(is_told) or allocator.startswith("ps_")
