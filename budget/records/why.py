"""The chains of references that pulled something into a link."""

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


class Explanation(Struct, frozen=True):
    """Why an op, a symbol or an object is in the link."""

    name: str
    kind: str  # what the name matched: "op", "symbol", "object" or "variants"
    chains: tuple[Chain, ...]  # one for each file that matches, largest first
    notes: tuple[str, ...] = ()
