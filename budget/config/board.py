"""A board, its core and its memory banks, as plain data."""

from msgspec import Struct

from budget.records.link import Bank, Memory


class Core(Struct, frozen=True):
    """A processor with its floating-point unit."""

    name: str  # "cortex-m4f"
    simd: str  # the CMSIS-NN code that `flags` select
    flags: tuple[str, ...] = ()  # for arm-none-eabi-gcc; none for a core that it cannot compile for

    @property
    def is_arm(self) -> bool:
        return bool(self.flags)


class Board(Struct, frozen=True):
    name: str
    title: str = ""
    core: Core | None = None  # every catalogue board has one
    clock: int | None = None  # in hertz
    banks: tuple[Bank, ...] = ()  # the first of each kind is where a plain linker script puts everything
    source: str = ""  # where the figures come from
    usual_kernels: str = ""  # what the vendor's SDK builds TFLM with, and so the default: "ESP-NN"
    chip: str = ""  # as ESP-IDF names it
    npu: str = ""  # "Ethos-U55"
    # How the board's usual linker script places a firmware. `plan` follows it.
    boot_loader: int = 0  # the Flash that comes before the application
    static_sram: int | None = None  # the most that static data can take, where that is less than there is
    runs_from_ram: bool = False  # code and constants are copied there, unless they have a section

    def bank(self, memory: Memory) -> Bank | None:
        """The main bank of this kind."""
        return next((bank for bank in self.banks if bank.memory == memory), None)

    def capacity(self, memory: Memory) -> int:
        """All banks of this kind together."""
        return sum(bank.length for bank in self.banks if bank.memory == memory)


def _cortex(name: str, cpu: str, simd: str, fpu: str = "") -> Core:
    floats = ("-mfloat-abi=hard", f"-mfpu={fpu}") if fpu else ("-mfloat-abi=soft",)
    return Core(name, simd, (f"-mcpu={cpu}", "-mthumb", *floats))


CORES = {
    core.name: core
    for core in (
        _cortex("cortex-m0", "cortex-m0", "plain"),
        _cortex("cortex-m0plus", "cortex-m0plus", "plain"),
        _cortex("cortex-m3", "cortex-m3", "plain"),
        _cortex("cortex-m4", "cortex-m4", "dsp"),
        _cortex("cortex-m4f", "cortex-m4", "dsp", "fpv4-sp-d16"),
        _cortex("cortex-m7", "cortex-m7", "dsp", "fpv5-sp-d16"),
        _cortex("cortex-m7dp", "cortex-m7", "dsp", "fpv5-d16"),
        _cortex("cortex-m23", "cortex-m23", "plain"),
        _cortex("cortex-m33", "cortex-m33", "dsp", "fpv5-sp-d16"),
        _cortex("cortex-m55", "cortex-m55", "mve", "auto"),
        _cortex("cortex-m85", "cortex-m85", "mve", "auto"),
        Core("xtensa", "plain"),
        Core("riscv32", "plain"),
    )
}
