"""Paths with characters that SCons or the shell would take for something else."""

import os
import re
from typing import Any

from SCons.Errors import StopError

# SCons puts quotes around a path only if it has a space in it, and it expands a $ in an include path.
_SHELL_SIGNS = r"[&^]" if os.name == "nt" else r"[;&|()<>'\"`]"


def literal(path: str) -> str:
    """Return a path that SCons takes as it is. To SCons, a leading '#' means the top folder."""
    return f"./{path}" if path.startswith("#") else path


def misread_sign(path: str) -> str | None:
    """Return a character of a path that would not survive in a command that SCons writes, if it has one."""
    found = re.search(r"\$" if " " in path else rf"\$|{_SHELL_SIGNS}", path)
    return found[0] if found else None


def require_plain(node: Any) -> None:
    """Raise StopError for a file or folder of the build that SCons could not hand to a compiler."""
    if sign := misread_sign(node.path):
        raise StopError(
            f"{node.path}: SCons cannot pass a path with '{sign}' in it to the compiler. Choose another name."
        )
