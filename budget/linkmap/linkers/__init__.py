"""Read each linker's format of map into a `Listing`.

Each format in `LINKERS` has a module here, which defines `LINKER`; `lld` is the shortest to start with.
`crossref` and `statements` have what GNU ld and lld share.
"""

from importlib import import_module

from budget.linkmap.listing import Linker

LINKERS = ("gnu", "lld", "iar", "armlink")


def linker_of(text: str) -> Linker | None:
    """Return the first linker that recognises this map, or None. Those after it are never imported."""
    linkers = (import_module(f"{__name__}.{name}").LINKER for name in LINKERS)
    return next((linker for linker in linkers if linker.recognises(text)), None)
