"""The chains of references that pulled something into a link."""

from msgspec import Struct


class Hop(Struct, frozen=True):
    """`user` refers to `symbol`, which `provider` defines."""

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
    name: str
    kind: str  # what the name matched: "op", "symbol", "object" or "variants"
    chains: tuple[Chain, ...]  # one for each file that matches, largest first
    notes: tuple[str, ...] = ()
