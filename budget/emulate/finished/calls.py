"""Which functions each function of a firmware calls, or takes the address of."""

import re
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from budget.emulate.finished.steps import jump_distance
from budget.emulate.finished.thumb import Instruction
from budget.emulate.numbers import sign_extended
from budget.emulate.xtensa.decode import size_of
from budget.linkmap.executable import RISCV, XTENSA, Executable

_THUMB_CALL = re.compile(rb"(?=.[\xf0-\xf7].[\x90-\xbf\xd0-\xff])", re.DOTALL)  # BL and B.W
_THUNK = re.compile(r"__(?:Thumb\w+?Thunk_(\w+)|(\w+)_veneer)")
_LONGEST_FUNCTION = 1 << 20
_UNSIZED = 256  # the most that is read of an assembler's function with no size, such as __aeabi_ldivmod
_XTENSA_SIZES = bytes(map(size_of, range(256)))
_XTENSA_RETURNS = (b"\x1d\xf0", b"\x0d\xf0")


class Calls:
    """A firmware's call graph, by address, found by scanning its code.

    A call of a thunk reaches its target.
    """

    def __init__(self, program: Executable) -> None:
        scan: Callable[[Executable, int, bytes], Iterator[int]]
        scan = {RISCV: _riscv, XTENSA: _xtensa}.get(program.core, _thumb)
        sizes = {address: size for address, size, _ in program.functions}
        self.callees: dict[int, set[int]] = {}
        self.callers: dict[int, set[int]] = defaultdict(set)
        starts = list(sizes)
        for start, following in zip(starts, [*starts[1:], 2**32], strict=False):
            code = program.read(start, min(sizes[start] or _UNSIZED, following - start, _LONGEST_FUNCTION))
            self.callees[start] = (set(scan(program, start, code)) & sizes.keys()) - {start}
        self.thunks = {
            address: program.addresses[found[1] or found[2]]
            for address, _, name in program.functions
            if (found := _THUNK.fullmatch(name)) and program.addresses.get(found[1] or found[2]) in sizes
        }
        for caller, callees in self.callees.items():
            callees |= {self.thunks[callee] for callee in callees if callee in self.thunks}
            for callee in () if caller in self.thunks else callees:
                self.callers[callee].add(caller)

    def above(self, functions: Iterable[int], tops: Iterable[int]) -> list[int]:
        """Return the functions from which these can be reached, nearest first, and none above `tops`."""
        queue, ends = list(functions), set(tops)
        found: dict[int, None] = {}
        for function in queue:
            for caller in () if function in ends else sorted(self.callers[function] - found.keys()):
                found[caller] = None
                queue.append(caller)
        return list(found)


def _thumb(program: Executable, start: int, code: bytes) -> Iterator[int]:
    for found in _THUMB_CALL.finditer(code):
        at = found.start()
        if not at & 1 and (target := Instruction(start + at, *struct.unpack_from("<HH", code, at)).target):
            yield target
    pool = code[-start % 4 :]
    yield from (word - 1 for word in memoryview(pool[: len(pool) & ~3]).cast("I") if word & 1)


def _riscv(program: Executable, start: int, code: bytes) -> Iterator[int]:
    halves, index = memoryview(code[: len(code) & ~1] + bytes(6)).cast("H"), 0
    while index < len(code) // 2:
        word, here = halves[index], start + 2 * index
        index += 2 if word & 3 == 3 else 1
        if word & 0x6003 == 0x2001:  # C.JAL and C.J
            yield here + jump_distance(word)
        elif word & 0x7F == 0x6F:  # JAL
            yield here + jump_distance(halves[index - 1] << 16 | word)
        elif word & 0x7F == 0x17 and halves[index] & 0x7F == 0x67:  # AUIPC, then JALR
            upper = halves[index - 1] << 16 | word & 0xF000
            yield here + upper + sign_extended(halves[index + 1] >> 4, 12) & 0xFFFF_FFFF


def _xtensa(program: Executable, start: int, code: bytes) -> Iterator[int]:
    at, end = 0, len(code) - 2
    while at < end:
        first, here = code[at], start + at
        if first & 15 == 5:  # CALLn
            yield (here & ~3) + 4 + 4 * sign_extended(int.from_bytes(code[at : at + 3], "little") >> 6, 18)
        elif first & 15 == 1:  # L32R, with which a far call starts
            literal = (here + 3 & ~3) + 4 * ((code[at + 1] | code[at + 2] << 8) - 0x1_0000)
            yield int.from_bytes(program.read(literal, 4), "little")
        is_last = first & 63 == 6 or (first & 15 == 13 and code.startswith(_XTENSA_RETURNS, at))
        at += _XTENSA_SIZES[first]
        while is_last and at < end and not code[at]:  # padding
            at += 1
