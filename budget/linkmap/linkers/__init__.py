"""The formats of linker maps. Each has a module here, which defines `LINKER`."""

from importlib import import_module

from budget.linkmap.listing import Linker

LINKERS = ("gnu", "lld", "iar", "armlink")


def linker_of(text: str) -> Linker | None:
    """The first linker that recognises this map. Those after it are never imported."""
    linkers = (import_module(f"{__name__}.{name}").LINKER for name in LINKERS)
    return next((linker for linker in linkers if linker.recognises(text)), None)
