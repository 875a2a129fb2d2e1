"""Which of a firmware's functions make up its set-up of TFLM, and where that can be started."""

import re
from collections.abc import Iterator

from budget.emulate.finished.calls import Calls
from budget.emulate.finished.names import Names
from budget.names import BAKED_NAMESPACE

_TOPS = ("main", "app_main", "__real_main")  # above these is the start-up code, which loading stands for
_REGISTERS = re.compile(r"(\w+::)*Register_?[A-Z]\w*|tflite::\w*Resolver(::\w+)?")
_CONSTRUCTS = re.compile(r"(\w+::)*(\w+)::\2|_*GLOBAL__.*|__static_initialization.*|__cxx_global_var_init")
_LIBRARY = re.compile(
    r"(tflite|flatbuffers|flexbuffers|std|__gnu_cxx)::.*|_ZN?K?S[at].*|TfLite\w+|(mem|str)[a-z]+|EnumName\w+"
    rf"|\w+::{BAKED_NAMESPACE}::(?!Invoke$)\w+"
    r"|__(aeabi_|gnu_thumb|riscv_|wrap___aeabi_)\w+|__[a-z]+[sd][if]\d?"
)
_MOST_ENTRIES, _MOST_CONSTRUCTORS = 48, 1024


class SetupCode:
    """The application's functions that set TFLM up.

    They are whatever leads to an interpreter or to an op's registration, and the C++ constructors that it
    calls.
    """

    def __init__(self, names: Names) -> None:
        program, self._names = names.program, names
        self.calls = calls = Calls(program)
        self._tops = [program.addresses[name] for name in _TOPS if name in program.addresses]
        words = (
            int.from_bytes(program.read(address, 4), "little") & ~1
            for start, end in program.constructors
            for address in range(start, min(end, start + 4 * _MOST_CONSTRUCTORS), 4)
        )
        self.constructors = [word for word in words if word in names.plain][:_MOST_CONSTRUCTORS]
        own = [each.address for each in (*names.constructors, *names.allocate, *names.invoke)]
        makers = [each.address for each in names.arena_takers]
        registers = [address for address, name in names.plain.items() if _REGISTERS.fullmatch(name)]
        self.registers = registers  # the functions that register an op, and the resolver's own
        self.op_makers = {  # Register_CONV_2D and its like, as far as anything calls them
            address
            for address in registers
            if "Resolver" not in names.plain[address] and calls.callers[address]
        }
        queue = [*calls.above([*own, *makers, *registers], self._tops), *self.constructors]
        self.functions = set(queue)
        for function in queue:
            for callee in calls.callees[function] - self.functions:
                if _CONSTRUCTS.fullmatch(names.plain[callee]) and not self.is_library(callee):
                    self.functions.add(callee)
                    queue.append(callee)
        self.functions -= {*own, *makers}
        self.builders = {
            caller for each in names.constructors for caller in calls.callers[each.address]
        } - set(own)
        self._near = [each for each in calls.above(own, self._tops) if each not in own][:_MOST_ENTRIES]
        self.others = {  # what the set-up code calls that may be a driver, a clock or an operating system
            callee
            for function in self.functions
            for callee in calls.callees[function]
            if not (callee in self.functions or callee in calls.thunks or self.is_library(callee))
            and callee not in registers
        }

    def is_library(self, function: int) -> bool:
        """Whether the function's name shows it to be TFLM's, FlatBuffers' or the compiler's libraries'."""
        return bool(_LIBRARY.fullmatch(self._names.plain[function]))

    def leading_to(self, function: int) -> set[int]:
        """Return the function and all those from which it can be reached, up to `main`."""
        return {function, *self.calls.above([function], self._tops)}

    def entries(self) -> Iterator[int]:
        """Yield the functions in which the set-up may be started, each before the functions that it calls.

        The higher the start, the less is left to guess.
        """
        seen: set[int] = set()

        def visit(function: int) -> Iterator[int]:
            if function in self._near and function not in seen:
                seen.add(function)
                for caller in sorted(self.calls.callers[function]):
                    yield from visit(caller)
                yield function

        for function in self._near:
            yield from visit(function)
