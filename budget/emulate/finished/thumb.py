"""Read facts off Thumb code: a function's frame, whether it returns, and a call's constants."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from budget.emulate.numbers import sign_extended
from budget.linkmap.executable import Executable
from budget.linkmap.listing import Symbol

_LONGEST_PROLOGUE, _LONGEST_FUNCTION = 64, 1 << 16  # instructions, and bytes
_WORD = 0xFFFF_FFFF


class Instruction(NamedTuple):
    """One instruction, as its one or two halfwords."""

    address: int
    first: int
    second: int | None

    @property
    def is_call(self) -> bool:
        """Whether it is a BL or a BLX."""
        if self.second is None:
            return self.first & 0xFF87 == 0x4780
        return self.first & 0xF800 == 0xF000 and self.second & 0xD000 == 0xD000

    @property
    def target(self) -> int | None:
        """Where it branches to or calls, if it says so itself."""
        address, first, second = self
        if second is None:
            if first & 0xF000 == 0xD000 and first & 0x0E00 != 0x0E00:
                return address + 4 + 2 * sign_extended(first & 0xFF, 8)
            if first & 0xF500 == 0xB100:  # CBZ and CBNZ
                return address + 4 + 2 * (first >> 3 & 31 | first >> 4 & 32)
            return address + 4 + 2 * sign_extended(first & 0x7FF, 11) if first & 0xF800 == 0xE000 else None
        if first & 0xF800 != 0xF000 or not second & 0x8000:
            return None
        sign, j1, j2 = first >> 10 & 1, second >> 13 & 1, second >> 11 & 1
        if second & 0x1000:
            high = sign << 2 | (j1 == sign) << 1 | (j2 == sign)
            return address + 4 + sign_extended(high << 22 | (first & 1023) << 12 | (second & 2047) << 1, 25)
        offset = sign << 20 | j2 << 19 | j1 << 18 | (first & 63) << 12 | (second & 2047) << 1
        return address + 4 + sign_extended(offset, 21) if first & 0x0380 != 0x0380 else None


def instructions(program: Executable, function: Symbol) -> Iterator[Instruction]:
    """Yield a function's instructions in order. The constants among them come out as nonsense."""
    code = program.read(function.address, min(function.size, _LONGEST_FUNCTION))
    halves, index = struct.unpack_from(f"<{len(code) // 2}H", code), 0
    while index < len(halves):
        is_wide = halves[index] >= 0xE800 and index + 1 < len(halves)
        yield Instruction(function.address + 2 * index, halves[index], halves[index + 1] if is_wide else None)
        index += 2 if is_wide else 1


def call_before(code: bytes, address: int) -> Instruction | None:
    """Return the call that ends just before an address, given the four bytes there."""
    if len(code) < 4:
        return None
    first, second = struct.unpack("<2H", code)
    calls = Instruction(address - 4, first, second), Instruction(address - 2, second, None)
    return next((call for call in calls if call.is_call), None)


def frame_size(program: Executable, function: Symbol) -> int:
    """Return the bytes that a function's prologue takes of the stack."""
    size, constants = 0, dict[int, int]()
    for _, instruction in zip(range(_LONGEST_PROLOGUE), instructions(program, function), strict=False):
        if instruction.is_call or (size and _returns(instruction) and instruction.first != 0x4770):
            break
        size += _pushed(instruction, constants)
        _note_constant(program, instruction, constants)
    return size


def can_return(program: Executable, function: Symbol) -> bool:
    """Whether a function has a way out: a return, or a jump to another function."""
    for instruction in instructions(program, function):
        target = None if instruction.is_call or instruction.second is None else instruction.target
        if _returns(instruction) or (target and not 0 <= target - function.address < function.size):
            return True
    return False


def constants_at(program: Executable, function: Symbol, site: int) -> set[int]:
    """Return the constants that are loaded on the one way to the call which returns to `site`."""
    listed = list(instructions(program, function))
    joins = {each.target for each in listed if not each.is_call}
    constants: dict[int, int] = {}
    conditional = 0
    for each in listed:
        if each.address + (2 if each.second is None else 4) >= site:
            return set() if each.address in joins else set(constants.values())
        if each.address in joins:
            constants.clear()
        if each.is_call:
            constants = {register: value for register, value in constants.items() if register >= 4}
        elif conditional:  # within an IT block, a load is one of two
            conditional, loaded = conditional - 1, dict[int, int]()
            _note_constant(program, each, loaded)
            constants = {register: value for register, value in constants.items() if register not in loaded}
        elif each.second is None and each.first & 0xFF00 == 0xBF00 and each.first & 15:
            conditional = 5 - (each.first & -each.first).bit_length()
        else:
            _note_constant(program, each, constants)
    return set()


def _returns(instruction: Instruction) -> bool:
    _, first, second = instruction
    if second is None:
        return first & 0xFF00 == 0xBD00 or first & 0xFF87 == 0x4700
    return (first == 0xE8BD and bool(second & 0x8000)) or (first, second) == (0xF85D, 0xFB04)


def _pushed(instruction: Instruction, constants: dict[int, int]) -> int:
    """Return by how much an instruction lowers the stack pointer."""
    _, first, second = instruction
    if second is None:
        if first & 0xFE00 == 0xB400:  # PUSH
            return 4 * (first & 0x1FF).bit_count()
        if first & 0xFF87 == 0x4485:  # ADD SP, Rm
            return max(-sign_extended(constants.get(first >> 3 & 15, 0), 32), 0)
        return 4 * (first & 127) if first & 0xFF80 == 0xB080 else 0
    if first == 0xE92D:  # PUSH.W
        return 4 * second.bit_count()
    if first == 0xF84D and second & 0x0F00 == 0x0D00:  # STR Rt, [SP, #-n]!
        return second & 0xFF
    if first & 0xFFBF == 0xED2D:  # VPUSH
        return 4 * (second & 0xFF)
    if second & 0x8F00 != 0x0D00:
        return 0
    if first & 0xFBEF == 0xF1AD:  # SUB.W SP, SP, #n
        return _expanded(_immediate(first, second))
    if first == 0xEBAD:  # SUB.W SP, SP, Rm
        return constants.get(second & 15, 0)
    return _immediate(first, second) if first & 0xFBFF == 0xF2AD else 0


def _note_constant(program: Executable, instruction: Instruction, constants: dict[int, int]) -> None:
    """Keep the constant that an instruction puts into a register, if it does."""
    address, first, second = instruction
    pool = address + 4 & ~3
    if second is None:
        if first & 0xF800 == 0x2000:  # MOVS
            constants[first >> 8 & 7] = first & 0xFF
        elif first & 0xF800 == 0x4800:  # LDR, from the literal pool
            constants[first >> 8 & 7] = int.from_bytes(program.read(pool + 4 * (first & 0xFF), 4), "little")
        elif first & 0xF800 == 0 and first >> 3 & 7 in constants:  # LSLS
            constants[first & 7] = constants[first >> 3 & 7] << (first >> 6 & 31) & _WORD
        return
    register = second >> 8 & 15
    if first == 0xF8DF:
        constants[second >> 12] = int.from_bytes(program.read(pool + (second & 0xFFF), 4), "little")
    elif second & 0x8000:
        return
    elif first & 0xFBEF == 0xF04F:  # MOV.W
        constants[register] = _expanded(_immediate(first, second))
    elif first & 0xFBF0 == 0xF240:  # MOVW
        constants[register] = (first & 15) << 12 | _immediate(first, second)
    elif first & 0xFBF0 == 0xF2C0:  # MOVT
        constants[register] = (
            constants.get(register, 0) & 0xFFFF | (first & 15) << 28 | _immediate(first, second) << 16
        )


def _immediate(first: int, second: int) -> int:
    return (first >> 10 & 1) << 11 | (second >> 12 & 7) << 8 | second & 0xFF


def _expanded(immediate: int) -> int:
    """Return the value that one of Thumb's modified immediates stands for."""
    byte, turn = immediate & 0xFF, immediate >> 7
    if immediate < 0x400:
        return byte * (1, 0x0001_0001, 0x0100_0100, 0x0101_0101)[immediate >> 8]
    return ((byte | 0x80) >> turn | (byte | 0x80) << 32 - turn) & _WORD
