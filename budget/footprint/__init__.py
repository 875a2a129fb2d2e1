"""Who owns each byte of a link, and whether that is within budget."""

from budget.footprint.attribution import attribute
from budget.footprint.hints import Bank, ModelSymbols, UserComponent
from budget.footprint.result import Footprint

__all__ = ["Bank", "Footprint", "ModelSymbols", "UserComponent", "attribute"]
