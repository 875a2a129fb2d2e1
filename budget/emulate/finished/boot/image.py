"""What a boot needs to know of a firmware before it starts: its vector table, its memories and its code."""

import re
import struct
from collections.abc import Iterator, Mapping
from functools import cache, cached_property

from budget.cores import CORES, V8, V8_1, V8_BASE
from budget.emulate.cpu import PAGE
from budget.emulate.finished import thumb
from budget.emulate.finished.frames import Frames
from budget.emulate.finished.held import Held
from budget.emulate.finished.names import Names
from budget.emulate.finished.setup_code import SetupCode
from budget.emulate.finished.wanted import Baking
from budget.files import MIB
from budget.linkmap.executable import Executable, symbol_at

_TABLE_ALIGNMENT, _FARTHEST_TABLE = 128, 2 * MIB
# After these, a waiting exception may be taken: ISB, CPSIE, and MSR to PRIMASK, BASEPRI or FAULTMASK.
_UNMASKS = re.compile(rb"\xbf\xf3\x6f\x8f|[\x61\x62]\xb6|[\x80-\x8e]\xf3[\x10\x11\x13]\x88")
_USES_LIMIT = re.compile(rb"[\x80-\x8e]\xf3[\x0a\x0b]\x88|\xef\xf3[\x0a\x0b][\x80-\x8e]")  # MSR and MRS
# SUB SP, for 32 B or more.
_LOWERS_STACK = re.compile(
    rb"[\x88-\xff]\xb0|\xad[\xf1\xf2\xf5\xf6\xeb].[\x0d\x1d\x2d\x3d\x4d\x5d\x6d\x7d]", re.DOTALL
)
_STARTS_SCHEDULER = (
    *("vTaskStartScheduler", "osKernelStart", "svcRtxKernelStart", "z_cstart", "_tx_initialize_kernel_enter"),
    *("rt_system_scheduler_start", "chSysInit", "OSStart", "nx_start"),
)
_MAINS = ("main", "app_main", "__real_main", "__wrap_main", "__libc_init_array", "__main", "_start")


class BootImage:
    """A firmware's fixed facts, which every attempt to boot it shares."""

    def __init__(
        self, names: Names, setup: SetupCode, held: list[Held], vectors: int, bakings: Mapping[str, Baking]
    ) -> None:
        self.bakings = bakings  # by the name of the model
        self.program = program = names.program
        self.names, self.calls, self.held, self.vectors = names, setup.calls, held, vectors
        self.frames = Frames(names, setup.calls)
        table = next(each for each in program.stored if 0 <= vectors - each.address < each.size)
        (self.stack_top,) = struct.unpack_from("<I", table.content, vectors - table.address)
        core = CORES.get(program.core)
        self.is_armv8 = core is None or core.architecture in (V8_BASE, V8, V8_1)
        # Only the M33 has stack limits, and it runs the code of all the others but for double precision.
        self.cpu = "m7" if program.has_doubles else "m33"
        starts = [
            program.addresses[name] for name in (*_STARTS_SCHEDULER, *_MAINS) if name in program.addresses
        ]
        baked = [each for code in names.baked for each in code.entries]
        tflm = [
            each.address
            for each in (*names.constructors, *names.allocate, *names.invoke, *names.arena_takers, *baked)
        ]
        self.leading = set(setup.calls.above(tflm, ())) - set(tflm)  # the functions that lead to TFLM
        self.needed = {*self.leading, *tflm, *starts, *setup.calls.above([*starts, *setup.registers], ())}
        self.registers, self.is_library = set(setup.registers), setup.is_library
        # A baked model is known by its own AllocateTensors, wherever it is made.
        self.builders = setup.builders | {code.allocate[0].address for code in names.baked}
        self.op_makers = setup.op_makers
        # What those call, and what may be left out if it gets stuck.
        self.drivers = {
            callee
            for function in self.leading
            for callee in setup.calls.callees[function]
            if callee not in self.needed | self.registers and not self._is_library(setup, callee)
        }
        self.can_return = cache(self._can_return)
        self.unmasks = [start + found.end() for start, found in self._find(_UNMASKS)]
        self.limit_uses = {start + found.start(): found[0] for start, found in self._find(_USES_LIMIT)}

    @cached_property
    def large_frames(self) -> frozenset[int]:
        """The functions whose frames may reach far beyond what they write."""
        places = (start + found.start() for start, found in self._find(_LOWERS_STACK))
        return frozenset(filter(None, map(self.names.start_of, places)))

    def is_free(self, start: int, size: int) -> bool:
        """Whether the firmware has nothing in a range, neither in Flash nor at run time."""
        segments = (*self.program.segments, *self.program.stored)
        return not any(each.address < start + size and start < each.address + each.size for each in segments)

    def is_in_flash(self, address: int) -> bool:
        """Whether an address is in the image as it is flashed. One that a debugger loads into RAM is not."""
        is_stored = any(0 <= address - each.address < each.size for each in self.program.stored)
        return is_stored and not (self.vectors <= address < self.stack_top <= self.vectors + 4 * MIB)

    def free_place(self, size: int) -> int:
        """Return an address for memory of the host's own, above the RAM that a firmware is likely to use."""
        return next(at for at in range(0x3A00_0000, 0x4000_0000, size) if self.is_free(at, size))

    def addresses_of(self, *names: str) -> set[int]:
        """Return where the functions with these plain or mangled names start, and their wrappers."""
        spelt = (spelling for name in names for spelling in (name, f"__wrap_{name}"))
        found = {self.program.addresses.get(name) for name in spelt}
        found |= {function.address for name in names for function in self.names.find(name)}
        return {address for address in found if address is not None and address in self.names.plain}

    def has_constant(self, site: int, *values: int) -> bool:
        """Whether one of these is a constant of the call that returns to `site`, on every way there."""
        function = symbol_at(self.program.functions, site - 1)
        return bool(function and thumb.constants_at(self.program, function, site).intersection(values))

    def _is_library(self, setup: SetupCode, function: int) -> bool:
        return setup.is_library(function) and self.names.plain[function] != "tflite::InitializeTarget"

    def _can_return(self, address: int) -> bool:
        function = symbol_at(self.program.functions, address)
        return bool(function and thumb.can_return(self.program, function))

    def _find(self, pattern: re.Pattern[bytes]) -> Iterator[tuple[int, re.Match[bytes]]]:
        """Yield each place in a function that has these bytes, with the address that it is counted from."""
        for segment in self.program.segments:
            for found in pattern.finditer(segment.content):
                address = segment.address + found.start()
                if not address & 1 and self._is_code(address):
                    yield segment.address, found

    def _is_code(self, address: int) -> bool:
        """Whether an address is in no array. Assembly often gives its functions no size."""
        return symbol_at(self.program.objects, address) is None


def vector_table(program: Executable) -> int | None:
    """Return the address of the vector table, which is known by its shape, or None if there is none."""
    starts = {function.address for function in program.functions} | set(program.addresses.values())
    for segment in sorted(program.stored):
        first = -segment.address % _TABLE_ALIGNMENT
        for offset in range(first, min(segment.size, _FARTHEST_TABLE) - 15, _TABLE_ALIGNMENT):
            stack, reset, *faults = struct.unpack_from("<4I", segment.content, offset)
            is_stack = stack >= PAGE and not stack & 3 and not symbol_at(program.functions, stack - 4)
            is_reset = reset & 1 and reset - 1 in starts and program.read(reset - 1, 2)
            if (
                is_stack
                and is_reset
                and all(not each or (each & 1 and program.read(each - 1, 2)) for each in faults)
            ):
                return segment.address + offset
    return None
