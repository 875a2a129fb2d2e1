"""Format a call of a printf-like function on the host."""

import re

from budget.emulate import numbers
from budget.emulate.finished.routines import text_at
from budget.emulate.machine import Machine

_CONVERSION = re.compile(r"%[-+ #0]*[\d.]*(ll|[hlzjt]*)([a-zA-Z%])")


def formatted(machine: Machine, position: int) -> str:
    """Return the text that the call would print, ignoring widths and precisions.

    The format is the argument at `position`.
    """
    index = position + 1

    def take(words: int) -> int:
        nonlocal index
        index += index % words + words  # a 64-bit value starts at an even place
        return sum(machine.cpu.argument(index - words + n) << 32 * n for n in range(words))

    def convert(found: re.Match[str]) -> str:
        letter, words = found[2], 2 if found[1] == "ll" else 1
        if letter == "%":
            return "%"
        if letter in "feg":
            return f"{numbers.real(take(2), 8):g}"
        value = take(words)
        if letter == "s":
            return text(machine, value) if value else "(null)"
        if letter in "di":
            return str(value - (value >> 32 * words - 1 << 32 * words))
        return chr(value & 127) if letter == "c" else f"{value:x}" if letter in "xXp" else str(value)

    return _CONVERSION.sub(convert, text(machine, machine.cpu.argument(position)))


def text(machine: Machine, address: int) -> str:
    """Return the C string at an address, decoded and cut to 300 bytes."""
    return text_at(machine, address, 300).decode(errors="replace")
