"""A Cortex-M core that takes exceptions, and that stops where its stack gets deeper than before."""

import math
import struct
from collections.abc import Callable
from typing import NamedTuple

from unicorn import Uc, UcError
from unicorn import arm_const as arm
from unicorn import unicorn_const as uc

from budget.emulate.cpu import PAGE, WORD, Trap
from budget.emulate.unicorn_cpu import CortexM

# QEMU's numbers for why it has stopped.
SUPERVISOR_CALL, BREAKPOINT, EXCEPTION_RETURN, BELOW_LIMIT = 2, 7, 8, 19
BASIC_FRAME, FLOAT_FRAME = 32, 104  # the bytes that an exception pushes, without and with the FPU's registers
NO_LIMIT, ANY_PUSH = 0, 0xFFFF_FFF8

_UNPRIVILEGED, _ON_PROCESS_STACK, _USES_FLOATS = 1, 2, 4  # bits of CONTROL
_TO_PROCESS_STACK, _TO_THREAD, _WITHOUT_FLOATS = 4, 8, 16  # bits of EXC_RETURN
_THUMB, _PADDED, _NUMBER = 1 << 24, 1 << 9, 0x1FF  # fields of xPSR
_STACKED = (*range(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R3 + 1), arm.UC_ARM_REG_R12, arm.UC_ARM_REG_LR)
_STACKED_FLOATS = (*range(arm.UC_ARM_REG_S0, arm.UC_ARM_REG_S15 + 1), arm.UC_ARM_REG_FPSCR)
_GENERAL = (*range(arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R12 + 1), arm.UC_ARM_REG_SP, arm.UC_ARM_REG_LR)
# Unicorn has no names for the limits, so the core is made to run: msr msplim, r0; msr psplim, r1; b .
_SET_LIMITS = struct.pack("<5H", 0xF380, 0x880A, 0xF381, 0x880B, 0xE7FE)


class Stop(NamedTuple):
    """Why the core has stopped. With none of these, it has run its count or waits for an interrupt."""

    is_at_hook: bool = False
    exception: int | None = None  # QEMU's number
    trap: Trap | None = None


class BootCore(CortexM):
    """The core of a boot. Its hooks only stop it, so that the host can then do anything with it."""

    def __init__(self, model: str, gates: int) -> None:
        super().__init__(model, gates)
        self.has_limits = model == "m33"
        self._stub, self._limits = gates - PAGE, (NO_LIMIT, NO_LIMIT)
        self.map(self._stub, PAGE, writable=False, executable=True)
        self.write(self._stub, _SET_LIMITS)
        self._exception: int | None = None
        self._stopped_at: int | None = None
        self._passing: int | None = None
        self._passed: set[int] = set()  # the hooks there that have let the core by
        self._spent: set[int] = set()  # the hooks that are to be removed, once the core has stopped

    def stop_at(self, start: int, end: int, is_wanted: Callable[[int], bool], most: float = math.inf) -> None:
        """Stop whenever a jump lands in this range, if `is_wanted` says so. It is asked `most` times."""

        def on_block(core: Uc, address: int, *_: object) -> None:
            nonlocal most
            if self._passing == address and hook not in self._passed:
                self._passed.add(hook)
            elif (most := most - 1) < 0:
                self._spent.add(hook)
            elif is_wanted(address):
                self._stopped_at = address
                core.emu_stop()

        hook: int = self._core.hook_add(uc.UC_HOOK_BLOCK, on_block, begin=start, end=end - 1)

    def add_device(
        self, start: int, size: int, read: Callable[[int, int], int], write: Callable[[int, int, int], None]
    ) -> None:
        """Have the host answer for a range. Both functions get the address and the size of each access."""

        def on_read(core: Uc, offset: int, width: int, _: object) -> int:
            return read(start + offset, width)

        def on_write(core: Uc, offset: int, width: int, value: int, _: object) -> None:
            write(start + offset, width, value)

        self._core.mmio_map(start, size, on_read, None, on_write, None)

    def go(self, count: int, *, past_hook: bool = False) -> Stop:
        """Run up to `count` instructions. With `past_hook`, a hook where the core stands is not heeded."""
        address = self.program_counter()
        self._exception, self._stopped_at, self._passing = None, None, address if past_hook else None
        self._trap = None
        self._passed.clear()
        while self._spent:
            self._core.hook_del(self._spent.pop())
        try:
            self._core.emu_start(address | 1, 0xFFFF_FFFE, count=count)
        except UcError as error:
            self._trap = self._trap or self._trap_for(error)
        if self._stopped_at is not None:
            self.jump(self._stopped_at)
            return Stop(is_at_hook=True)
        return Stop(exception=self._exception, trap=self._trap)

    def registers(self) -> tuple[int, ...]:
        """Return R0 to R14."""
        return tuple(self._core.reg_read_batch(_GENERAL))

    def set_register(self, number: int, value: int) -> None:
        """Set one of R0 to R14."""
        self._core.reg_write(_GENERAL[number], value & WORD)

    def main_stack_pointer(self) -> int:
        """Return the main stack's pointer. It reads as 0 in an unprivileged thread."""
        return self._get(arm.UC_ARM_REG_MSP)

    def set_stack_pointer(self, address: int) -> None:
        """Set the stack pointer that is in use."""
        self._core.reg_write(arm.UC_ARM_REG_SP, address)

    @property
    def is_in_thumb(self) -> bool:
        """Whether the last jump was to an odd address, as every pointer to a function is."""
        return bool(self._get(arm.UC_ARM_REG_XPSR) & _THUMB)

    @property
    def active_exception(self) -> int:
        """The number of the exception that is being handled, or 0 in a thread."""
        return self._get(arm.UC_ARM_REG_XPSR) & _NUMBER

    @property
    def is_on_process_stack(self) -> bool:
        """Whether a thread runs on the process stack, as those of an RTOS do."""
        return bool(self._get(arm.UC_ARM_REG_CONTROL) & _ON_PROCESS_STACK)

    @property
    def uses_floats(self) -> bool:
        """Whether the thread has used the FPU, so that an exception would push its registers too."""
        return bool(self._get(arm.UC_ARM_REG_CONTROL) & _USES_FLOATS)

    def masks(self, priority: int) -> bool:
        """Whether the program holds back an interrupt of this priority."""
        if self._get(arm.UC_ARM_REG_PRIMASK) or self._get(arm.UC_ARM_REG_FAULTMASK):
            return True
        return 0 < self._get(arm.UC_ARM_REG_BASEPRI) <= priority

    def set_limits(self, main: int, process: int) -> None:
        """Stop with BELOW_LIMIT before a stack pointer goes below its limit, which is a multiple of 8."""
        core, before, self._limits = self._core, self._limits, (main, process)
        if not self.has_limits or self._limits == before:
            return
        kept = (arm.UC_ARM_REG_R0, arm.UC_ARM_REG_R1, arm.UC_ARM_REG_XPSR)
        address, values = self.program_counter(), core.reg_read_batch(kept)
        # As a handler, the core is privileged.
        core.reg_write_batch(list(zip(kept, (main, process, _THUMB | 2), strict=True)))
        core.emu_start(self._stub | 1, 0xFFFF_FFFE, count=2)
        core.reg_write_batch(list(zip(kept, values, strict=True)))
        self.jump(address)

    def exceeds_limit(self, frame: int) -> bool:
        """Whether a frame of this size would take the stack pointer below its limit."""
        return self.stack_pointer() - frame < self._limits[self.is_on_process_stack]

    def forget_limits(self) -> None:
        """Have the next limits set whatever they are, since `restore` has put older ones back."""
        self._limits = (-1, -1)

    def enter(self, number: int, handler: int, *, saves_floats: bool) -> None:
        """Take an exception: push the frame, and go to the handler."""
        core, status, control = self._core, self._get(arm.UC_ARM_REG_XPSR), self._get(arm.UC_ARM_REG_CONTROL)
        has_floats, pointer = saves_floats and bool(control & _USES_FLOATS), self.stack_pointer()
        words = [
            *core.reg_read_batch(_STACKED),
            self.program_counter(),
            status | (_PADDED if pointer & 4 else 0),
        ]
        if has_floats:
            words += [*core.reg_read_batch(_STACKED_FLOATS), 0]
        pointer = (pointer & ~7) - 4 * len(words)
        self.write(pointer & WORD, struct.pack(f"<{len(words)}I", *words))
        self.set_stack_pointer(pointer)
        back = 0xFFFF_FFE1 if has_floats else 0xFFFF_FFE1 | _WITHOUT_FLOATS
        if not status & _NUMBER:
            back |= _TO_THREAD | (_TO_PROCESS_STACK if control & _ON_PROCESS_STACK else 0)
        core.reg_write(arm.UC_ARM_REG_XPSR, _THUMB | number)
        core.reg_write(arm.UC_ARM_REG_CONTROL, control & _UNPRIVILEGED)
        core.reg_write(arm.UC_ARM_REG_LR, back)
        self.jump(handler & ~1)

    def leave_exception(self) -> None:
        """Return from an exception, as the value that the handler has jumped to says."""
        core, back = self._core, self.program_counter()
        is_process, has_floats = bool(back & _TO_PROCESS_STACK), not back & _WITHOUT_FLOATS
        stack = arm.UC_ARM_REG_PSP if is_process else arm.UC_ARM_REG_MSP
        pointer, size = self._get(stack), FLOAT_FRAME if has_floats else BASIC_FRAME
        words = struct.unpack(f"<{size // 4}I", self.read(pointer, size))
        address, status = words[6:8]
        core.reg_write(stack, pointer + size + (4 if status & _PADDED else 0))
        core.reg_write_batch(list(zip(_STACKED, words, strict=False)))
        if has_floats:
            core.reg_write_batch(list(zip(_STACKED_FLOATS, words[8:], strict=False)))
        # Only a privileged thread can choose its stack, so it gives that up last.
        control = self._get(arm.UC_ARM_REG_CONTROL) & _UNPRIVILEGED
        core.reg_write(arm.UC_ARM_REG_CONTROL, 0)
        core.reg_write(arm.UC_ARM_REG_XPSR, status & ~_PADDED)
        control |= (_ON_PROCESS_STACK if is_process else 0) | (_USES_FLOATS if has_floats else 0)
        core.reg_write(arm.UC_ARM_REG_CONTROL, control)
        self.jump(address & ~1)

    def _on_exception(self, core: Uc, number: int, _: object) -> None:
        self._exception = number
        core.emu_stop()
