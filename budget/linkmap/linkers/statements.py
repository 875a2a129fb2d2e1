"""Tell from a linker script's statement whether the space that it sets aside has a size, or only an end."""

import re
from functools import cached_property

from budget.linkmap.listing import reservation

_WORD = re.compile(r"\b0x[0-9a-fA-F]+\b|\b[A-Za-z_][\w.$]*")
_ROUNDING = re.compile(r"\bALIGN ?\((?: ?\. ?,)? ?\w+ ?\)|& ?0x\w+")  # whose number is no address
_MOST_SYMBOLS = 64  # whose definitions are followed for one statement


class Script:
    """The statements that a map shows of its linker script."""

    def __init__(self, text: str) -> None:
        self._text = text

    def only_fills(self, statement: str, address: int, size: int, section: str) -> bool:
        """Whether the statement moves on to a fixed address, and so shrinks as what lies before it grows.

        . = ((ORIGIN (RAM) + LENGTH (RAM)) - 0x1000)      it does
        . = __HeapLimit                                   it does, if the script defines that as an address
        . = (. + 0x8000)                                  it does not
        . = ALIGN (0x1000)                                nor does this
        """
        words = _words(statement.partition("=")[2]) if size else []
        symbols = {"ALIGN", "LENGTH"}
        for word in words:  # which grows, by each symbol's definition
            if word == "ORIGIN" or (word.startswith("0x") and int(word, 16) >= address > size):
                return not (reservation(f"{section} {statement}") == "stack" and self._has_stack_of(size))
            if not word.startswith("0x") and word not in symbols and len(symbols) < _MOST_SYMBOLS:
                symbols.add(word)
                words += _words(self._definitions.get(word, ""))
        return False

    def _has_stack_of(self, size: int) -> bool:
        """Whether a stack is given this size. Its start is then fixed too, though no gap shows that."""
        spellings = re.compile(rf"(?i)\b({size}|0x0*{size:x}|{size / 1024:g}K)\b")
        return any(
            spellings.search(v) for name, v in self._definitions.items() if reservation(name) == "stack"
        )

    @cached_property
    def _definitions(self) -> dict[str, str]:
        # A pattern for whole lines would take ten times as long as this search for one character.
        text, at, found = self._text, 0, dict[str, str]()
        while (at := text.find("=", at + 1)) > 0:
            end = max(text.find("\n", at), at)
            name = text[text.rfind(" ", 0, at - 1) + 1 : at - 1].rpartition("(")[2]
            found.setdefault(name, text[at + 1 : end])
            at = end
        return found


def _words(expression: str) -> list[str]:
    return _WORD.findall(_ROUNDING.sub("", expression))
