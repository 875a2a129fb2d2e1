"""What every byte of a link pays for, and what the user can tell attribution that the map cannot."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec import Struct

from budget.records.link import Contributor, Memory, Part, RegionUse, Total
from budget.target import ALIGNMENT

SHARED = "(shared)"  # the part of `kernels` that belongs to no single op


class ComponentUse(NamedTuple):
    """The bytes of Flash and SRAM that one component takes in a link."""

    name: str
    flash: int
    sram: int
    parts: tuple[Part, ...]  # largest first; they sum to the component


class LinkedArray(NamedTuple):
    """A model array or a tensor arena in the link."""

    symbol: str  # without anonymous namespaces or parameters: "setup::tensor_arena"
    address: int
    size: int  # of the pointer, if `pointer_only`
    region: str
    memory: Memory  # where it lives at run time: a model in "sram" was not declared const
    model: str | None  # the model whose symbols name it; None if it was guessed or belongs to no known model
    guessed: bool
    pointer_only: bool = False  # allocated at run time, so its size is unknown and `arena` does not count it
    file: str = ""  # the object that defines it
    is_stored: bool = False  # an image holds its initial bytes
    is_size_known: bool = True  # if not, `size` may include what follows it
    content: memoryview | None = None  # of a model, if the ELF was given

    def is_of_size(self, size: int) -> bool:
        """Whether the array has this many bytes. A map may count the padding after an array with it."""
        return 0 <= self.size - size < ALIGNMENT

    def may_be_of_size(self, size: int) -> bool:
        """Whether the array has this many bytes, or may have, since the map does not show where it ends."""
        return self.is_of_size(size) or (not self.is_size_known and self.size > size)


class Footprint(Struct, frozen=True):
    """A link, attributed. The components sum to `flash` and to `sram`."""

    linker: str
    flash: int
    sram: int
    regions: tuple[RegionUse, ...]
    # Those with bytes, in COMPONENTS' order; the user's before `reserved`.
    components: tuple[ComponentUse, ...]
    kernels: str | None = None  # None if the link holds no kernels, or does not show whose they are
    simd: str | None = None  # which CMSIS-NN code the link holds, where it shows that
    cpu: str | None = None  # the architecture of the C library that was linked: "v7e-m"
    ops: tuple[str, ...] = ()  # the ops whose registrations are linked, sorted
    models: tuple[LinkedArray, ...] = ()
    arenas: tuple[LinkedArray, ...] = ()
    notes: tuple[str, ...] = ()  # whole sentences: guesses, and what the map could not show
    static_memory: bool | None = None  # whether TFLM has TF_LITE_STATIC_MEMORY, where the map shows that
    needed: Total | None = None  # the totals, without external memory and what only fills a region
    unregistered: tuple[str, ...] = ()  # the ops whose kernels are linked though their registrations are not
    hides_registrations: bool = False  # link-time optimisation may have dissolved them
    # Bytes that may belong elsewhere: why, the component that they count for, and how many.
    unsure: tuple[tuple[str, str, Total], ...] = ()
    unrecognised: tuple[str, ...] = ()  # "interpreter", "allocator": too small to be those of a real TFLM
    is_eon: bool = False  # Edge Impulse has compiled the model into code, which needs no interpreter
    baked: tuple[str, ...] = ()  # the names of the models that are baked into it
    is_all_baked: bool = False  # it has some, and TFLM's own interpreter is not linked

    @property
    def need(self) -> Total:
        """What the firmware needs of the chip's own memory."""
        return self.needed or Total(self.flash, self.sram)

    @property
    def has_tflm(self) -> bool:
        """Whether the link holds code that runs a model: TFLM's interpreter, or that of a baked model."""
        return bool(self.component("interpreter") or self.component("allocator")) and not self.is_eon

    @property
    def has_interpreter(self) -> bool:
        """Whether the link holds TFLM's interpreter, which a model file needs."""
        return self.has_tflm and not self.is_all_baked

    @property
    def arena_at_run_time(self) -> bool:
        """Whether the link holds a pointer to an arena, and no array."""
        return bool(self.arenas) and all(array.pointer_only for array in self.arenas)

    def symbols(self) -> Iterator[tuple[str, Part, Contributor]]:
        """Yield each symbol, with its component's name and its part."""
        return ((row.name, p, item) for row in self.components for p in row.parts for item in p.contributors)

    def component(self, name: str) -> ComponentUse | None:
        """Return the component of this name, or None if it has no bytes in the link."""
        return next((component for component in self.components if component.name == name), None)


class ModelSymbols(Struct, frozen=True):
    """How to find one model's array and arena. `<name>::kModelData` and `<name>::arena` are always tried."""

    name: str
    model: str | None = None  # a symbol that is named here and missing from the link is an error
    arena: str | None = None
    size: int | None = None  # of the model file: a constant array of this size is the best guess
    group: str | None = None  # whose arena it shares, and so the namespace of that arena
    parts: tuple[tuple[str, str | None], ...] = ()  # of a split arena: each one's name, and its symbol
    linked: bool = True  # if not, only its arena is looked for
