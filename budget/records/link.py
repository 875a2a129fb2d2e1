"""Memories, and what a link puts into them."""

from typing import Literal

from msgspec import Struct

Memory = Literal["flash", "sram"]
MEMORIES: tuple[Memory, ...] = ("flash", "sram")
PARTS = ("persistent", "non_persistent")  # of a split arena
GAPS = "gaps between sections"  # a part of `other`
Source = str  # of a figure: "map", "computed", "measured", "forecast" or "declared"


class Bank(Struct, frozen=True):
    """One contiguous memory."""

    name: str  # as a linker script would call it: "FLASH", "RAM", "CCM"
    memory: Memory
    origin: int | None  # a user's board may give sizes alone; every catalogue board has origins
    length: int

    @property
    def addresses(self) -> range:
        """The addresses that it spans. There are none if its origin is not known."""
        return range(0) if self.origin is None else range(self.origin, self.origin + self.length)


class RegionUse(Struct, frozen=True):
    """A memory region of a link, and how many of its bytes are in use."""

    name: str
    origin: int
    length: int | None  # None where neither the map nor the board gives it
    used: int  # origin to highest byte, as the linker counts; above `length` if the link overflowed
    occupied: int  # gaps and placeholder sections left out
    memory: Memory
    aliases: tuple[str, ...] = ()  # other names for the same range, which have no row of their own
    needed: int | None = None  # `used`, without the space that only fills the region
    external: bool = False  # it is not the chip's own, and so counts towards no limit on the total
    view_of: str = ""  # the region that shows the same memory at other addresses, whose bytes `used` counts

    @property
    def need(self) -> int:
        """The bytes that the firmware needs here, or all that are used if the report does not say."""
        return self.used if self.needed is None else self.needed


class Contributor(Struct, frozen=True):
    """The bytes of one symbol in one file. (symbol, object) is unique in a part, and stable across builds."""

    symbol: str  # demangled where possible; "(.rodata)" for bytes that have no symbol
    object: str  # "libc.a(printf.o)" or "main.o", without folders; empty for the linker's own bytes
    flash: int
    sram: int


class Part(Struct, frozen=True):
    """A row under a component: an op for `kernels`, a reason for `other`, else a library, file or symbol."""

    name: str
    flash: int
    sram: int
    contributors: tuple[Contributor, ...]  # largest first; they sum to the part
    ops: tuple[str, ...] = ()  # under `kernels`: the ops that share this code, one as a rule
    fills: str = ""  # the region in which these bytes only take what is left, so that no limit counts them
    folder: str = ""  # under `application`: that of an object, below the one that all share, or "." itself


class ComponentRow(Struct, frozen=True):
    """The Flash and SRAM of one component, such as `kernels`, with its parts."""

    name: str
    flash: int
    sram: int
    arena_share: int | None  # its bytes inside the arena; None where there is no model to compute them from
    source: Source
    parts: tuple[Part, ...] = ()


class Total(Struct, frozen=True):
    """A size in each of the two memories, in bytes."""

    flash: int
    sram: int
