"""Cortex-M and RV32 cores, on Unicorn.

A Python hook on each instruction or block would slow the core tenfold, so there is none. The core runs a
known number of instructions, and a gate is a loop that counts the rest of them away. Gates use no stack.
"""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import ClassVar

from unicorn import Uc, UcError
from unicorn import arm_const as arm
from unicorn import riscv_const as riscv
from unicorn import unicorn_const as uc

from budget.emulate.cpu import (
    GATE_SIZE,
    GATES_SIZE,
    WORD,
    BadAccess,
    Trap,
    UnknownInstruction,
    Watch,
    WriteHook,
    report_write,
)
from budget.emulate.faults import EXCEPTIONS, RISCV_EXCEPTIONS, UNDEFINED

_ARM_MODELS = {
    "m0": arm.UC_CPU_ARM_CORTEX_M0,
    "m3": arm.UC_CPU_ARM_CORTEX_M3,
    "m4": arm.UC_CPU_ARM_CORTEX_M4,
    "m7": arm.UC_CPU_ARM_CORTEX_M7,
    "m33": arm.UC_CPU_ARM_CORTEX_M33,
}
_ACCESSES = {
    uc.UC_MEM_READ_UNMAPPED: "read",
    uc.UC_MEM_WRITE_UNMAPPED: "write",
    uc.UC_MEM_WRITE_PROT: "protected",
    uc.UC_MEM_FETCH_UNMAPPED: "jump",
    uc.UC_MEM_FETCH_PROT: "jump",
}
_IT_STATE = 0x0600_FC00
_TRANSLATED_BYTES = 64 << 20


class _Unicorn:
    """A `Cpu` on Unicorn. A subclass names its registers and gives the code of a gate."""

    slowness, code_bit = 1, 0
    _gate: ClassVar[bytes]  # three instructions of one width: clear the counter, add 1 to it, go back to that
    _exceptions: ClassVar[Mapping[int, str]]
    _exception_skip = 0  # what Unicorn has added to the program counter by then
    _arguments: ClassVar[Sequence[int]]
    _pc: ClassVar[int]
    _sp: ClassVar[int]
    _link: ClassVar[int]
    _counter: ClassVar[int]

    def __init__(self, core: Uc, gates: int) -> None:
        self._core, self._gates = core, gates
        self.supply: Callable[[int], bool] = lambda address: False
        self._trap: Trap | None = None
        self._hooked = self._target = -1  # the address of the last hook, and where it sent the core
        self._watches: dict[int, Watch] = {}
        self._resumed: int | None = None
        core.ctl_set_tcg_buffer_size(_TRANSLATED_BYTES)
        core.hook_add(uc.UC_HOOK_MEM_INVALID, self._on_bad_access)
        core.hook_add(uc.UC_HOOK_INTR, self._on_exception)
        self.map(gates, GATES_SIZE, writable=False, executable=True)
        self.write(gates, self._gate.ljust(GATE_SIZE, b"\0") * (GATES_SIZE // GATE_SIZE))

    def map(self, address: int, size: int, *, writable: bool, executable: bool) -> None:
        """Add pages of memory, which can always be read. Raises Trap if Unicorn refuses them."""
        access = uc.UC_PROT_READ
        if writable:
            access |= uc.UC_PROT_WRITE
        if executable:
            access |= uc.UC_PROT_EXEC
        try:
            self._core.mem_map(address, size, access)
        except UcError:
            raise Trap(f"memory at 0x{address:08x}, which the emulator uses itself") from None

    def unmap(self, address: int, size: int) -> None:
        self._core.mem_unmap(address, size)

    def read(self, address: int, size: int) -> bytes:
        """Return the bytes at an address. A size of zero needs no memory there."""
        try:
            return bytes(self._core.mem_read(address, size)) if size else b""
        except UcError:
            raise BadAccess("read", address) from None

    def write(self, address: int, content: bytes) -> None:
        try:
            self._core.mem_write(address, content)
        except UcError:
            raise BadAccess("write", address) from None

    def store(self, address: int, content: bytes) -> None:
        """Write bytes and tell the watches, since Unicorn calls no hook for a write by the host."""
        report_write(self._watches.values(), address, content)
        self.write(address, content)

    def hook(self, address: int, handler: Callable[[], None]) -> None:
        """Call `handler` once each time that a block starts at this address, even if a run ends there."""

        def on_block(*_: object) -> None:
            if self._resumed == address:  # the last run has called it
                self._resumed = None
            else:
                self._hooked = self._target = address
                handler()

        # Unlike a hook on an instruction, one on a block costs nothing elsewhere.
        self._core.hook_add(uc.UC_HOOK_BLOCK, on_block, begin=address, end=address)

    def watch(self, start: int, end: int, handler: WriteHook) -> Callable[[], None]:
        """Have Unicorn report the writes to a range, and return the function that ends that."""

        def on_write(core: Uc, access: int, address: int, size: int, value: int, _: object) -> None:
            self._mend()
            handler(address, size, value & WORD)

        hook = self._core.hook_add(uc.UC_HOOK_MEM_WRITE, on_write, begin=start, end=end - 1)
        self._watches[hook] = start, end, handler
        return partial(self._unwatch, hook)

    def watch_reads(self, start: int, end: int, handler: Callable[[int], None]) -> Callable[[], None]:
        """Call `handler` with the address of each read in a range, until the result is called."""

        def on_read(core: Uc, access: int, address: int, *_: object) -> None:
            self._mend()
            handler(address)

        hook = self._core.hook_add(uc.UC_HOOK_MEM_READ, on_read, begin=start, end=end - 1)
        return partial(self._core.hook_del, hook)

    def trace(self, start: int, end: int, handler: Callable[[int], None]) -> Callable[[], None]:
        """Call `handler` with the address of each block of code in a range, until the result is called.

        That is slow, and only for short runs.
        """
        hook = self._core.hook_add(
            uc.UC_HOOK_BLOCK, lambda core, address, *_: handler(address), begin=start, end=end - 1
        )
        self.forget_code()
        return partial(self._core.hook_del, hook)

    def forget_code(self) -> None:
        """Have all code translated again, so that new hooks apply to code that has already run."""
        self._core.ctl_flush_tb()

    def _mend(self) -> None:
        """Undo what calling a hook on an access has done to the core."""

    def _unwatch(self, hook: int) -> None:
        self._core.hook_del(hook)
        del self._watches[hook]

    def run(self, address: int, count: int) -> tuple[int, int]:
        """Run `count` instructions, and return where the core is and how many it ran before any gate."""
        self._trap, self._hooked = None, -1
        try:
            self._core.emu_start(address | self.code_bit, 0xFFFF_FFFE, count=count)
        except UcError as error:
            self._trap = self._trap or self._trap_for(error)
        finally:
            self._resumed = None
        if self._trap:
            raise self._trap
        address = self.program_counter()
        if 0 <= address - self._gates < GATES_SIZE and (offset := address % GATE_SIZE):
            wasted = 2 * self._get(self._counter) + (offset == len(self._gate) // 3)
            return address - offset, max(count - wasted, 0)
        if address != self._hooked:
            return address, count
        # The count ran out between a hook and its instruction, and Unicorn has dropped any jump.
        self._resumed = address if self._target == address else None
        return self._target, count

    def jump(self, address: int) -> None:
        """Set the program counter, and remember it in case Unicorn drops the jump at the end of a run."""
        self._target = address
        self._core.reg_write(self._pc, address | self.code_bit)

    def prepare(self, function: int, stack: int) -> None:
        """Set the stack pointer for a call, and forget any hook that the last run ended on."""
        self._resumed = None
        self._core.reg_write(self._sp, stack)

    def argument(self, index: int) -> int:
        """Return one word of the arguments. Those for which there is no register are on the stack."""
        if index < len(self._arguments):
            return self._get(self._arguments[index])
        return int.from_bytes(self.read(self._on_stack(index), 4), "little")

    def set_argument(self, index: int, value: int) -> None:
        """Set one word of the arguments to the low 32 bits of the value."""
        if index < len(self._arguments):
            self._core.reg_write(self._arguments[index], value & WORD)
        else:
            self.write(self._on_stack(index), struct.pack("<I", value & WORD))

    def result(self) -> int:
        """Return the word in the first argument's register, where a function leaves its result."""
        return self.argument(0)

    def set_result(self, words: Sequence[int]) -> None:
        """Put the words of a result in the first arguments' registers."""
        for index, word in enumerate(words):
            self.set_argument(index, word)

    def return_address(self) -> int:
        """Return the link register, without the Thumb bit."""
        return self._get(self._link) & ~1

    def set_return_address(self, address: int) -> None:
        """Set the link register, with the Thumb bit on a core that has one."""
        self._core.reg_write(self._link, address | self.code_bit)

    def program_counter(self) -> int:
        return self._get(self._pc)

    def stack_pointer(self) -> int:
        return self._get(self._sp)

    def save(self) -> object:
        """Return Unicorn's own copy of the registers."""
        return self._core.context_save()

    def restore(self, registers: object) -> None:
        self._core.context_restore(registers)

    @staticmethod
    def _trap_for(error: UcError) -> Trap:
        is_undefined = error.errno == uc.UC_ERR_INSN_INVALID
        return UnknownInstruction(UNDEFINED) if is_undefined else Trap(f"a fault ({error})")

    def _get(self, register: int) -> int:
        return int(self._core.reg_read(register))

    def _on_stack(self, index: int) -> int:
        return self.stack_pointer() + 4 * (index - len(self._arguments))

    def _on_bad_access(self, core: Uc, access: int, address: int, size: int, *_: object) -> bool:
        kind = _ACCESSES.get(access, "read")
        if kind in ("read", "write") and self.supply(address):
            self._mend()
            return True
        self._trap = BadAccess(kind, address)
        return False

    def _on_exception(self, core: Uc, number: int, _: object) -> None:
        if self._exception_skip:
            self.jump(self.program_counter() - self._exception_skip)
        what = self._exceptions.get(number, f"processor exception {number}")
        self._trap = UnknownInstruction(what) if what is UNDEFINED else Trap(what)
        core.emu_stop()


class CortexM(_Unicorn):
    """An Arm core that runs Thumb code. Its model is "m0", "m3", "m4", "m7" or "m33"."""

    code_bit = 1
    _gate = struct.pack("<3H", 0x2300, 0x3301, 0xE7FD)
    _exceptions = EXCEPTIONS
    _arguments = (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_R2, arm.UC_ARM_REG_R3)
    _pc, _sp, _link, _counter = arm.UC_ARM_REG_PC, arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR, arm.UC_ARM_REG_R3

    def __init__(self, model: str, gates: int) -> None:
        core = Uc(uc.UC_ARCH_ARM, uc.UC_MODE_THUMB)
        core.ctl_set_cpu_model(_ARM_MODELS[model])
        super().__init__(core, gates)

    def float_argument(self, index: int, size: int) -> int:
        """Return the bits of the S register with this index, or for a double of the D register."""
        return self._get((arm.UC_ARM_REG_S0 if size == 4 else arm.UC_ARM_REG_D0) + index)

    def set_float_result(self, bits: int, size: int) -> None:
        """Put a float's bits in S0, or a double's in D0."""
        self._core.reg_write(arm.UC_ARM_REG_S0 if size == 4 else arm.UC_ARM_REG_D0, bits)

    def set_flags(self, *, zero: bool, carry: bool) -> None:
        """Set the condition flags as a comparison does."""
        self._core.reg_write(arm.UC_ARM_REG_APSR_NZCV, (not carry) << 31 | zero << 30 | carry << 29)

    def _mend(self) -> None:
        # Unicorn saves an IT block's state for the hook, and would apply it again to later code.
        if (status := self._get(arm.UC_ARM_REG_XPSR)) & _IT_STATE:
            self._core.reg_write(arm.UC_ARM_REG_XPSR, status & ~_IT_STATE)


class RiscV(_Unicorn):
    """A 32-bit RISC-V core, with its floating-point unit switched on."""

    _gate = struct.pack("<3I", 0x00000F93, 0x001F8F93, 0xFFDFF06F)
    _exceptions, _exception_skip = RISCV_EXCEPTIONS, 4
    _arguments = range(riscv.UC_RISCV_REG_A0, riscv.UC_RISCV_REG_A7 + 1)
    _pc, _sp = riscv.UC_RISCV_REG_PC, riscv.UC_RISCV_REG_SP
    _link, _counter = riscv.UC_RISCV_REG_RA, riscv.UC_RISCV_REG_T6

    def __init__(self, gates: int, global_pointer: int) -> None:
        super().__init__(Uc(uc.UC_ARCH_RISCV, uc.UC_MODE_RISCV32), gates)
        self._core.reg_write(riscv.UC_RISCV_REG_GP, global_pointer)
        self._core.reg_write(riscv.UC_RISCV_REG_MSTATUS, 0x6000)  # the FPU is on

    def float_argument(self, index: int, size: int) -> int:
        """Return the low `size` bytes of the FA register with this index."""
        return self._get(riscv.UC_RISCV_REG_FA0 + index) & ((1 << 8 * size) - 1)

    def set_float_result(self, bits: int, size: int) -> None:
        """Put a result's bits in FA0. A float gets the upper half of ones that the architecture requires."""
        self._core.reg_write(riscv.UC_RISCV_REG_FA0, bits | WORD << 32 if size == 4 else bits)
