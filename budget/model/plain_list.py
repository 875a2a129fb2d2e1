"""Reads a long list of bytes all at once, if it holds only numbers as the usual tools write them."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

_DIGITS = "0123456789abcdefx"
_BLANK, _COMMA, _OTHER = range(len(_DIGITS), len(_DIGITS) + 3)
_KINDS = _OTHER + 1
_WIDTH = len("0xff")
_CHUNK = 1 << 18  # characters, few enough to stay in the processor's cache

_KIND_OF = {
    **{ord(letter): kind for kind, digit in enumerate(_DIGITS) for letter in (digit, digit.upper())},
    **dict.fromkeys(b" \t\n", _BLANK),
    ord(","): _COMMA,
}
_TO_KINDS = bytes(_KIND_OF.get(code, _OTHER) for code in range(256))


def plain_bytes(code: str, start: int, end: int) -> bytes | None:
    """Return the bytes that `code[start:end]` lists as `0x0c`, `0xc` or `12`. None if it holds more."""
    parts = []
    while start < end:
        stop = code.find(",", start + _CHUNK, end) + 1 or end
        text = code[start:stop]
        if stop == end:
            text = text.rstrip()
            text += "," if text and not text.endswith(",") else ""
        if (part := _items(text)) is None:
            return None
        parts.append(part)
        start = stop
    return b"".join(parts)


def _items(text: str) -> bytes | None:
    """Return the bytes of items that each end in a comma. The few characters before that decide each."""
    kinds = np.frombuffer((b" " * _WIDTH + text.encode(errors="replace")).translate(_TO_KINDS), np.uint8)
    commas = np.flatnonzero(kinds[_WIDTH:] == _COMMA)
    keys = np.zeros(len(commas), np.int32)
    for position in range(_WIDTH):
        keys = keys * _KINDS + kinds[position:].take(commas)
    values, lengths = (table.take(keys) for table in _tables())
    # If the numbers, the commas and the blanks are all that there is, nothing else hides between them.
    known = int(lengths.sum()) + len(commas) + np.count_nonzero(kinds == _BLANK)
    return values.tobytes() if lengths.all() and known == len(kinds) else None


@cache
def _tables() -> tuple[NDArray[np.uint8], NDArray[np.uint8]]:
    """Return the value and the length of the number that each few characters end in, or else zeros."""
    values, lengths = np.zeros((2, *[_KINDS] * _WIDTH), np.uint8)
    for value in range(256):
        for spelt in (f"0x{value:02x}", f"0x{value:x}", str(value)):
            before = [slice(_BLANK, _COMMA + 1)] * (len(spelt) < _WIDTH)
            place = (..., *before, *map(_DIGITS.index, spelt))
            values[place], lengths[place] = value, len(spelt)
    return values.ravel(), lengths.ravel()
