"""The symbols that a linker script sets, as GNU ld's map shows them."""

import re

from budget.linkmap.image import Image

_ASSIGNMENT = re.compile(r"\n {16}0x([0-9a-f]{8,16}) +(?:PROVIDE \()?([\w$]+) = ")
_STACK_TOPS = ("_estack", "__StackTop", "_vStackTop", "__stack_top", "_stack_top", "__initial_sp", "__stack")


def assignments(image: Image) -> dict[str, int]:
    """Return the value of each symbol that the script sets. Other linkers' maps do not give them."""
    return {name: int(value, 16) & 0xFFFF_FFFF for value, name in _ASSIGNMENT.findall(image.text)}


def stack_top(image: Image) -> int | None:
    """Return where the main stack starts, if the script gives that one of its usual names."""
    values = assignments(image)
    return next((values[name] for name in _STACK_TOPS if name in values), None)
