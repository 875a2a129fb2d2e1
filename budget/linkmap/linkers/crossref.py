"""Read the archive-member and cross-reference tables of GNU ld and lld."""

import re

from budget.linkmap.image import Reference, file_name
from budget.linkmap.listing import split_brackets, split_file

CREF_HINT = "Link with -Wl,--cref to see every reference."

_USER_COLUMN = 30
_FILE_COLUMN = 50
# A title, an empty line, and two column heads, in any language.
_CROSS_REFERENCES = re.compile(r"\n[^\s.][^\n]{0,80}\n\n[^\s.][^\n]{0,20}? {10,}+(?!0x)\S[^\n]*+\n")


def inclusions(head: str) -> tuple[Reference, ...]:
    """Read the table that opens a GNU map: each archive member, and the reference that pulled it in."""
    found, member = [], ""
    for line in head.split("\n"):
        left, right = line[:_USER_COLUMN], line[_USER_COLUMN:]
        if left.endswith(" ") and left.rstrip().endswith(")") and not left.startswith(" "):
            member = left
        elif not left.isspace():
            member = "" if line.startswith(" ") else line
            continue
        user, symbol = split_brackets(right)
        if member and symbol:
            found.append(Reference(_file(member), symbol, _file(user)))
        member = ""
    return tuple(found)


def cross_references(text: str, start: int) -> tuple[Reference, ...]:
    """Read the table that --cref adds: each symbol, the file that defines it, then the files that use it."""
    title = _CROSS_REFERENCES.search(text, start)
    if not title:
        return ()
    found, symbol, provider = [], "", ""
    for line in text[title.end() :].split("\n"):
        if line.startswith(" "):
            found.append(Reference(provider, symbol, _file(line)))
        elif line:
            cut = _file_start(line)
            symbol, provider = line[:cut].rstrip(), _file(line[cut:])
    return tuple(found)


def _file_start(line: str) -> int:
    """Return the column at which the file starts in a row of cross references.

    A long symbol is followed by one space, and both it and the path may hold more.
    """
    depth = 0
    for index, char in enumerate(line):
        depth = max(0, depth + (char in "(<[") - (char in ")>]"))
        if char == " " and not depth and index >= _FILE_COLUMN - 1:
            word = line[index + 1 : index + 4096].partition(" ")[0]
            if "/" in word or "\\" in word or re.search(r"\.(a|o|obj)\b", word):
                return index + 1
    return line.rfind(" ") + 1


def _file(text: str) -> str:
    return file_name(*split_file(text))
