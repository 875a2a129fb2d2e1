"""A board and its memory banks, as plain data."""

from msgspec import Struct

from budget.cores import Core
from budget.records.link import Bank, Memory


class Board(Struct, frozen=True):
    """A board's core, clock and memory, from the catalogue or from budget.yaml."""

    name: str
    title: str = ""
    core: Core | None = None  # every catalogue board has one
    clock: int | None = None  # in hertz
    banks: tuple[Bank, ...] = ()  # the first of each kind is where a plain linker script puts everything
    source: str = ""  # where the figures come from
    usual_kernels: str = ""  # what the vendor's SDK builds TFLM with, and so the default: "ESP-NN"
    chip: str = ""  # as ESP-IDF names it
    npu: str = ""  # "Ethos-U55"
    part: str = ""  # the board of the catalogue that it is, or is based on
    is_from_build: bool = False  # an SDK describes it, and declares any further memory in the link
    # How the board's usual linker script places a firmware. `plan` follows it.
    boot_loader: int = 0  # the Flash that comes before the application
    static_sram: int | None = None  # the most that static data can take, where that is less than there is
    runs_from_ram: bool = False  # code and constants are copied there, unless they have a section

    def bank(self, memory: Memory) -> Bank | None:
        """Return the main bank of this kind of memory, or None if the board has none."""
        return next((bank for bank in self.banks if bank.memory == memory), None)

    def capacity(self, memory: Memory) -> int:
        """Return the bytes of all banks of this kind of memory together."""
        return sum(bank.length for bank in self.banks if bank.memory == memory)
