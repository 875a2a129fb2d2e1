"""The text of the generated C and C++ files. Nothing here reads or writes a file."""

from budget.codegen.arena import arena_header
from budget.codegen.model import model_header, model_source
from budget.codegen.resolver import resolver_header

__all__ = ["arena_header", "model_header", "model_source", "resolver_header"]
