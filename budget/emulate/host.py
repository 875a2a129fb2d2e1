"""What the host can do to a program on an emulated core, however that was started."""

import struct

from budget.emulate import faults
from budget.emulate.cpu import Cpu, Trap
from budget.emulate.faults import Fault
from budget.linkmap.executable import Executable


class Host:
    """Reads and writes a program's memory, and returns from its functions in their place."""

    program: Executable
    cpu: Cpu

    def charge(self, work: int) -> None:
        """Count work that the host does for the program, in instructions."""
        raise NotImplementedError

    def read(self, address: int, size: int) -> bytes:
        """Return the bytes at an address. Raises Fault where there is no memory."""
        try:
            return self.cpu.read(address, size)
        except Trap:
            raise Fault(f"the program gave 0x{address:08x} as an address, where there is no memory") from None

    def words(self, address: int, count: int) -> tuple[int, ...]:
        """Return `count` unsigned 32-bit words from an address on. Raises Fault where there is no memory."""
        return struct.unpack(f"<{count}I", self.read(address, 4 * count))

    def write(self, address: int, content: bytes) -> None:
        """Write bytes, unseen by any watch. Raises Fault where there is no memory."""
        self.read(address, len(content))
        self.cpu.write(address, content)

    def leave(self, *result: int) -> None:
        """Make the hooked function return these words at once, without running. It is called from a hook."""
        caller = self.cpu.return_address()
        self.cpu.set_result(result)
        self.cpu.jump(caller)

    def function_at(self, address: int) -> str:
        """Return the name of the program's function that holds an address, or "" if none does."""
        return faults.function_at(self.program, address)
