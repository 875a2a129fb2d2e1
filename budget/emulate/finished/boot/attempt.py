"""Boot a firmware once, until it has invoked its models or gets no further."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import NamedTuple

from budget import progress
from budget.emulate.cpu import BadAccess
from budget.emulate.faults import Fault
from budget.emulate.finished import log, routines, services
from budget.emulate.finished.boot.board import Board, Exit, Link
from budget.emulate.finished.boot.heap import Heap
from budget.emulate.finished.boot.image import BootImage
from budget.emulate.finished.boot.stacks import Overflow, Room, Stacks
from budget.emulate.finished.boot.tflm_calls import Done, TflmCalls

MOST_OF_INVOKE = 500_000_000  # instructions, unless the settings give a limit

_SLICE, _SLICE_IN_TFLM, _SAMPLED_SLICE = 20_000, 2_000_000, 50_000
# Work without anything new, before and after the firmware has shown all that is expected of it.
_PATIENCE, _LAST_PATIENCE = 20_000_000, 3_000_000
_MOST_OUTSIDE = 250_000_000  # work outside TFLM
_HALT = b"\xfe\xe7"  # a branch to itself
_DELAYS = (  # these only spin, and return at once
    *(
        "HAL_Delay",
        "LL_mDelay",
        "delay",
        "delay_ms",
        "delay_us",
        "delayMicroseconds",
        "Delay",
        "wait_us",
        "wait_ns",
    ),
    *(
        "sleep_ms",
        "sleep_us",
        "sleep_until",
        "busy_wait_us",
        "busy_wait_us_32",
        "busy_wait_ms",
        "busy_wait_until",
    ),
    *("SDK_DelayAtLeastUs", "nrf_delay_ms", "nrfx_coredep_delay_us", "am_util_delay_ms", "am_util_delay_us"),
    *(
        "sl_udelay_wait",
        "sl_sleeptimer_delay_millisecond",
        "z_impl_k_busy_wait",
        "Cy_SysLib_Delay",
        "MXC_Delay",
    ),
)
_SLEEPS = ("vTaskDelay", "osDelay", "z_impl_k_sleep", "_tx_thread_sleep")  # others must get their turn
_WAITS = "it waits for an interrupt or for another core"
_FOREVER = 0xFFFF_FFFF


class Choices(NamedTuple):
    """What differs from one attempt to the next."""

    left_out: Mapping[int, int] = {}  # the answer of each function that is not run
    unwritten: int = 0  # what a register reads before anything is written to it
    forced: frozenset[int] = frozenset()  # the interpreters that the host invokes
    moved: int | None = None  # the top of a stack that has overflowed, and is given room to do so
    enlarged: int | None = None  # an arena that was too small, and that further interpreters may share
    most_of_invoke: int = MOST_OF_INVOKE


class Attempt:
    """One boot, and all that it has shown. Making it runs it."""

    def __init__(self, image: BootImage, choices: Choices) -> None:
        self.image, self.choices = image, choices
        self.board = board = Board(image, choices.unwritten)
        self.left_out: dict[int, None] = {}  # those that were called, in that order
        self.stand_ins: set[str] = set()
        self.drivers: list[int] = []  # that were called, the latest last
        self.fault: Fault | None = None  # outside TFLM
        self.overflow: Room | None = None
        self.chain: list[Link] = []  # where it got stuck
        self.is_stuck = False
        self._registers: tuple[int, ...] = ()  # at the end of the last slice within TFLM
        self._add_hooks()
        self.heap = Heap(board)
        self.stacks = Stacks(board, self.heap)
        self.calls = TflmCalls(board, self.heap, self.stacks, choices.forced, choices.enlarged)
        try:
            self._run()
        except Done:
            return
        except Overflow as overflow:
            self.overflow = overflow.room
            return
        except Fault as fault:
            if self.calls.running:
                self.calls.running.call.fault = fault
                return
            self.fault = fault
        except Exit:
            if self.calls.running:
                self.calls.running.call.fault = board.fault("the end of the program")
                return
        self.is_stuck, self.chain = True, board.call_chain()

    def _run(self) -> None:
        """Run until nothing new has happened for a while. Time passes only outside TFLM."""
        board, calls = self.board, self.calls
        seen: set[int | None] = set()
        state, since, outside = (0, 0, 0), 0, 0
        while outside < _MOST_OUTSIDE:
            if calls.running:
                self._run_tflm()
                continue
            before = board.work
            if board.run(_SLICE):
                address = board.cpu.program_counter()
                seen.add(self.image.names.start_of(address))
                if board.code_at(address, 2) == _HALT and not (board.system.is_ticking and self._is_idle()):
                    return
                self.stacks.look()
                board.system.tick()
            elif board.is_asleep:
                board.system.tick()
            outside += board.work - before
            if state != (now := (len(seen), len(board.peripherals.sites), calls.events)):
                state, since = now, outside
            elif outside - since > (_LAST_PATIENCE if calls.is_complete else _PATIENCE):
                return

    def _is_idle(self) -> bool:
        """Whether an endless loop may be a thread's, from which the scheduler goes on to another."""
        return self.board.cpu.is_on_process_stack and not self.board.cpu.masks(0xFF)

    def _run_tflm(self) -> None:
        board, running = self.board, self.calls.running
        assert running
        try:
            has_run_all = board.run(_SLICE_IN_TFLM if board.cpu.has_limits else _SAMPLED_SLICE)
        except Fault as fault:
            if running.is_invoke and board.guesses > running.call.guesses:
                has_run_all = False  # it has followed a guess
            elif running.is_invoke and fault.is_unknown_instruction and not fault.is_trap:
                return self.calls.give_up(str(fault))
            else:
                raise
        if board.guesses > running.call.guesses and self.calls.running:
            running.call.hardware = running.call.hardware or board.peripherals.last_guess
            if running.is_invoke:
                return self.calls.give_up(f"it uses hardware at 0x{running.call.hardware:08x}")
        if running.is_invoke and self.calls.running and board.is_asleep:
            return self.calls.give_up(_WAITS)
        if has_run_all:
            self.stacks.look()
            if board.code_at(board.cpu.program_counter(), 2) == _HALT:
                raise board.fault("halted by a loop that does nothing")
            before, self._registers = self._registers, board.cpu.registers()
            if running.is_invoke and before == self._registers:
                return self.calls.give_up(_WAITS)
        progress.say(f"booting the firmware: {board.work / 1e6:,.0f} M instructions")
        limit = self.choices.most_of_invoke if running.is_invoke else MOST_OF_INVOKE
        if board.work - running.work > limit and self.calls.running:
            running.call.stopped = f"it had not returned after {limit:,} instructions"
            if not running.is_invoke:
                raise Done
            self.calls.give_up(running.call.stopped)
        return None

    def _add_hooks(self) -> None:
        board, image = self.board, self.image
        for address in image.drivers:
            board.hook(address, partial(self.drivers.append, address), within_tflm=False)
        for address, answer in self.choices.left_out.items():
            board.hook(address, partial(self._leave_out, address, answer), within_tflm=False)
        for address in image.addresses_of(*_DELAYS):
            board.hook(address, partial(board.leave, 0), within_tflm=False)
        for address in image.addresses_of(*_SLEEPS):
            board.hook(address, self._shorten_sleep, within_tflm=False)
        for name, position in {**services.LOGGERS, "DebugLog": None}.items():
            for address in image.addresses_of(name):
                board.hook(address, partial(self._log, position))
        for address in image.addresses_of(*services.CLOCKS, *services.PRINTERS):
            board.hook(address, self._leave_within_tflm)
        for name in services.ABORTS:
            for address in image.addresses_of(name):
                board.hook(address, partial(self._abort, name))
        for name, address in image.program.addresses.items():  # the Pico's arithmetic is in its ROM
            routine = name.removeprefix("__wrap_")
            if routine != name and (handler := routines.stand_in(board, routine)):
                board.hook(address, partial(self._stand_in, routine, handler))
        for address in image.leading if self.choices.moved else ():
            board.hook(address, self._move_stack, within_tflm=False)

    def _leave_out(self, address: int, answer: int) -> None:
        self.left_out[address] = None
        self.board.other_guesses += 1
        self.board.leave(answer, 0)

    def _shorten_sleep(self) -> None:
        if self.board.cpu.argument(0) not in (0, _FOREVER):
            self.board.cpu.set_argument(0, 1)

    def _log(self, position: int | None) -> None:
        """Keep a line of TFLM's log. Printing it would only need guesses about a UART."""
        if running := self.calls.running:
            log.keep(running.call.log, self.board, position)
        self.board.leave(0)

    def _leave_within_tflm(self) -> None:
        if self.board.is_in_tflm:
            self.board.leave(0, 0)

    def _abort(self, name: str) -> None:
        if self.board.is_in_tflm:
            raise Fault(f"a call to {name}(), in {self.board.function_at(self.board.caller() - 1)}")
        raise Exit

    def _stand_in(self, name: str, handler: Callable[[], None]) -> None:
        if self.board.is_in_tflm:
            self.stand_ins.add(name)
        try:
            handler()
        except (BadAccess, Fault):
            if self.board.is_in_tflm:
                raise
            self.board.other_guesses += 1  # it copies to or from a peripheral's own memory
            self.board.leave()

    def _move_stack(self) -> None:
        room, pointer = self.stacks.look(), self.board.cpu.stack_pointer()
        if room.top == self.choices.moved and not room.original and not self.board.cpu.active_exception:
            self.board.on_return(partial(self.stacks.move_back, pointer))
            self.stacks.move(room.top - pointer)
