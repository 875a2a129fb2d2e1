"""Find the stack that the core is on, how far it may grow, and how deep it gets."""

import re
from dataclasses import dataclass
from functools import partial

from budget.emulate.finished.boot.board import PAINT, Board
from budget.emulate.finished.boot.core import ANY_PUSH, BASIC_FRAME, FLOAT_FRAME, NO_LIMIT
from budget.emulate.finished.boot.heap import Heap
from budget.emulate.finished.boot.system import SYS_TICK
from budget.errors import printable
from budget.files import MIB
from budget.linkmap.executable import symbol_at
from budget.records.measurement import Stack
from budget.symbols import plain_name

_ROOMY = 4 * MIB
_UNPAINTED = 32  # at a stack's end, where an RTOS looks for its own pattern
_RESERVATION = re.compile(r"_*(\w*_)?(stack|heap)\d?(_?(mem|limit|base|top|start|bottom))?_*", re.IGNORECASE)
_BOTTOM_AT = {"xTaskCreateStatic": 5, "z_setup_new_thread": 1}  # the argument that is a new thread's stack
_SAVED_REGISTERS, _SAVED_FLOATS, _FREE_RTOS_CHECK, _ZEPHYR_CHECK = 32, 64, 16, 4


@dataclass
class Room:
    """One stack. Its `floor` is the lowest address that it may use, and `low` the lowest that it has used."""

    name: str
    top: int
    floor: int
    low: int
    is_main: bool = False  # it reaches down to whatever is in use below it
    is_process: bool = False  # interrupt handlers run on another
    uses_floats: bool = False
    runs_tflm: bool = False
    original: "Room | None" = None  # which this one stands in for, with room below its floor


class Overflow(Exception):
    """The stack that TFLM runs on, or is about to, has grown below its floor."""

    def __init__(self, room: Room) -> None:
        super().__init__(room.name)
        self.room = room


class Stacks:
    """Follows the stack pointer. The core's limit is kept at its lowest value, so only a new low stops it."""

    def __init__(self, board: Board, heap: Heap) -> None:
        self._board, self._heap, self._cpu = board, heap, board.cpu
        self._rooms: list[Room] = []
        self._bottoms: set[int] = set()
        self._before = b""  # the free part of the stack as TFLM was called, on a core without limits
        self.moved: list[Room] = []  # those for which a copy has stood in
        self.room = self._find(board.stack_top)
        board.on_new_low, board.on_switch = self._on_new_low, self.look
        for name, index in _BOTTOM_AT.items():
            for address in board.image.addresses_of(name):
                board.hook(address, partial(self._on_thread, index))
        self.look()

    def look(self) -> Room:
        """Note where the stack pointer is now, and return its stack. Raises Overflow."""
        cpu = self._cpu
        if cpu.active_exception:
            cpu.set_limits(NO_LIMIT, NO_LIMIT)
            return self.room
        pointer = cpu.stack_pointer()
        if not (self._board.is_in_tflm or self._holds(self.room, pointer)):
            self.room = self._find(pointer)
        self._reach(pointer)
        return self.room

    def before_tflm(self) -> Room:
        """Return the stack on which a call of TFLM starts."""
        room = self.look()
        room.runs_tflm = True
        self._raise_floor(room.original or room)
        if not self._cpu.has_limits:
            free = self._free_part(room)
            self._board.write(free.start + _UNPAINTED, PAINT * max(len(free) - _UNPAINTED, 0))
            self._before = self._board.read(free.start, len(free))
        return room

    def after_tflm(self) -> None:
        """Note what the call has written to the stack, on a core that cannot stop at each new low."""
        room = self.room
        room.uses_floats |= self._cpu.uses_floats
        if self._before:
            start = self._cpu.stack_pointer() - len(self._before)
            before, after, self._before = self._before, self._board.read(start, len(self._before)), b""
            changed = int.from_bytes(before, "big") ^ int.from_bytes(after, "big")
            self._reach(start + len(after) - (changed.bit_length() + 7) // 8 & ~3)

    def move(self, depth: int) -> None:
        """Go on, at this depth, on a copy of the stack that has room to overflow."""
        board, room = self._board, self.room.original or self.room
        start = board.image.free_place(_ROOMY)
        if not self.moved:
            board.add_memory(start, _ROOMY)
        self.moved.append(room)
        top = start + _ROOMY - 16 + room.top % 16
        if self.room.original:  # its frames are still in use
            top = self._cpu.stack_pointer() - 16 & ~15 | room.top % 16
        else:
            used = room.top - self._cpu.stack_pointer()
            board.write(top - used, board.read(room.top - used, used))  # it may hold arguments
        self.room = Room(room.name, top, start, top, original=room)
        self._rooms.insert(0, self.room)
        self._cpu.set_limits(NO_LIMIT, NO_LIMIT)
        self._cpu.set_stack_pointer(top - depth)
        self.look()

    def move_back(self, pointer: int) -> None:
        """Return from the copy that `move` made, to this stack pointer."""
        self._rooms.remove(self.room)
        self._cpu.set_limits(NO_LIMIT, NO_LIMIT)
        self._cpu.set_stack_pointer(pointer)
        self.room = self._find(pointer)
        self.look()

    def summary(self, used: Room) -> Stack:
        """Return a stack's size and what it has to hold, as far as the boot has got."""
        room, program, system = used.original or used, self._board.program, self._board.system
        self._raise_floor(room)
        has_floats = (used.uses_floats or room.uses_floats) and system.saves_floats
        enabled = (
            () if room.is_process or not room.is_main else (*system.enabled, *[SYS_TICK] * system.is_ticking)
        )
        handlers = (program.read(self._board.image.vectors + 4 * number, 4) for number in enabled)
        depths = (self._board.image.frames.deepest(int.from_bytes(each, "little") & ~1) for each in handlers)
        return Stack(
            name=room.name,
            usable=max(room.top - room.floor, 0),
            peak=room.top - room.low,
            interrupt=(FLOAT_FRAME if has_floats else BASIC_FRAME) + room.low % 8,
            scheduler=self._scheduler_share(has_floats) if room.is_process else 0,
            handlers=max(depths, default=0),
        )

    def _scheduler_share(self, has_floats: bool) -> int:
        """Return what a switch of threads pushes on a thread's stack, with what the RTOS keeps as a check."""
        program = self._board.program
        names, saved = program.addresses, _SAVED_REGISTERS + _SAVED_FLOATS * has_floats
        if "z_cstart" in names:  # Zephyr saves the registers elsewhere
            return _ZEPHYR_CHECK * ("z_check_stack_sentinel" in names)
        if "pxCurrentTCB" not in names:  # RTX and its like add one word
            return saved + 4
        extra = 8 if self._board.image.is_armv8 else 4 * (has_floats or bool(program.float_registers))
        return saved + extra + _FREE_RTOS_CHECK * ("vApplicationStackOverflowHook" in names)

    def _on_thread(self, index: int) -> None:
        self._bottoms.add(self._cpu.argument(index))

    def _on_new_low(self) -> None:
        board, cpu = self._board, self._cpu
        code = board.code_at(cpu.program_counter(), 2)
        is_switch = (
            code == b"\xdf\xf8" or int.from_bytes(code, "little") & 0xFF87 == 0x4685
        )  # LDR SP or MOV SP
        if not (board.is_in_tflm or self._holds(self.room, cpu.stack_pointer())):
            self.room = self._find(cpu.stack_pointer())
        cpu.set_limits(NO_LIMIT, NO_LIMIT)
        board.step()
        if is_switch:
            self.look()
        else:
            self._reach(cpu.stack_pointer())

    def _reach(self, pointer: int) -> None:
        room, cpu = self.room, self._cpu
        room.is_process = cpu.is_on_process_stack
        if pointer < room.low:
            room.low = pointer
            if original := room.original:
                original.low = min(original.low, original.top - (room.top - pointer))
            if pointer < room.floor and self._leads_to_tflm(room):
                raise Overflow(room)
        if room.original:
            room.original.uses_floats |= cpu.uses_floats
        limit = room.low & ~7
        # The first push on the process stack shows that a thread has started there.
        cpu.set_limits(*((NO_LIMIT, limit) if room.is_process else (limit, ANY_PUSH)))

    def _leads_to_tflm(self, room: Room) -> bool:
        board = self._board
        functions = (
            board.image.names.start_of(self._cpu.program_counter()),
            *(e.caller for e in board.call_chain()),
        )
        return room.runs_tflm or not board.image.leading.isdisjoint(functions)

    def _holds(self, room: Room, pointer: int) -> bool:
        is_same_kind = room.is_process == self._cpu.is_on_process_stack or not room.is_main
        return is_same_kind and min(room.low, room.floor) <= pointer <= room.top

    def _free_part(self, room: Room) -> range:
        pointer = self._cpu.stack_pointer()
        start = next((span.start for span in self._board.ram if span.start < pointer <= span.stop), pointer)
        return range(min(max(room.floor, start, pointer - MIB), pointer), pointer)

    def _find(self, pointer: int) -> Room:
        """Return the stack that holds a stack pointer: a block of the heap, an array, or the main one."""
        board = self._board
        block, array = self._heap.block_at(pointer - 1), symbol_at(board.program.objects, pointer - 1)
        if known := next(
            (r for r in self._rooms if r.floor < pointer <= r.top and not (block and r.is_main)), None
        ):
            return known
        if block:
            task = self._heap.tasks.get(block.start)
            name = f"the stack of the task '{task}'" if task else "a task's stack from the heap"
            room = Room(name, block.end, block.start, pointer)
        elif array and not array.address < board.stack_top <= array.address + array.size:
            name = f"'{printable(plain_name(array.name))}'"
            room = Room(name, array.address + array.size, array.address, pointer)
        else:
            is_near = 0 <= board.stack_top - pointer < 256 or bool(array)
            top = board.stack_top if is_near else pointer
            room = Room("the main stack", top, self._end_of_data(top), pointer, is_main=True)
        room.top = min(room.top, *(each for each in self._bottoms if each >= pointer), room.top)
        room.floor = max(room.floor, *(each for each in self._bottoms if each < pointer), room.floor)
        self._rooms.insert(0, room)
        return room

    def _end_of_data(self, top: int) -> int:
        """Return the end of the highest variable below an address. A reservation is none."""
        ends = (
            each.address + each.size
            for each in reversed(self._board.program.objects)
            if top - 16 * MIB < each.address + each.size < top and not _RESERVATION.fullmatch(each.name)
        )
        return next(ends, (top - 1) // MIB * MIB)

    def _raise_floor(self, room: Room) -> None:
        """Take account of the MPU's guards, of the firmware's own limit, and of the heap's growth."""
        board = self._board
        ends = [each.stop for each in board.system.guards()]
        if room is (self.room.original or self.room):
            ends.append(board.own_limits[room.is_process])
        if room.is_main:
            ends += (min(end, room.top - 1) for start, end in self._heap.blocks.items() if start < room.top)
        room.floor = max(room.floor, *(end for end in ends if end < room.top), room.floor)
