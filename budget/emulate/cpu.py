"""What the machine asks of an emulated core. Unicorn and the Xtensa interpreter both give it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

PAGE = 0x1000
WORD = 0xFFFF_FFFF
GATE_SIZE, GATES_SIZE = 16, 0x1_0000  # a run stops at any gate

WriteHook = Callable[[int, int, int], None]  # given the address, the size and the value, before the write
Watch = tuple[int, int, WriteHook]  # with the start and the end of its range


def report_write(watches: Iterable[Watch], address: int, content: bytes) -> None:
    """Tell each watch of the part that falls in its range."""
    for start, end, handler in tuple(watches):
        first, last = max(start, address), min(end, address + len(content))
        if first < last:
            handler(
                first, last - first, int.from_bytes(content[first - address : last - address][:4], "little")
            )


class Trap(Exception):
    """The program cannot go on. The machine adds where it was."""


class UnknownInstruction(Trap):
    """The emulator lacks an instruction, which the real core may well have."""


class BadAccess(Trap):
    def __init__(self, kind: str, address: int) -> None:
        super().__init__(f"a {kind} at 0x{address:08x}")
        self.kind, self.address = kind, address  # "read", "write", "jump", or "protected" for a write


class Cpu(Protocol):
    """Arguments and the return address are those of a function that is about to start."""

    slowness: int  # how many of Unicorn's instructions run in the time of one of these
    code_bit: int  # set in a pointer to a function
    supply: Callable[[int], bool]  # is given an address with no memory, and says whether it has added some

    def map(self, address: int, size: int, *, writable: bool, executable: bool) -> None: ...
    def unmap(self, address: int, size: int) -> None: ...
    def read(self, address: int, size: int) -> bytes: ...
    def write(self, address: int, content: bytes) -> None: ...

    def store(self, address: int, content: bytes) -> None:
        """A write that the host makes for the program, so that watches see it."""

    def hook(self, address: int, handler: Callable[[], None]) -> None:
        """Call `handler` whenever a jump or a call lands here."""

    def watch(self, start: int, end: int, handler: WriteHook) -> Callable[[], None]:
        """Call `handler` for the program's writes to this range, until the result is called."""

    def run(self, address: int, count: int) -> tuple[int, int]:
        """Run about `count` instructions, or up to a gate. Returns where it is, and how many it ran."""

    def jump(self, address: int) -> None:
        """From a hook."""

    def prepare(self, function: int, stack: int) -> None:
        """Set the registers up for a call."""

    def argument(self, index: int) -> int: ...
    def set_argument(self, index: int, value: int) -> None: ...
    def result(self) -> int: ...
    def set_result(self, words: Sequence[int]) -> None: ...
    def float_argument(self, index: int, size: int) -> int: ...
    def set_float_result(self, bits: int, size: int) -> None: ...
    def return_address(self) -> int: ...
    def set_return_address(self, address: int) -> None: ...
    def program_counter(self) -> int: ...
    def stack_pointer(self) -> int: ...
    def save(self) -> object: ...
    def restore(self, registers: object) -> None: ...
