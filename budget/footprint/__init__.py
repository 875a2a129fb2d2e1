"""Who owns each byte of a link, and why it is there."""

from budget.footprint.attribution import attribute
from budget.footprint.result import Bank, Footprint, ModelSymbols

__all__ = ["Bank", "Footprint", "ModelSymbols", "attribute"]
