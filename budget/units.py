"""Reads sizes, addresses, frequencies, times and counts as people type them, and formats them for print."""

import re

from msgspec import Struct

from budget.errors import BudgetError, printable

KIB = 1024
MAX_BYTES = 2**32  # the address space of a microcontroller

_NUMBER = r"(?P<number>0x[0-9a-f]+(?:_[0-9a-f]+)*|[0-9]+(?:_[0-9]+)*(?:\.[0-9]+)?|\.[0-9]+)"
_QUANTITY = rf"\+?{_NUMBER}\s*(?P<unit>[a-z]*|%)"
_GROUPED = r"[1-9][0-9]{0,2}(?:[\s'\u2019][0-9]{3})+(?![0-9])"
_BYTE_UNITS = {"": 1, "b": 1, "byte": 1, "bytes": 1} | {
    prefix + suffix: KIB**power
    for power, prefix in enumerate("kmg", start=1)
    for suffix in ("", "b", "ib", "i", "byte", "bytes")
}
_HERTZ_UNITS = {"hz": 1, "khz": 10**3, "mhz": 10**6, "ghz": 10**9}
_COUNT_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9}
_TIME_UNITS = {"us": 1, "ms": 10**3, "s": 10**6}
_LONGEST_TIME = 86_400 * 10**6
_SIZE_FIX = "Write it like 131072, 0x20000, 128K or 1.5M."
_LONGEST = 40
# As a debugger or a fault handler prints it. An ESP32's backtrace has the stack pointer after a colon.
_ADDRESS = re.compile(r"(?:0x([0-9a-f_]{1,17})|(?=[0-9])([0-9a-f]{8}))(?::0x[0-9a-f]+)?", re.IGNORECASE)


class Percent(Struct, frozen=True):
    """A share of something else, held as an exact fraction."""

    numerator: int
    denominator: int = 1

    def of(self, whole: int, *, round_up: bool = False) -> int:
        """Return this share of `whole`, rounded down unless `round_up` is set."""
        share, rest = divmod(whole * self.numerator, 100 * self.denominator)
        return share + bool(round_up and rest)

    def __str__(self) -> str:
        return f"{self.numerator / self.denominator:g}%"


Amount = int | Percent


def share_of(amount: Amount, whole: int) -> int:
    """Return the bytes of a margin on `whole`, rounded up."""
    return amount.of(whole, round_up=True) if isinstance(amount, Percent) else amount


def parse_amount(text: str) -> Amount:
    """Read a number of bytes, or a percentage. K, KB and KiB all mean 1024, as in a linker script."""
    numerator, denominator, unit = _split(text, "a size", _SIZE_FIX)
    if unit == "%":
        return Percent(numerator, denominator)
    if unit not in _BYTE_UNITS:
        raise BudgetError(f"'{printable(text)}' has an unknown unit", fix=_SIZE_FIX)
    if _BYTE_UNITS[unit] == 1 and "." in text:
        raise BudgetError(f"'{printable(text)}' is not a whole number of bytes", fix=_SIZE_FIX)
    size = numerator * _BYTE_UNITS[unit] // denominator
    if size > MAX_BYTES:
        raise BudgetError(f"'{printable(text)}' is more than the limit of 4 GiB", fix="Check the unit.")
    return size


def parse_size(text: str) -> int:
    """Read a number of bytes or an address. A percentage has no meaning here, and is refused."""
    amount = parse_amount(text)
    if isinstance(amount, Percent):
        raise BudgetError(f"a percentage ('{printable(text)}') has no meaning here", fix=_SIZE_FIX)
    return amount


def parse_address(text: str) -> int | None:
    """Return the address that a text gives in hexadecimal, or None if it is a name."""
    found = _ADDRESS.fullmatch(text.strip())
    digits = (found[1] or found[2]).replace("_", "") if found else ""
    return int(digits, 16) if digits else None


def parse_frequency(text: str) -> int:
    """Read a frequency, in hertz. The unit is required: 100 and 100000000 are both usual for 100 MHz."""
    fix = "Write it like 100 MHz."
    numerator, denominator, unit = _split(text, "a frequency", fix)
    hertz = numerator * _HERTZ_UNITS.get(unit, 0) // denominator
    if not hertz:
        raise BudgetError(f"'{printable(text)}' is not a frequency", fix=fix)
    return hertz


def parse_time(text: str) -> int:
    """Read a time, in microseconds. The unit is required."""
    fix = "Write it like 100 ms, 1.5 s or 250 us."
    plain = re.sub("[\u00b5\u03bc]", "u", text)
    numerator, denominator, unit = _split(plain, "a time", fix)
    microseconds = numerator * _TIME_UNITS.get(unit, 0) // denominator
    if not 0 < microseconds <= _LONGEST_TIME:
        raise BudgetError(f"'{printable(text)}' is not a time from 1 us to a day", fix=fix)
    return microseconds


def parse_count(text: str) -> int:
    """Read a number of instructions.

    Unlike in a size, k, M and G are powers of 1000, and commas group digits.
    """
    what, fix = "a number of instructions", "Write it like 9.5M."
    numerator, denominator, unit = _split(re.sub(r"(?<=\d),(?=\d{3})", "", text), what, fix)
    count, rest = divmod(numerator * _COUNT_UNITS.get(unit, 0), denominator)
    if rest or not count:
        raise BudgetError(f"'{printable(text)}' is not {what}", fix=fix)
    return count


def format_bytes(size: int) -> str:
    """Return an exact figure for a sentence: "53,936 B"."""
    return f"{size:,} B"


def format_time(microseconds: int) -> str:
    """Return a time in milliseconds, with all the decimals that it has: "98.25 ms"."""
    return f"{microseconds / 1000:,.3f}".rstrip("0").rstrip(".") + " ms"


def format_capacity(size: int) -> str:
    """Return the size of a memory as its data sheet gives it: "512 KiB". Never rounded."""
    for unit, name in ((KIB**2, "MiB"), (KIB, "KiB")):
        if size and size % unit == 0:
            return f"{size // unit:,} {name}"
    return format_bytes(size)


def _split(text: str, what: str, fix: str) -> tuple[int, int, str]:
    """Return the number as a fraction, and the unit in lower case."""
    shown = f"'{printable(text, _LONGEST)}'"
    folded = text.strip().lower()
    if grouped := re.match(_GROUPED, folded):
        folded = re.sub("[^0-9]", "", grouped[0]) + folded[grouped.end() :]
    match = re.fullmatch(_QUANTITY, folded) if len(folded) <= _LONGEST else None
    if not match:
        if re.match("[0-9]+,[0-9]", folded):
            raise BudgetError(
                f"the comma in {shown} could be a decimal point or could group digits",
                fix="Write a fraction with a point (1.5M), and group digits with _ (131_072).",
            )
        if re.match("[-\u2212][0-9]", folded):
            raise BudgetError(f"{shown} is negative", fix=fix)
        raise BudgetError(f"{shown} is not {what}", fix=fix)
    number = match["number"].replace("_", "")
    if number.startswith("0x"):
        return int(number, 16), 1, match["unit"]
    whole, _, fraction = number.partition(".")
    return int(whole + fraction), 10 ** len(fraction), match["unit"]
