"""Format a call of a printf-like function on the host."""

import re

from budget.emulate import numbers
from budget.emulate.finished.routines import text_at
from budget.emulate.host import Host
from budget.errors import printable

_MOST_LINES = 12
_CONVERSION = re.compile(r"%[-+ #0]*[\d.]*(ll|[hlzjt]*)([a-zA-Z%])")


def keep(lines: list[str], machine: Host, position: int | None) -> None:
    """Add what a call would print to a log, unless that is full. With no `position`, it prints one text."""
    if len(lines) < _MOST_LINES:
        whole = text(machine, machine.cpu.argument(0)) if position is None else formatted(machine, position)
        lines += (printable(line.strip(), 300) for line in whole.splitlines()[:4] if line.strip())


def formatted(machine: Host, position: int) -> str:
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


def text(machine: Host, address: int) -> str:
    """Return the C string at an address, decoded and cut to 300 bytes."""
    return text_at(machine, address, 300).decode(errors="replace")
