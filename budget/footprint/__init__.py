"""Who owns each byte of a link, and whether that is within budget."""

from typing import TYPE_CHECKING

from budget.footprint.hints import Bank, ModelSymbols
from budget.footprint.result import Footprint

if TYPE_CHECKING:
    from budget.footprint.attribution import attribute
else:

    def __getattr__(name):
        """Attribution brings the map readers with it, and a plan without a map should not wait for them."""
        if name != "attribute":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from budget.footprint.attribution import attribute

        return attribute


__all__ = ["Bank", "Footprint", "ModelSymbols", "attribute"]
