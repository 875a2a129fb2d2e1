"""What a report is laid out in. Text, Markdown and HTML each draw these blocks, and escape what they hold."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

from budget.errors import printable

Tone = Literal["plain", "good", "warning", "bad"]

_LONGEST_LINE = 2000


class Toned(NamedTuple):
    """A cell that is coloured where the format allows. Its words must say as much without the colour."""

    text: str
    tone: Tone


class Nested(NamedTuple):
    """The name of a row that is part of a row above it."""

    text: str
    depth: int = 1


class Delta(NamedTuple):
    """A change in bytes, shown with its sign."""

    bytes: int


Cell = str | int | Toned | Nested | Delta | None


class Table(NamedTuple):
    """Rows of cells under a row of headers."""

    headers: Sequence[str]
    sides: str  # "l" or "r" for each column
    rows: Sequence[Sequence[Cell]]
    title: str = ""  # its heading on a page; in a terminal the first header has to do
    caption: str = ""  # a line above it, in every format
    detail: bool = False  # folded away where room is short, as in a pull request
    opens: "Callable[[int], Iterable[Block]] | None" = None  # on a page: what the row at a place opens to


class Facts(NamedTuple):
    """A title, and labelled lines under it."""

    title: str
    facts: Sequence[tuple[str, str]]
    detail: bool = False


class Lines(NamedTuple):
    """Sentences, one to a line."""

    lines: Sequence[str]
    label: str = ""  # stands before each: "Note"
    tone: Tone = "plain"
    title: str = ""  # as a table's
    verbatim: bool = False  # spaces matter, as in a listing


Block = Table | Facts | Lines


def one_line(text: str) -> str:
    """Return the text as one printable line, cut short if it is very long."""
    return printable(text, _LONGEST_LINE)


def cell_text(cell: Cell) -> str:
    """Return what a cell says, on one line, without its nesting."""
    if isinstance(cell, int):
        return f"{cell:,}"
    if isinstance(cell, Delta):
        return f"{cell.bytes:+,}" if cell.bytes else "0"
    return one_line(cell.text if isinstance(cell, Toned | Nested) else cell or "")


def cell_tone(cell: Cell) -> Tone:
    """Return the tone that a cell is drawn in. Growth is a warning, and a saving is good."""
    if isinstance(cell, Delta) and cell.bytes:
        return "warning" if cell.bytes > 0 else "good"
    return cell.tone if isinstance(cell, Toned) else "plain"
