"""Follow constants through a function without running it, for what its calls are given and for its frame."""

import heapq
import re
from typing import NamedTuple

from budget.emulate.finished.steps import Known, Step, Way, decoder_of
from budget.linkmap.executable import XTENSA, Executable, symbol_at
from budget.linkmap.listing import Symbol

_LONGEST_FUNCTION, _GETTER = 1 << 16, 32  # bytes
_LONGEST_PROLOGUE = 160  # instructions, with those that may return before a frame is made
_TOP, _LARGEST_FRAME = 1 << 30, 1 << 24
_SAVES = re.compile(r"__riscv_save_(\d+)")


class Site(NamedTuple):
    """One call in a function."""

    target: int
    arguments: tuple[int | None, ...]  # the first four, where they are the same on every way to the call
    is_tail: bool  # the caller's frame is gone by then


def call_sites(program: Executable, function: Symbol) -> list[Site]:
    """Return the calls of a function whose targets are certain.

    A jump through a table may land anywhere, so in a function that has one no argument is certain.
    """
    flow, sites = _Flow(program, function, asks_getters=True), []
    for address, step in flow.steps.items():
        if step.target is not None and (step.way is Way.CALL or step.target not in flow.span):
            known = {} if flow.has_table else flow.before[address]
            arguments = tuple(known.get(step.first + index) for index in range(4))
            sites.append(Site(step.target, arguments, step.way is not Way.CALL))
    return sites


def frame_size(program: Executable, function: Symbol) -> int:
    """Return the bytes that the prologue of a function of RISC-V or Xtensa takes of the stack."""
    decode, pointer = decoder_of(program)
    code = program.read(function.address, min(function.size, _LONGEST_FUNCTION))
    queue, seen, size = [(0, {pointer: _TOP})], {0}, 0
    while queue and len(seen) < _LONGEST_PROLOGUE:
        at, known = heapq.heappop(queue)
        step = decode(program, function.address + at, int.from_bytes(code[at : at + 4], "little"), known)
        if step.way is Way.CALL:
            if not (saved := _saved_by(program, step.target)) or pointer not in known:
                continue
            known[pointer] -= saved
        if (depth := _TOP - known.get(pointer, _TOP)) < _LARGEST_FRAME:
            size = max(size, depth)
        for place in _following(function.address + at, step):
            if 0 <= (offset := place - function.address) < len(code) and offset not in seen:
                seen.add(offset)
                heapq.heappush(queue, (offset, dict(known)))
    return size


def _saved_by(program: Executable, target: int | None) -> int:
    """Return the bytes that a call leaves on the stack, if it is of the routine that -msave-restore uses."""
    routine = symbol_at(program.functions, target or 0)
    found = routine and _SAVES.fullmatch(routine.name)
    return 16 * (int(found[1]) // 4 + 1) if found else 0


def _following(address: int, step: Step) -> list[int]:
    """Return the instructions that may come next, where a call is taken to return."""
    following = [] if step.way in (Way.JUMP, Way.RETURN) else [address + step.size]
    return following if step.target is None or step.way is Way.CALL else [*following, step.target]


class _Flow:
    """A function's instructions, each with the constants that hold on every way to it."""

    def __init__(self, program: Executable, function: Symbol, *, asks_getters: bool) -> None:
        self._program, self._asks_getters = program, asks_getters
        self._code = program.read(function.address, min(function.size, _LONGEST_FUNCTION))
        self.span = range(function.address, function.address + len(self._code))
        self.steps: dict[int, Step] = {}
        self.before: dict[int, Known] = {}
        self.has_table = False
        address = function.address
        while address in self.span and (not self.steps or self.has_table):
            is_padding = program.core == XTENSA and not self._code[address - function.address]
            if address not in self.steps and not is_padding:
                self._spread(address)
            address += self.steps[address].size if address in self.steps else 1

    def _spread(self, start: int) -> None:
        """Follow every way from an instruction at which nothing is known, until nothing changes."""
        decode, queue = decoder_of(self._program).step, [start]
        self.before[start] = {}
        while queue:
            address = heapq.heappop(queue)
            at, known = address - self.span.start, dict(self.before[address])
            word = int.from_bytes(self._code[at : at + 4], "little")
            self.steps[address] = step = decode(self._program, address, word, known)
            if step.way is Way.CALL:
                known = self._after_call(step, known)
            elif step.way in (Way.JUMP, Way.BRANCH) and step.target is None:
                self.has_table = True
            for place in filter(self.span.__contains__, _following(address, step)):
                earlier = self.before.get(place)
                merged = known if earlier is None else dict(earlier.items() & known.items())
                if merged != earlier:
                    self.before[place] = merged
                    heapq.heappush(queue, place)

    def _after_call(self, step: Step, known: Known) -> Known:
        kept = {register: value for register, value in known.items() if register in step.kept}
        callee = symbol_at(self._program.functions, step.target or 0)
        if callee and callee.name.startswith("__gnu_thumb1_case"):  # it returns to a place from a table
            self.has_table = True
        elif callee and callee.address == step.target and callee.size <= _GETTER and self._asks_getters:
            result = _Flow(self._program, callee, asks_getters=False).result()
            kept |= {} if result is None else {step.first: result}
        return kept

    def result(self) -> int | None:
        """Return what the function returns, if that is one constant."""
        results = {
            self.before[address].get(step.first) if step.way is Way.RETURN else None
            for address, step in self.steps.items()
            if step.way is not Way.ON
        }
        return results.pop() if len(results) == 1 else None
