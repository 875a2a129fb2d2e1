"""A forecast table, and what a set of registrations costs by it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol
from zlib import crc32

from budget.records.forecast import Build


class Size(NamedTuple):
    """A number of bytes of Flash, and one of SRAM."""

    flash: int = 0
    sram: int = 0

    def plus(self, other: "Size") -> "Size":
        """Return the sum of the two, memory by memory."""
        return Size(self.flash + other.flash, self.sram + other.sram)

    def minus(self, other: "Size") -> "Size":
        """Return this size less the other, memory by memory. Either figure may be negative."""
        return Size(self.flash - other.flash, self.sram - other.sram)


class Sized(Protocol):
    """Anything that `total` can add up."""

    @property
    def size(self) -> Size:
        """The bytes that it takes of each memory."""


class SharedCode(NamedTuple):
    """The bytes that the same registrations keep alive. Any one of them is enough."""

    users: int  # a bit for each of the table's registrations; none for what every firmware keeps
    components: Mapping[str, list[int]]  # Flash and SRAM
    routines: list[list[int]]  # of the C library: its fingerprint, Flash and SRAM


class Charge(NamedTuple):
    """Bytes that a set of registrations adds to one component."""

    component: str
    op: str | None  # if only that op's registration keeps these bytes
    size: Size


class ForecastTable(NamedTuple):
    """The code and data of one build of TFLM, grouped by the registrations that keep them in a link."""

    build: Build
    registrations: tuple[str, ...]  # "CONV_2D", and "CONV_2D:INT8" for a specialised one
    groups: tuple[SharedCode, ...]

    def charges(
        self, wanted: Collection[str], linked: Collection[str] | None = None, routines: Collection[int] = ()
    ) -> Iterator[Charge]:
        """Yield what the `wanted` registrations add to a firmware.

        `linked` is the registrations that it has, or None if it has no TFLM. `routines` is its C library.
        """
        chosen, present = self._mask(wanted), self._mask(linked or ())
        for users, components, library in self.groups:
            keepers = chosen & users
            if users and not keepers:
                continue
            if linked is not None and (not users or present & users):
                continue
            op = op_of(self.registrations[keepers.bit_length() - 1]) if keepers.bit_count() == 1 else None
            yield from (Charge(component, op, Size(*size)) for component, size in components.items())
            for routine, flash, sram in library:
                if routine not in routines:
                    yield Charge("libraries", op, Size(flash, sram))

    def routines(self, wanted: Collection[str]) -> set[int]:
        """Return the fingerprints of the C library code that TFLM needs with these registrations."""
        chosen = self._mask(wanted)
        live = (group for group in self.groups if not group.users or chosen & group.users)
        return {routine for group in live for routine, _, _ in group.routines}

    def _mask(self, names: Collection[str]) -> int:
        return sum(1 << bit for bit, name in enumerate(self.registrations) if name in names)


def registration_name(op: str, function: str | None = None) -> str:
    """Return the table's name for an op's registration, given the function that returns it."""
    for mark in ("_INT", "_FLOAT"):
        _, found, rest = (function or "").partition(mark)
        if found:
            return f"{op}:{mark[1:]}{rest}"
    return op


def op_of(registration: str) -> str:
    """Return the op of a registration's name: CONV_2D for "CONV_2D:INT8"."""
    return registration.partition(":")[0]


def fingerprint(symbol: str) -> int:
    """Return the number that stands for a C library routine, so that a table need hold no symbol names."""
    return crc32(symbol.encode())


def by_component(charges: Iterable[Charge]) -> Counter[str]:
    """Return the Flash of each component."""
    flash: Counter[str] = Counter()
    for charge in charges:
        flash[charge.component] += charge.size.flash
    return flash


def total(charges: Iterable[Sized]) -> Size:
    """Return the sum of the sizes, which is zero if there are none."""
    return Size(*map(sum, zip(*(charge.size for charge in charges), strict=True)))
