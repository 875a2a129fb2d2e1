"""Tell from a linker script's statement whether the space that it sets aside has a size, or only an end."""

import re

from budget.linkmap.listing import reservation

_WORD = re.compile(r"\b0x[0-9a-fA-F]+\b|\b[A-Za-z_][\w.$]*")
_ROUNDING = re.compile(r"\bALIGN ?\((?: ?\. ?,)? ?\w+ ?\)|& ?0x\w+")  # whose number is no address
_MOST_SYMBOLS = 16  # whose definitions are looked up, each by a search of the whole map


def only_fills(statement: str, address: int, size: int, section: str, text: str) -> bool:
    """Whether the statement moves on to a fixed address, and so shrinks as what lies before it grows.

    . = ((ORIGIN (RAM) + LENGTH (RAM)) - 0x1000)      it does
    . = __HeapLimit                                   it does, if `text` defines that as an address
    . = (. + 0x8000)                                  it does not
    . = ALIGN (0x1000)                                nor does this
    """
    words = _words(statement) if size else []
    symbols: list[str] = []
    for word in words:  # which grows, by each symbol's definition
        if word == "ORIGIN" or (word.startswith("0x") and int(word, 16) >= address > size):
            return not (reservation(f"{section} {statement}") == "stack" and _names_stack_of(size, text))
        is_new = not word.startswith("0x") and word not in (*symbols, "ALIGN", "LENGTH")
        if is_new and len(symbols) < _MOST_SYMBOLS:
            symbols.append(word)
            start = max(text.find(f" {word} = "), text.find(f"({word} = "))
            words += _words(text[start : text.find("\n", start)]) if start > 0 else ()
    return False


def _names_stack_of(size: int, text: str) -> bool:
    """Whether the script gives a stack this size. Its start is then fixed too, though no gap shows that."""
    spellings = f"{size}|0x0*{size:x}|{size / 1024:g}K"
    return bool(re.search(rf"(?i)stack\w* = .*\b({spellings})\b", text))


def _words(assignment: str) -> list[str]:
    return _WORD.findall(_ROUNDING.sub("", assignment.partition("=")[2]))
