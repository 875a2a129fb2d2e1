"""The MEMORY command of a GNU linker script."""

import math
import re
from pathlib import Path

from budget.errors import BudgetError, printable
from budget.files import MIB, decode_text, read_bytes
from budget.linkmap.image import Region

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)|//[^\n]*", re.DOTALL)
_MEMORY = re.compile(r"\bMEMORY\s*\{([^{}]*)\}")
_HEAD = re.compile(r"\b(\w+)\s*(?:\(([^()]{0,20})\)\s*)?:\s*(?:ORIGIN|org|o)\s*=")
_FIGURES = re.compile(r"([^,=]*?),?\s*\b(?:LENGTH|len|l)\s*=([^,=]*),?\s*")
_NUMBER = re.compile(r"(0x[0-9a-f]{1,16}|0[0-7]{0,22}|[1-9]\d{0,19})([km]?)", re.IGNORECASE)
_LONGEST = 1000  # characters of one region's figures


def read_memory(path: Path) -> tuple[Region, ...]:
    """Return the regions of a linker script's MEMORY command, or none for a script without it.

    A figure that needs a symbol or a macro is an error.
    """
    text = _COMMENT.sub(" ", decode_text(read_bytes(path, "linker script", 4 * MIB)))
    regions = []
    for block in _MEMORY.findall(text):
        before, *rest = _HEAD.split(block)
        if before.strip():
            raise _unreadable(path, before)
        for name, attributes, figures in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
            found = _FIGURES.fullmatch(" ".join(figures.split())) if len(figures) < _LONGEST else None
            if not found:
                raise _unreadable(path, figures)
            origin, length = (_value(figure, path) for figure in found.groups())
            regions.append(Region(name, origin, length, (attributes or "").lower()))
    return tuple(regions)


def _value(expression: str, path: Path) -> int:
    """Work out an expression of sums, differences and products of numbers, with brackets round them."""
    while (inner := re.search(r"(?<!\w)\(([^()]*)\)", expression)) is not None:
        expression = f"{expression[: inner.start()]} {_value(inner[1], path)} {expression[inner.end() :]}"
    total = 0
    first, *rest = re.split(r"([-+])", expression)
    for sign, term in zip(("+", *rest[::2]), (first, *rest[1::2]), strict=True):
        product = math.prod(_number(factor.strip(), path) for factor in term.split("*"))
        total += product if sign == "+" else -product
    if not 0 <= total <= 2**32:
        raise _unreadable(path, expression)
    return total


def _number(text: str, path: Path) -> int:
    found = _NUMBER.fullmatch(text)
    if not found:
        raise _unreadable(path, text)
    digits, unit = found[1].lower(), found[2].lower()
    if digits.startswith("0x"):
        base = 16
    elif digits.startswith("0"):
        base = 8
    else:
        base = 10
    return int(digits, base) * {"": 1, "k": 1024, "m": MIB}[unit]


def _unreadable(path: Path, text: str) -> BudgetError:
    return BudgetError(
        f"cannot work out '{printable(' '.join(text.split()), 40)}' in MEMORY",
        file=path,
        fix="A map of the link gives the memory too.",
    )
