"""What the machine asks of an emulated core. Unicorn and the Xtensa interpreter both give it."""

from collections.abc import Callable, Iterable, Sequence
from typing import Protocol

PAGE = 0x1000
WORD = 0xFFFF_FFFF
NULL_SIZE = 0x1_0000  # an address below this came from a null pointer
GATE_SIZE, GATES_SIZE = 16, 0x1_0000  # a run stops at any gate

WriteHook = Callable[[int, int, int], None]  # given the address, the size and the value, before the write
Watch = tuple[int, int, WriteHook]  # with the start and the end of its range


def report_write(watches: Iterable[Watch], address: int, content: bytes) -> None:
    """Tell each watch of the part of a write that falls in its range."""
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
    """The program used an address that has no memory, or none that allows such a use."""

    def __init__(self, kind: str, address: int) -> None:
        where = "through a null pointer" if address < NULL_SIZE else "where there is no memory"
        texts = {
            "jump": f"a jump to 0x{address:08x}, where there is no code",
            "protected": f"a write to Flash at 0x{address:08x}",
            "write": f"a write to 0x{address:08x}, {where}",
        }
        super().__init__(texts.get(kind, f"a read of 0x{address:08x}, {where}"))
        self.kind, self.address = kind, address  # "read", "write", "jump", or "protected" for a write


class Cpu(Protocol):
    """An emulated core with its memory.

    The arguments and the return address are those of a function that is about to start.
    """

    slowness: int  # how many of Unicorn's instructions run in the time of one of these
    code_bit: int  # set in a pointer to a function
    supply: Callable[[int], bool]  # is given an address with no memory, and says whether it has added some

    def map(self, address: int, size: int, *, writable: bool, executable: bool) -> None:
        """Add whole pages of memory, filled with zeros. Raises Trap if some are there already."""

    def unmap(self, address: int, size: int) -> None:
        """Remove memory that `map` added."""

    def read(self, address: int, size: int) -> bytes:
        """Return the bytes at an address. Raises BadAccess where there is no memory."""

    def write(self, address: int, content: bytes) -> None:
        """Write bytes for the host: no watch sees them, and the memory need not be writable."""

    def store(self, address: int, content: bytes) -> None:
        """Write bytes on the program's behalf, so that watches see them."""

    def hook(self, address: int, handler: Callable[[], None]) -> None:
        """Call `handler` whenever a jump or a call lands here."""

    def watch(self, start: int, end: int, handler: WriteHook) -> Callable[[], None]:
        """Call `handler` for the program's writes to this range, until the result is called."""

    def run(self, address: int, count: int) -> tuple[int, int]:
        """Run about `count` instructions, or up to a gate. Returns where it is, and how many it ran."""

    def jump(self, address: int) -> None:
        """Make the program go on at another address. It is called from a hook."""

    def prepare(self, function: int, stack: int) -> None:
        """Set the registers up for a call."""

    def argument(self, index: int) -> int:
        """Return one 32-bit word of the arguments, from its register or from the stack."""

    def set_argument(self, index: int, value: int) -> None:
        """Set one 32-bit word of the arguments, in its register or on the stack."""

    def result(self) -> int:
        """Return the first word of what the function has just returned."""

    def set_result(self, words: Sequence[int]) -> None:
        """Put these words where the caller expects the result, the lowest first."""

    def float_argument(self, index: int, size: int) -> int:
        """Return the bits of an argument of `size` bytes that is passed in a floating-point register."""

    def set_float_result(self, bits: int, size: int) -> None:
        """Put the bits of a result of `size` bytes in the floating-point register for results."""

    def return_address(self) -> int:
        """Return the address at which the caller goes on, without `code_bit`."""

    def set_return_address(self, address: int) -> None:
        """Make the function return to this address."""

    def program_counter(self) -> int:
        """Return the address of the code that is running."""

    def stack_pointer(self) -> int:
        """Return the address down to which the stack is in use."""

    def save(self) -> object:
        """Return a copy of the registers, which only `restore` can read."""

    def restore(self, registers: object) -> None:
        """Put back the registers that `save` copied. Memory stays as it is."""
