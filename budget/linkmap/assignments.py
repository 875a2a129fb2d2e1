"""The symbols that the linker or its script sets, as far as a map shows their values."""

import re
from collections.abc import Mapping

from budget.linkmap.image import Image

_STACK_TOPS = (
    *("_estack", "__StackTop", "_vStackTop", "__stack_top", "_stack_top", "__initial_sp", "__stack"),
    *("Image$$ARM_LIB_STACK$$ZI$$Limit", "Image$$ARM_LIB_STACKHEAP$$ZI$$Limit", "CSTACK$$Limit"),
)
_TOP = "|".join(map(re.escape, _STACK_TOPS))
# By the start of the linker's name. lld prints a statement without its value, which only a number shows.
_ROWS = {
    "GNU": r"\n {16}0x(?P<value>[0-9a-f]{8,16}) +(?:PROVIDE \()?(?P<name>[\w$]+) = ",
    "LLVM": rf" (?P<name>{_TOP}) = 0x(?P<value>[0-9a-fA-F]{{1,16}})(?: \))?\n",
    "": rf"\n *+(?P<name>{_TOP})\s++0x(?P<value>[0-9a-fA-F']++) ",
}


def assignments(image: Image) -> dict[str, int]:
    """Return the value of each symbol that GNU ld's script sets. Of other linkers, the stack's start."""
    row = next(row for start, row in _ROWS.items() if image.linker.startswith(start))
    rows = re.finditer(row, image.text)
    return {each["name"]: int(each["value"].replace("'", ""), 16) & 0xFFFF_FFFF for each in rows}


def stack_top(symbols: Mapping[str, int]) -> int | None:
    """Return where the main stack starts, if a symbol has one of the usual names for that."""
    return next((symbols[name] for name in _STACK_TOPS if symbols.get(name)), None)
