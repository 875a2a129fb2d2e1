"""What every byte of a link pays for."""

from dataclasses import dataclass

from budget.config.board import Memory
from budget.target import ALIGNMENT, Kernels, Simd

SHARED = "(shared)"  # the part of `kernels` that belongs to no single op


@dataclass(frozen=True, slots=True)
class Contributor:
    """The bytes of one symbol in one file. (symbol, object) is unique in a part, and stable across builds."""

    symbol: str  # demangled where possible; "(.rodata)" for bytes that have no symbol
    object: str  # "libc.a(printf.o)" or "main.o", without folders; empty for the linker's own bytes
    flash: int
    sram: int


@dataclass(frozen=True, slots=True)
class Part:
    """A row under a component: an op for `kernels`, a reason for `other`, else a library, file or symbol."""

    name: str
    flash: int
    sram: int
    contributors: tuple[Contributor, ...]  # largest first; they sum to the part
    ops: tuple[str, ...] = ()  # under `kernels`: the ops that share this code, one as a rule


@dataclass(frozen=True, slots=True)
class Component:
    name: str
    flash: int
    sram: int
    parts: tuple[Part, ...]  # largest first; they sum to the component


@dataclass(frozen=True, slots=True)
class RegionUse:
    name: str
    origin: int
    length: int | None  # None where neither the map nor the board gives it
    used: int  # origin to highest byte, as the linker counts; above `length` if the link overflowed
    occupied: int  # gaps and placeholder sections left out
    memory: Memory
    aliases: tuple[str, ...] = ()  # other names for the same range, which have no row of their own


@dataclass(frozen=True, slots=True)
class Buffer:
    """A model array or a tensor arena in the link."""

    symbol: str  # without anonymous namespaces or parameters: "setup::tensor_arena"
    address: int
    size: int  # of the pointer, if `pointer_only`
    region: str
    memory: Memory  # where it lives at run time: a model in "sram" was not declared const
    model: str | None  # the model whose symbols name it; None if it was guessed or belongs to no known model
    guessed: bool
    pointer_only: bool = False  # allocated at run time, so its size is unknown and `arena` does not count it

    def is_of_size(self, size: int) -> bool:
        """A map may count the padding after an array with it."""
        return 0 <= self.size - size < ALIGNMENT


@dataclass(frozen=True, slots=True)
class Footprint:
    """A link, attributed. The components sum to `flash` and to `sram`."""

    linker: str
    flash: int
    sram: int
    regions: tuple[RegionUse, ...]
    components: tuple[Component, ...]  # those with bytes, in COMPONENTS' order; the user's before `reserved`
    kernels: Kernels | None = None  # None if the link holds no kernels, or does not show whose they are
    simd: Simd | None = None  # which CMSIS-NN code the link holds, where it shows that
    cpu: str | None = None  # the architecture of the C library that was linked: "v7e-m"
    ops: tuple[str, ...] = ()  # the ops whose registrations are linked, sorted
    models: tuple[Buffer, ...] = ()
    arenas: tuple[Buffer, ...] = ()
    notes: tuple[str, ...] = ()  # whole sentences: guesses, and what the map could not show
    static_memory: bool | None = None  # whether TFLM has TF_LITE_STATIC_MEMORY, where the map shows that

    @property
    def has_tflm(self) -> bool:
        return bool(self.component("interpreter") or self.component("allocator"))

    def component(self, name: str) -> Component | None:
        return next((component for component in self.components if component.name == name), None)
