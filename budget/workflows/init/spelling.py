"""Write a new figure in the way that the user wrote the old one."""

import re
from collections.abc import Callable, Iterator

from budget.target import round_up
from budget.units import KIB

_SPELLING = re.compile(r"(\+?(?:0x)?)((?<=x)[0-9a-f_]+|.*[0-9])(\s*)([kmg]?)(.*)", re.IGNORECASE)
_SMALLER = str.maketrans("gGmMkK", "mMkK  ")
_MOST_DECIMALS = 2


def respell(old: str, figure: int, parse: Callable[[str], int], slack: int = 0) -> str:
    """`figure`, or up to `slack` more, in the unit of `old`, or else in the largest below it that will do."""
    return next(
        (text for text in _spellings(old, figure, parse) if parse(text) <= figure + slack), str(figure)
    )


def _spellings(old: str, figure: int, parse: Callable[[str], int]) -> Iterator[str]:
    found = _SPELLING.fullmatch(old)
    if not found:
        return
    start, digits, space, prefix, unit = found.groups()
    is_hex, separator = "x" in start.lower(), "".join(re.findall(r"[^\w.]|_", digits)[:1])

    def whole(number: int) -> str:
        if not is_hex:
            return f"{number:_}".replace("_", separator)
        width = len(digits) if digits[0] == "0" else 1
        return f"{number:0{width}{separator}{'x' if digits.islower() else 'X'}}"

    if not prefix:
        yield f"{start}{whole(figure)}{space}{unit}"
    while prefix:
        size = parse(f"1{prefix}")
        for places in range(1 if is_hex else _MOST_DECIMALS + 1):
            number, fraction = divmod(round_up(figure * 10**places, size) // size, 10**places)
            yield f"{start}{whole(number)}{f'.{fraction:0{places}}' * bool(places)}{space}{prefix}{unit}"
        prefix = prefix.translate(_SMALLER).strip()
        prefix = prefix.lower() if prefix == "K" and parse("1K") != KIB else prefix  # a count's k is 1000
