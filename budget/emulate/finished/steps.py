"""Decode one instruction of RISC-V, Xtensa or Thumb: where it leads, and which constants it leaves.

Only the usual ways of making a constant are followed. Any other register that may be written is forgotten.
"""

from collections.abc import Callable, Container
from enum import Enum, auto
from typing import NamedTuple

from budget.emulate.cpu import WORD
from budget.emulate.finished.thumb import Instruction, made_constants
from budget.emulate.numbers import sign_extended
from budget.emulate.xtensa.decode import size_of
from budget.linkmap.executable import RISCV, XTENSA, Executable

Known = dict[int, int]  # the value of each register that is certain

_IN_IT_BLOCK = 16  # among Thumb's registers: how many of the next instructions are conditional


class Way(Enum):
    """Where an instruction leads."""

    ON = auto()
    BRANCH = auto()  # to its target, or on
    JUMP = auto()
    CALL = auto()
    RETURN = auto()


class Step(NamedTuple):
    """What one instruction does to the flow of control."""

    size: int
    way: Way = Way.ON
    target: int | None = None  # None if it is computed
    first: int = 0  # of a call or a jump: the register of the first argument, and of the result
    kept: Container[int] = ()  # the registers that survive a call


class Decoder(NamedTuple):
    """How to read one core's code."""

    step: Callable[
        [Executable, int, int, Known], Step
    ]  # of an address and its word; it updates the constants
    stack_pointer: int


def decoder_of(program: Executable) -> Decoder:
    """Return the decoder for a program's core."""
    return {RISCV: Decoder(_riscv, 2), XTENSA: Decoder(_xtensa, 1)}.get(program.core, Decoder(_thumb, 13))


def _put(known: Known, register: int, *terms: int | None, times: int = 1) -> None:
    """Set a register to a multiple of the sum of the terms, or forget it if one of them is unknown."""
    if None in terms:
        known.pop(register, None)
    else:
        known[register] = sum(filter(None, terms)) * times & WORD


def _forget(known: Known, *registers: int) -> None:
    for register in registers:
        known.pop(register, None)


def _negated(value: int | None) -> int | None:
    return value and -value


def _literal(program: Executable, address: int) -> int | None:
    data = program.read(address, 4)
    return int.from_bytes(data, "little") if len(data) == 4 else None


def _gathered(word: int, lowest: int, places: tuple[int, ...]) -> int:
    """Return the number whose bits at these places are those of the word, from its `lowest` up."""
    return sum((word >> bit & 1) << place for bit, place in enumerate(places, lowest))


_RISCV_KEPT = frozenset((2, 8, 9, *range(18, 28)))


def _riscv(program: Executable, address: int, word: int, known: Known) -> Step:
    known[0] = 0
    if word & 3 != 3:
        return _compressed(address, word & 0xFFFF, known)
    opcode, rd, kind = word & 127, word >> 7 & 31, word >> 12 & 7
    left, right = known.get(word >> 15 & 31), known.get(word >> 20 & 31)
    immediate = sign_extended(word >> 20, 12)
    if opcode == 0x63:
        offset = word >> 31 << 12 | word << 4 & 0x800 | word >> 20 & 0x7E0 | word >> 7 & 30
        return Step(4, Way.BRANCH, address + sign_extended(offset, 13), 10)
    if opcode == 0x6F:  # JAL
        return _linked(4, rd, address + jump_distance(word))
    if word == 0x8067:
        return Step(4, Way.RETURN, first=10)
    if opcode == 0x67:  # JALR
        return _linked(4, rd, left and left + immediate & WORD)
    if opcode in (0x37, 0x17):  # LUI and AUIPC
        _put(known, rd, word & ~0xFFF, address if opcode == 0x17 else 0)
    elif opcode == 0x13 and kind == 0:
        _put(known, rd, left, immediate)
    elif opcode == 0x13 and kind == 1 and word >> 25 == 0:
        _put(known, rd, left, times=1 << immediate)
    elif opcode == 0x33 and kind == 0 and word >> 25 in (0, 32):
        _put(known, rd, left, _negated(right) if word >> 25 else right)
    elif opcode in (0x03, 0x13, 0x2F, 0x33, 0x53, 0x73):
        _forget(known, rd)
    elif opcode not in (0x07, 0x0F, 0x23, 0x27, 0x43, 0x47, 0x4B, 0x4F):  # a vendor's own
        known.clear()
    return Step(4)


def jump_distance(word: int) -> int:
    """Return how far RISC-V's JAL, C.JAL or C.J leads."""
    if word & 3 != 3:
        return sign_extended(_gathered(word, 2, (5, 1, 2, 3, 7, 6, 10, 8, 9, 4, 11)), 12)
    return sign_extended(word >> 31 << 20 | word & 0xFF000 | word >> 9 & 0x800 | word >> 20 & 0x7FE, 21)


def _linked(size: int, link: int, target: int | None) -> Step:
    """Return the step of a RISC-V jump that puts its return address into the register `link`."""
    kept = _RISCV_KEPT if link != 5 else _RISCV_KEPT | set(range(10, 18))  # T0 is for __riscv_save_N
    return Step(size, Way.CALL if link else Way.JUMP, target, 10, kept)


def _compressed(address: int, word: int, known: Known) -> Step:
    form, rd, source = (word & 3, word >> 13), word >> 7 & 31, word >> 2 & 31
    immediate = sign_extended(word >> 7 & 32 | source, 6)
    if form in ((1, 1), (1, 5)):  # C.JAL and C.J
        return _linked(2, form == (1, 1), address + jump_distance(word))
    if form in ((1, 6), (1, 7)):
        offset = _gathered(word, 2, (5, 1, 2, 6, 7)) | _gathered(word, 10, (3, 4, 8))
        return Step(2, Way.BRANCH, address + sign_extended(offset, 9), 10)
    if word in (0x8082, 0x9002, 0):  # or a trap
        return Step(2, Way.RETURN, first=10)
    if form == (2, 4) and not source:
        return _linked(2, word >> 12 & 1, known.get(rd))
    if form == (2, 4):  # C.MV and C.ADD
        _put(known, rd, known.get(source), known.get(rd) if word & 0x1000 else 0)
    elif form in ((1, 0), (1, 2)):  # C.ADDI and C.LI
        _put(known, rd, immediate, known.get(rd) if form == (1, 0) else 0)
    elif form == (1, 3) and rd == 2:
        _put(known, 2, known.get(2), sign_extended(_gathered(word, 2, (5, 7, 8, 6, 4)) | word >> 3 & 512, 10))
    elif form == (1, 3):
        _put(known, rd, immediate << 12)
    elif form == (2, 0):
        _put(known, rd, known.get(rd), times=1 << source)
    elif form == (2, 2):
        _forget(known, rd)
    elif form == (1, 4):
        _forget(known, 8 + rd % 8)
    elif form in ((0, 0), (0, 2), (0, 4)):
        _forget(known, 8 + source % 8)
    elif form == (2, 5):  # Zcmp's pushes and moves, in the place of a store of a double
        known.clear()
    return Step(2)


def _xtensa(program: Executable, address: int, word: int, known: Known) -> Step:
    op0, t, s, r, byte = word & 15, word >> 4 & 15, word >> 8 & 15, word >> 12 & 15, word >> 16 & 255
    size = size_of(word & 255)
    if step := _xtensa_flow(address, word & (1 << 8 * size) - 1, known):
        return step
    if op0 == 0:
        _xtensa_registers(word, known)
    elif op0 == 1:  # L32R
        _put(known, t, _literal(program, (address + 3 & ~3) + 4 * ((word >> 8 & 0xFFFF) - 0x1_0000)))
    elif op0 == 2 and r == 10:  # MOVI
        _put(known, t, sign_extended(s << 8 | byte, 12))
    elif op0 == 2 and r in (12, 13):  # ADDI and ADDMI
        _put(known, t, known.get(s), sign_extended(byte, 8) << 8 * (r - 12))
    elif op0 == 8 or (op0 == 2 and r not in (4, 5, 6, 7, 15)):  # a load
        _forget(known, t)
    elif op0 == 3 and r >= 8:  # a float's load or store that moves its pointer
        _forget(known, s)
    elif op0 == 6:  # ENTRY
        _put(known, s, known.get(s), -8 * (word >> 12 & 0xFFF))
    elif op0 in (10, 11):  # ADD.N and ADDI.N
        _put(known, r, known.get(s), known.get(t) if op0 == 10 else t or -1)
    elif op0 == 12:  # MOVI.N
        _put(known, s, (t << 4 | r) - 128 * (t >= 6))
    elif op0 == 13 and r == 0:
        _put(known, t, known.get(s))
    elif op0 in (4, 14, 15):
        known.clear()
    return Step(size)


def _xtensa_flow(address: int, word: int, known: Known) -> Step | None:
    """Return the step of an Xtensa instruction that may lead elsewhere than to the next."""
    op0, t, r, window = word & 15, word >> 4 & 15, word >> 12 & 15, word >> 4 & 3
    if word in (0xF00D, 0xF01D, 0x80, 0x90, 0):  # or an illegal instruction
        return Step(size_of(word & 255), Way.RETURN, first=2)
    if op0 == 5 or word & 0xFF_F0CF == 0xC0:  # CALLn and CALLXn
        near = (address & ~3) + 4 + 4 * sign_extended(word >> 6, 18)
        kept = range(4 * window) if window else (1, 12, 13, 14, 15)
        return Step(3, Way.CALL, near if op0 else known.get(word >> 8 & 15), 4 * window + 2, kept)
    if word & 0xFF_F0FF == 0xA0:
        return Step(3, Way.JUMP, known.get(word >> 8 & 15), 2)
    if op0 == 12 and t >= 8:
        return Step(2, Way.BRANCH, address + 4 + (window << 4 | r), 2)
    if op0 not in (6, 7) or word & 255 == 0x36:
        return None
    if word & 255 == 0x76 and r >= 8:  # LOOP, whose body is entered again from its end
        known.clear()
        return Step(3, Way.BRANCH, address + 4 + (word >> 16), 2)
    bits = {0: 18, 1: 12}.get(window, 8) if op0 == 6 else 8
    return Step(
        3, Way.JUMP if bits == 18 else Way.BRANCH, address + 4 + sign_extended(word >> 24 - bits, bits), 2
    )


def _xtensa_registers(word: int, known: Known) -> None:
    """Carry out an Xtensa instruction whose operands are all registers."""
    t, s, r, op1, op2 = (word >> shift & 15 for shift in (4, 8, 12, 16, 20))
    if (op1, op2) == (0, 0):
        if r != 2:  # which waits, and writes nothing
            _put(known, t, known.get(s) if r == 1 else None)  # MOVSP
    elif (op1, op2) == (0, 2) and s == t:  # MOV
        _put(known, r, known.get(s))
    elif (op1, op2) in ((0, 8), (0, 12)):  # ADD and SUB
        _put(known, r, known.get(s), known.get(t) if op2 == 8 else _negated(known.get(t)))
    elif op1 == 1 and op2 < 2:  # SLLI
        _put(known, r, known.get(s), times=1 << 32 - (op2 << 4 | t))
    elif op1 < 6 and (op1, op2) not in ((0, 4), (0, 5), (1, 6), (3, 0)):
        _forget(known, r)
    else:
        _forget(known, r, s, t)


_THUMB_KEPT = frozenset((*range(4, 12), 13, _IN_IT_BLOCK))


def _thumb(program: Executable, address: int, word: int, known: Known) -> Step:
    first = word & 0xFFFF
    instruction = Instruction(address, first, word >> 16 if first >= 0xE800 else None)
    conditional, before = known.pop(_IN_IT_BLOCK, 0), dict(known)
    step = (_narrow if instruction.second is None else _wide)(instruction, known)
    known |= made_constants(program, instruction, before)
    if not conditional:
        return step
    _forget(known, *(register for register, value in known.items() if before.get(register) != value))
    if conditional > 1:
        known[_IN_IT_BLOCK] = conditional - 1
    if step.way is Way.RETURN:
        return Step(step.size)
    return step._replace(way=Way.BRANCH) if step.way is Way.JUMP else step


def _narrow(instruction: Instruction, known: Known) -> Step:
    """Return the step of a 16-bit instruction. Of what it writes, only a copy or a sum stays known."""
    word = instruction.first
    top, low, high = word >> 11, word & 7, word >> 8 & 7
    any_source, any_target = word >> 3 & 15, word >> 4 & 8 | low
    if instruction.target is not None:
        return Step(2, Way.JUMP if top == 28 else Way.BRANCH, instruction.target)
    if word in (0x4770, 0x46F7) or word >> 8 in (0xBD, 0xDE):  # or an undefined instruction
        return Step(2, Way.RETURN)
    if word >> 8 == 0x47 or word & 0xFD87 == 0x4487:  # BX and BLX, or a write to PC
        target = known.get(any_source) if word >> 8 == 0x47 else None
        return Step(2, Way.CALL if instruction.is_call else Way.JUMP, target and target & ~1, 0, _THUMB_KEPT)
    if word >> 8 in (0x44, 0x46):  # ADD and MOV
        _put(known, any_target, known.get(any_source), known.get(any_target) if word >> 8 == 0x44 else 0)
    elif instruction.conditionals:
        known[_IN_IT_BLOCK] = instruction.conditionals
    elif top in (4, 6, 7, 9, 19, 20, 21, 24):
        _forget(known, high)
    elif top == 25 or word >> 8 in (0xBC, 0xDF):  # LDM, POP and SVC
        known.clear()
    elif top not in (5, 12, 14, 16, 18) and word >> 8 not in (0x45, 0xB0, 0xB4, 0xB5, 0xB6, 0xBF):
        _forget(known, low)
    return Step(2)


def _wide(instruction: Instruction, known: Known) -> Step:
    """Return the step of a 32-bit instruction, and forget each register that it may write."""
    _, first, second = instruction
    assert second is not None
    if instruction.target is not None:
        way = Way.CALL if instruction.is_call else Way.JUMP if second & 0x1000 else Way.BRANCH
        return Step(4, way, instruction.target, 0, _THUMB_KEPT)
    if instruction.returns:
        return Step(4, Way.RETURN)
    if first & 0xFFF0 in (0xE8D0, 0xF850, 0xF8D0) and second >> 12 == 15:  # TBB, TBH, or a load of PC
        return Step(4, Way.JUMP)
    rd = second >> 8 & 15
    if first == 0xF8DF:  # LDR, from the literal pool
        _forget(known, second >> 12)
    elif first >> 11 == 30 and not second & 0x8000:  # an operation with an immediate
        _forget(known, rd)
    elif first & 0xFE50 == 0xE810:  # LDM
        known.clear()
    elif first & 0xFF10 == 0xF800 or first & 0xFF50 == 0xE940:  # a store, which may move its pointer
        _forget(known, first & 15)
    else:
        _forget(known, rd, second >> 12, first & 15)
    return Step(4)
