"""The stack that calls take, worked out from the functions' prologues without running them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache

from budget.emulate.finished import flow, thumb
from budget.emulate.finished.calls import Calls
from budget.emulate.finished.names import Names
from budget.linkmap.executable import RISCV, XTENSA, symbol_at

# A run that calls one of these has failed already, so their stack does not count.
_ON_FAILURE = re.compile(
    r"(tflite::)?(V?MicroPrintf|DebugLog|Log|ErrorReporter::\w+|\w*ReportOpError|\w+::ReportOpError)"
    r"|abort|AbortImpl|__assert\w*|\w*panic\w*|ei_printf|_*(cxa_)?throw\w*|std::__throw\w+"
)
_LONGEST_CHAIN = 64


class Frames:
    """The frames of a firmware's functions, and their sums along direct calls."""

    def __init__(self, names: Names, calls: Calls) -> None:
        self._names, self._calls = names, calls
        self._deepest: dict[int, int] = {each.address: 0 for each in names.allocate}
        self.size = cache(self._size)

    def deepest(self, function: int, level: int = 0) -> int:
        """Return the most stack that a function and its direct calls can take. Recursion counts once."""
        if function not in self._deepest:
            self._deepest[function] = 0
            if level < _LONGEST_CHAIN and not _ON_FAILURE.fullmatch(self._names.plain.get(function, "")):
                below = (
                    self.deepest(each, level + 1) for each in sorted(self._calls.callees.get(function, ()))
                )
                self._deepest[function] = self.size(function) + max(below, default=0)
        return self._deepest[function]

    def of_invoke(self, kernels: Iterable[int]) -> int:
        """Return a bound on the stack of Invoke, which calls these functions through pointers."""
        own = max((self.deepest(each.address) for each in self._names.invoke), default=0)
        return own + max(map(self.deepest, kernels), default=0)

    def between(self, caller: int, callees: Iterable[int]) -> int | None:
        """Return the most that the frames between a function and `callees` take, if it leads to one."""
        ends = set(callees)
        leading = set(self._calls.above(ends, [caller]))

        def sums(function: int, path: frozenset[int]) -> Iterator[int]:
            for callee in self._calls.callees.get(function, ()):
                if callee in ends:
                    yield 0
                elif callee in leading and callee not in path:
                    if callee not in known:
                        known[callee] = max(sums(callee, path | {callee}), default=None)
                    if (rest := known[callee]) is not None:
                        yield self.size(callee) + rest

        known: dict[int, int | None] = {}
        return max(sums(caller, frozenset([caller])), default=None) if caller in leading else None

    def _size(self, address: int) -> int:
        """Return the frame of the function that starts here."""
        program = self._names.program
        function = symbol_at(program.functions, address)
        if function is None:
            return 0
        return (flow.frame_size if program.core in (RISCV, XTENSA) else thumb.frame_size)(program, function)
