"""Read facts off Thumb code: a function's frame, whether it returns, and a call's constants."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from budget.emulate.cpu import WORD
from budget.emulate.numbers import sign_extended
from budget.linkmap.executable import Executable
from budget.linkmap.listing import Symbol

LONGEST_PROLOGUE, _LONGEST_FUNCTION = 64, 1 << 16  # instructions, and bytes
# Where a constant may be: in R0 to R3, in a register that is no argument, or in the nth word of the stack.
_KEPT, _STACK = range(4, 16), 16
_COMPARISONS = (0x4200, 0x4280, 0x42C0)  # TST, CMP and CMN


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
    def conditionals(self) -> int:
        """How many of the next instructions it makes conditional. That is 0 unless it is an IT."""
        is_it = self.first >> 8 == 0xBF and self.first & 15
        return 5 - (self.first & -self.first).bit_length() if is_it else 0

    @property
    def returns(self) -> bool:
        """Whether it pops the program counter, or is a BX."""
        _, first, second = self
        if second is None:
            return first & 0xFF00 == 0xBD00 or first & 0xFF87 == 0x4700
        return (first == 0xE8BD and bool(second & 0x8000)) or (first, second) == (0xF85D, 0xFB04)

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
    for _, instruction in zip(range(LONGEST_PROLOGUE), instructions(program, function), strict=False):
        if instruction.is_call or (size and instruction.returns and instruction.first != 0x4770):
            break
        size += _pushed(instruction, constants)
        constants |= made_constants(program, instruction, constants)
    return size


def can_return(program: Executable, function: Symbol) -> bool:
    """Whether a function has a way out: a return, or a jump to another function."""
    for instruction in instructions(program, function):
        target = None if instruction.is_call or instruction.second is None else instruction.target
        if instruction.returns or (target and not 0 <= target - function.address < function.size):
            return True
    return False


def constants_at(program: Executable, function: Symbol, site: int) -> set[int]:
    """Return the constants among the arguments of the call which returns to `site`, on every way there."""
    listed = list(instructions(program, function))
    joins = {each.target for each in listed if not each.is_call}
    constants: dict[int, int] = {}
    conditional = 0
    for each in listed:
        if each.address in joins:
            constants.clear()
        if each.address + (2 if each.second is None else 4) >= site:
            return {value for place, value in constants.items() if place not in _KEPT}
        if each.is_call:
            constants = {place: value for place, value in constants.items() if place in _KEPT}
        elif each.conditionals:
            conditional = each.conditionals
        else:
            after = _constants_after(program, each, constants)
            # Within an IT block, an instruction may or may not have run.
            constants = dict(after.items() & constants.items()) if conditional else after
            conditional = max(conditional - 1, 0)
    return set()


def _constants_after(program: Executable, instruction: Instruction, before: dict[int, int]) -> dict[int, int]:
    """Return the constants in the registers and on the stack, after an instruction."""
    if made := made_constants(program, instruction, before):
        return before | made
    if copies := _copies(instruction):
        copied = {place: before[source] for place, source in copies.items() if source in before}
        return {place: value for place, value in before.items() if place not in copies} | copied
    written, operands = _computed(instruction)
    used = {before.get(each) for each in operands}  # these are left over in registers, and are no arguments
    return {
        place: value
        for place, value in before.items()
        if place not in written and (place >= _KEPT.start or value not in used)
    }


def _copies(instruction: Instruction) -> dict[int, int]:
    """Return the register that a move or a store on the stack copies, by where it goes."""
    _, first, second = instruction
    if second is None:
        if first & 0xFF00 == 0x4600:  # MOV
            return {first >> 4 & 8 | first & 7: first >> 3 & 15}
        return {_STACK + (first & 0xFF): first >> 8 & 7} if first & 0xF800 == 0x9000 else {}
    if first == 0xE9CD:  # STRD
        return {_STACK + (second & 0xFF): second >> 12, _STACK + (second & 0xFF) + 1: second >> 8 & 15}
    return {_STACK + (second & 0xFFF) // 4: second >> 12} if first == 0xF8CD else {}


def _computed(instruction: Instruction) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Return the registers that an instruction loads or computes, and those that it computes them from."""
    _, first, second = instruction
    if second is None:
        low, middle = first & 7, first >> 3 & 7
        if first & 0xFC00 == 0x1800:  # ADDS and SUBS of two registers
            return (low,), (middle, first >> 6 & 7)
        if first < 0x2000 or (first & 0xFC00 == 0x4000 and first & 0xFFC0 not in _COMPARISONS):
            return (low,), (middle,)
        if first & 0xFF00 == 0x4400:  # ADD
            return (first >> 4 & 8 | low,), (first >> 3 & 15,)
        if 0x5600 <= first < 0x6000 or first >> 11 in (13, 15, 17) or first & 0xF700 == 0xB200:
            return (low,), ()  # loads, extensions and reversals
        if first >> 12 in (3, 10) or first >> 11 == 19:  # ADDS, SUBS, ADR, and what uses SP
            return (first >> 8 & 7,), ()
        is_list = first & 0xF800 == 0xC800 or first & 0xFE00 == 0xBC00  # LDM and POP
        return tuple(each for each in range(8) if is_list and first >> each & 1), ()
    if first & 0xFE00 in (0xEA00, 0xFA00):  # arithmetic on registers
        return (second >> 8 & 15,), (first & 15, second & 15, *[second >> 12] * (first >> 8 == 0xFB))
    if first & 0xF800 == 0xF000 and not second & 0x8000:  # and with an immediate
        return (second >> 8 & 15,), (first & 15,)
    if first & 0xFE50 == 0xE850:  # LDRD
        return (second >> 12, second >> 8 & 15), ()
    if first & 0xFE50 == 0xE810:  # LDM.W
        return tuple(each for each in range(16) if second >> each & 1), ()
    is_load = first & 0xFE10 == 0xF810 or (first & 0xFF10 == 0xEE10 and second & 16)  # or from the FPU
    return (second >> 12,) if is_load else (), ()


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


def made_constants(program: Executable, instruction: Instruction, known: dict[int, int]) -> dict[int, int]:
    """Return the constant that an instruction makes, if it does, by its register."""
    address, first, second = instruction
    pool = address + 4 & ~3
    if second is None:
        register, byte, source = first >> 8 & 7, first & 0xFF, first >> 3 & 7
        if first & 0xF800 == 0x2000:  # MOVS
            return {register: byte}
        if first & 0xF800 == 0x4800:  # LDR, from the literal pool
            return {register: int.from_bytes(program.read(pool + 4 * byte, 4), "little")}
        if first & 0xF000 == 0x3000 and register in known:  # ADDS and SUBS
            return {register: known[register] + (-byte if first & 0x800 else byte) & WORD}
        is_shift = first & 0xF800 == 0 and source in known  # LSLS
        return {first & 7: known[source] << (first >> 6 & 31) & WORD} if is_shift else {}
    register, immediate = second >> 8 & 15, _immediate(first, second)
    if first == 0xF8DF:
        return {second >> 12: int.from_bytes(program.read(pool + (second & 0xFFF), 4), "little")}
    if second & 0x8000:
        return {}
    if first & 0xFBEF == 0xF04F:  # MOV.W
        return {register: _expanded(immediate)}
    if first & 0xFBF0 == 0xF240:  # MOVW
        return {register: (first & 15) << 12 | immediate}
    if first & 0xFBF0 == 0xF2C0 and register in known:  # MOVT
        return {register: known[register] & 0xFFFF | (first & 15) << 28 | immediate << 16}
    return {}


def _immediate(first: int, second: int) -> int:
    return (first >> 10 & 1) << 11 | (second >> 12 & 7) << 8 | second & 0xFF


def _expanded(immediate: int) -> int:
    """Return the value that one of Thumb's modified immediates stands for."""
    byte, turn = immediate & 0xFF, immediate >> 7
    if immediate < 0x400:
        return byte * (1, 0x0001_0001, 0x0100_0100, 0x0101_0101)[immediate >> 8]
    return ((byte | 0x80) >> turn | (byte | 0x80) << 32 - turn) & WORD
