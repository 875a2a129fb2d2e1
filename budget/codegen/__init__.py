"""The text of the generated C and C++ files. Nothing here reads or writes a file."""

from budget.codegen.arena import arena_header
from budget.codegen.model import model_header, model_source
from budget.codegen.names import Names, check_name, name_from
from budget.codegen.resolver import resolver_header

__all__ = [
    "Names",
    "arena_header",
    "check_name",
    "model_header",
    "model_source",
    "name_from",
    "resolver_header",
]
