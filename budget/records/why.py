"""The chains of references that pulled something into a link, and what lies at an address."""

from msgspec import Struct


class Hop(Struct, frozen=True):
    """One reference in a link: the file `user` refers to `symbol`, which the file `provider` defines."""

    user: str  # empty for the command line or the linker script
    symbol: str
    provider: str


class Chain(Struct, frozen=True):
    """Why one file is in the link."""

    object: str
    size: int  # the bytes of it that were asked about: the symbol's, or else the whole file's
    steps: tuple[Hop, ...]  # from the application down to `object`; none if nothing is known to refer to it
    users: tuple[str, ...]  # every linked file known to refer to what was asked about


class Site(Struct, frozen=True):
    """The function or the variable at an address, and whose it is."""

    address: int
    symbol: str  # demangled where possible; empty for bytes that have none
    offset: int  # from its start, without the Thumb bit
    size: int
    is_code: bool
    object: str  # empty for the linker's own bytes
    section: str
    component: str
    part: str  # its row under the component
    ops: tuple[str, ...] = ()  # under `kernels`: those that this code serves; none if they all share it
    is_copy: bool = False  # baking has copied it from the library


class Explanation(Struct, frozen=True):
    """Why an op, a symbol or an object is in the link."""

    name: str
    kind: str  # what the name matched: "op", "symbol", "object", "variants" or "address"
    chains: tuple[Chain, ...]  # one for each file that matches, largest first
    notes: tuple[str, ...] = ()
    site: Site | None = None  # for an address
