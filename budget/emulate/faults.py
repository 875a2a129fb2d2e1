"""Put a stopped program into words: what happened, in which function, and who called that."""

from collections.abc import Iterable

from budget.emulate.finished.thumb import call_before
from budget.errors import printable
from budget.linkmap.executable import Executable, symbol_at
from budget.names import TRAP_PREFIX, UNREACHED
from budget.symbols import plain_name

UNDEFINED = "an instruction that this core does not have"
# By QEMU's numbers, which Unicorn passes on.
EXCEPTIONS = {
    1: UNDEFINED,
    2: "a call to an operating system (SVC)",
    3: "a jump to an address that cannot hold code",
    4: "an unaligned access",
    7: "a breakpoint",
    8: "a jump to an address that cannot hold code",
    17: "a floating-point instruction, with no unit for it",
    18: "a jump through a damaged or null function pointer",
    22: "an unaligned access",
}
RISCV_EXCEPTIONS = {2: UNDEFINED, 3: "a breakpoint", 8: "a call to an operating system (ECALL)"}

_MOST_CALLERS = 3
_ABORTS = ("abort", "_exit")  # the probe makes each a breakpoint


class Fault(Exception):
    """The program did not do what it was called for. Whoever catches it adds the node and the log."""

    def __init__(self, text: str, *, limit: int | None = None, address: int = 0) -> None:
        super().__init__(text)
        self.limit = limit  # the one that ran out, if that is what stopped it
        self.address = address  # where it was
        self.is_unknown_instruction = False  # the emulator lacks it, and the real core may not

    @property
    def is_trap(self) -> bool:
        """Whether it is in a routine that a narrowed link, or baking, has replaced by a trap."""
        return any(f", in {name}" in str(self) for name in (TRAP_PREFIX, UNREACHED))


def function_at(program: Executable, address: int) -> str:
    """Return the printable name of the function that holds an address, or "" outside any function."""
    function = symbol_at(program.functions, address)
    return printable(plain_name(function.name)) if function else ""


def locate(program: Executable, what: str, pc: int, words: Iterable[int], limit: int | None) -> Fault:
    """Return a Fault that says what happened, in which function, and who seems to have called that.

    `words` are the link register, then the stack from its pointer up.
    """
    function = function_at(program, pc)
    # There are no unwind tables, so a word that a finished call left behind can pass for a caller.
    callers = dict.fromkeys(function_at(program, word - 2) for word in words if follows_call(program, word))
    shown = [name for name in callers if name not in ("", function)][:_MOST_CALLERS]
    if function in _ABORTS and shown:
        what, function = f"a call to {function}()", shown.pop(0)
    text = f"{what}, in {function}" if function else what
    return Fault(f"{text} (on the stack: {', '.join(shown)})" if shown else text, limit=limit, address=pc)


def follows_call(program: Executable, word: int) -> bool:
    """Whether this is a Thumb address just after a BL or a BLX."""
    return bool(word & 1 and call_before(program.read(word - 5, 4), word - 1))
