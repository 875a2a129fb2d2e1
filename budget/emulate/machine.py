"""An emulated Cortex-M that calls the functions of a linked program, and counts what they take.

A Python hook on each instruction or block would slow the core tenfold, so there is none. The core runs in
slices of a known number of instructions. Wherever the host wants control, the program is made to jump to a
*gate*: a loop that counts the rest of the slice away. Gates use no stack, so they leave its depth as it is.
"""

import struct
from collections.abc import Callable
from typing import NamedTuple

from unicorn import UC_ARCH_ARM, UC_HOOK_INTR, UC_HOOK_MEM_INVALID, UC_MODE_THUMB, Uc, UcError
from unicorn import arm_const as arm
from unicorn import unicorn_const as uc

from budget.emulate import faults
from budget.emulate.faults import Fault
from budget.files import MIB
from budget.linkmap.executable import Executable
from budget.target import round_up

STACK_SIZE = 1 * MIB

_PAGE = 0x1000
_GATES, _GATES_SIZE = 0x0700_0000, 0x1_0000
_GATE = struct.pack("<4H", 0x2300, 0x3301, 0xE7FD, 0xBF00)  # movs r3, #0; 1: adds r3, #1; b 1b; nop
_STACK_TOP = 0x3800_0000
_QUERY_STACK_TOP, _QUERY_STACK_SIZE = 0x3900_0000, 0x1_0000
_SYSTEM_CONTROL, _SYSTEM_CONTROL_SIZE = 0xE000_0000, 0x10_0000  # kernels may read the cycle counter
_PAINT = b"\x5a\xc3\xa7\x9e"
_BRANCH_TO_SELF = b"\xfe\xe7"
_SHORTEST_SLICE, _LONGEST_SLICE = 256, 4_000_000
_INTERCEPTION_COST = 5_000  # what the host's work at a gate is charged to a limit, in instructions
_QUERY_LIMIT = 50_000_000
_ARGUMENTS = (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2, arm.UC_ARM_REG_R3)
_CPUS = {
    "m0": arm.UC_CPU_ARM_CORTEX_M0,
    "m3": arm.UC_CPU_ARM_CORTEX_M3,
    "m4": arm.UC_CPU_ARM_CORTEX_M4,
    "m7": arm.UC_CPU_ARM_CORTEX_M7,
    "m33": arm.UC_CPU_ARM_CORTEX_M33,
}

# It is given `proceed`, which runs the real function to its return, and that function's first two arguments.
Interceptor = Callable[[Callable[[int], int], int, int], None]


class Run(NamedTuple):
    value: int
    instructions: int
    stack: int  # the lowest byte written, below the caller's stack pointer


class Machine:
    def __init__(self, program: Executable, cpu: str, tick: Callable[[int], None] | None = None) -> None:
        """`tick` is called now and then with the number of instructions since the last reset."""
        self.program, self._tick = program, tick
        self.core = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self.core.ctl_set_cpu_model(_CPUS[cpu])
        self.core.hook_add(UC_HOOK_MEM_INVALID, self._on_bad_access)
        self.core.hook_add(UC_HOOK_INTR, self._on_exception)
        self.load(_GATES, _GATE * (_GATES_SIZE // len(_GATE)), executable=True)
        for segment in program.segments:
            if not segment.writable:
                self.load(segment.address, segment.content, executable=True)
        self._power_on = self.core.context_save()
        self._ram: list[tuple[int, int]] = []
        self._interceptors: list[tuple[int, Interceptor]] = []
        self._trouble = ""
        self._deadlines: list[tuple[int, int]] = []
        self._work = self.instructions = 0
        self.reset()

    def reset(self) -> None:
        """Back to power-on. Only what `load` put there stays."""
        for address, size in self._ram:
            self.core.mem_unmap(address, size)
        self._ram.clear()
        self._interceptors.clear()
        self._work = self.instructions = 0
        self.core.context_restore(self._power_on)
        for segment in self.program.segments:
            if segment.writable:
                self.add_ram(segment.address, segment.size)
                self.write(segment.address, segment.content)
        self.add_ram(_STACK_TOP - STACK_SIZE, STACK_SIZE)
        self.add_ram(_QUERY_STACK_TOP - _QUERY_STACK_SIZE, _QUERY_STACK_SIZE)
        self.add_ram(_SYSTEM_CONTROL, _SYSTEM_CONTROL_SIZE)

    def load(self, address: int, content: bytes, *, executable: bool = False) -> None:
        """Add Flash."""
        self.core.mem_map(*_pages(address, len(content)), uc.UC_PROT_READ | executable * uc.UC_PROT_EXEC)
        self.write(address, content)

    def add_ram(self, address: int, size: int) -> None:
        self._ram.append(_pages(address, size))
        self.core.mem_map(*self._ram[-1], uc.UC_PROT_READ | uc.UC_PROT_WRITE)

    def read(self, address: int, size: int) -> bytes:
        try:
            return bytes(self.core.mem_read(address, size)) if size else b""
        except UcError:
            raise Fault(f"the program gave 0x{address:08x} as an address, where there is no memory") from None

    def write(self, address: int, content: bytes) -> None:
        self.read(address, len(content))
        self.core.mem_write(address, content)

    def call(self, function: str, *arguments: int, limit: int) -> Run:
        """Raises Fault if it crashes, halts, or has not returned after `limit` instructions."""
        bottom, before = _STACK_TOP - STACK_SIZE, self.instructions
        self.core.mem_write(bottom, _PAINT * (STACK_SIZE // len(_PAINT)))
        value = self._enter(function, arguments, _STACK_TOP, limit)
        return Run(value, self.instructions - before, _unpainted(self.read(bottom, STACK_SIZE)))

    def query(self, function: str, *arguments: int) -> int:
        """A call that leaves no trace in the figures, and may be made in the middle of another."""
        registers, counts = self.core.context_save(), (self.instructions, self._work, self._deadlines)
        self._deadlines = []
        try:
            return self._enter(function, arguments, _QUERY_STACK_TOP, _QUERY_LIMIT)
        finally:
            self.core.context_restore(registers)
            self.instructions, self._work, self._deadlines = counts

    def intercept(self, slot: int, interceptor: Interceptor) -> None:
        """Take over calls through the function pointer at `slot`. Such a function has at most 3 arguments."""
        (function,) = struct.unpack("<I", self.read(slot, 4))
        if function:
            self._interceptors.append((function, interceptor))
            self.write(slot, struct.pack("<I", _GATES + len(_GATE) * len(self._interceptors) | 1))

    def function_at(self, address: int) -> str:
        return faults.function_at(self.program, address)

    def _enter(self, function: str, arguments: tuple[int, ...], stack: int, limit: int) -> int:
        for register, value in zip(_ARGUMENTS, arguments, strict=False):
            self.core.reg_write(register, value)
        self.core.reg_write(arm.UC_ARM_REG_SP, stack)
        return self._run_function(self.program.addresses[function], limit)

    def _run_function(self, address: int, limit: int) -> int:
        """Gate 0 is where it returns to. The others stand for the intercepted functions."""
        self.core.reg_write(arm.UC_ARM_REG_LR, _GATES | 1)
        self._deadlines.append((self._work + limit, limit))
        try:
            while gate := self._run_to_gate(address):
                address = self._dispatch(*self._interceptors[gate - 1])
        finally:
            self._deadlines.pop()
        return self._register(arm.UC_ARM_REG_R0)

    def _dispatch(self, function: int, interceptor: Interceptor) -> int:
        """Returns the address at which the caller goes on."""
        caller = self._register(arm.UC_ARM_REG_LR)
        self._work += _INTERCEPTION_COST
        interceptor(lambda limit: self._run_function(function, limit), *map(self._register, _ARGUMENTS[:2]))
        return caller

    def _run_to_gate(self, address: int) -> int:
        done = 0
        while True:
            # Short slices at first, because the rest of the last one is wasted.
            length = min(max(_SHORTEST_SLICE, done // 4), _LONGEST_SLICE)
            address = self._run_slice(address, length)
            gate, offset = divmod(address - _GATES, len(_GATE))
            is_at_gate = 0 <= gate <= len(self._interceptors)
            if is_at_gate and offset:
                length -= 2 * self._register(arm.UC_ARM_REG_R3) + (offset == 2)
            done += length
            self.instructions += length
            self._work += length
            deadline, limit = min(self._deadlines)
            if self._work > deadline:
                raise self._fault(f"no return after {limit:,} instructions", limit=limit)
            if is_at_gate:
                return gate
            if self.read(address, 2) == _BRANCH_TO_SELF:
                raise self._fault("halted by a loop that does nothing")
            if self._tick:
                self._tick(self.instructions)

    def _run_slice(self, address: int, length: int) -> int:
        self._trouble = ""
        try:
            self.core.emu_start(address | 1, 0xFFFF_FFFE, count=length)
        except UcError as error:
            is_undefined = error.errno == uc.UC_ERR_INSN_INVALID
            self._trouble = self._trouble or (faults.UNDEFINED if is_undefined else f"a fault ({error})")
        if self._trouble:
            raise self._fault(self._trouble)
        return self._register(arm.UC_ARM_REG_PC)

    def _on_bad_access(self, core: Uc, access: int, address: int, *_: object) -> bool:
        if access in (uc.UC_MEM_FETCH_UNMAPPED, uc.UC_MEM_FETCH_PROT):
            self._trouble = f"a jump to 0x{address:08x}, where there is no code"
        elif _STACK_TOP - 64 * STACK_SIZE <= address < _STACK_TOP - STACK_SIZE:
            self._trouble = f"the stack grew beyond {STACK_SIZE // MIB} MiB"
        elif access == uc.UC_MEM_WRITE_PROT:
            self._trouble = f"a write to Flash at 0x{address:08x}"
        else:
            what = "a write to" if access == uc.UC_MEM_WRITE_UNMAPPED else "a read of"
            where = "through a null pointer" if address < 0x1_0000 else "where there is no memory"
            self._trouble = f"{what} 0x{address:08x}, {where}"
        return False

    def _on_exception(self, core: Uc, number: int, _: object) -> None:
        self._trouble = faults.EXCEPTIONS.get(number, f"processor exception {number}")
        core.emu_stop()

    def _fault(self, what: str, *, limit: int | None = None) -> Fault:
        pc, lr, sp = map(self._register, (arm.UC_ARM_REG_PC, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_SP))
        is_on_stack = _STACK_TOP - STACK_SIZE <= sp <= _STACK_TOP
        stack = self.read(sp, min(_STACK_TOP - sp, _PAGE) & ~3) if is_on_stack else b""
        return faults.locate(self.program, what, pc, (lr, *memoryview(stack).cast("I")), limit)

    def _register(self, register: int) -> int:
        return int(self.core.reg_read(register))


def _pages(address: int, size: int) -> tuple[int, int]:
    start = address - address % _PAGE
    return start, round_up(address + size - start, _PAGE)


def _unpainted(stack: bytes) -> int:
    """The bytes from the top down to the lowest word that is not paint."""
    page = _PAINT * (_PAGE // len(_PAINT))
    start = 0
    for paint in (page, _PAINT):
        while stack.startswith(paint, start):
            start += len(paint)
    return len(stack) - start
