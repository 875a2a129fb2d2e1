"""The blocks that every format has, as HTML."""

from collections.abc import Iterable, Iterator, Sequence

from budget.report.blocks import Block, Cell, Delta, Facts, Lines, Nested, Table, cell_text, cell_tone
from budget.report.formats.html.markup import Markup, tag, text

_LONG = 32  # a cell with more characters than this may be broken anywhere


def cards(blocks: Iterable[Block]) -> Iterator[Markup]:
    """Return the blocks as cards. A block with no title continues the card before it."""
    found: list[list[Markup]] = []
    for block in blocks:
        if block.title or not found:
            found.append([tag("h2", block.title)] if block.title else [])
        found[-1].append(drawn(block))
    return (tag("section", *card) for card in found)


def in_sequence(blocks: Iterable[Block], heading: str = "h3") -> Iterator[Markup]:
    """Yield the blocks as parts of one card, each under its title if it has one."""
    for block in blocks:
        if block.title:
            yield tag(heading, block.title)
        yield drawn(block)


def drawn(block: Block) -> Markup:
    """Return a block without its title."""
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Facts):
        return tag(
            "dl",
            *(tag(name, it) for fact in block.facts for name, it in zip(("dt", "dd"), fact, strict=True)),
        )
    return _lines(block)


def cell_class(cell: Cell) -> str:
    """Return the class that colours a cell. Growth has its own, since amber means that a look is needed."""
    return "grew" if isinstance(cell, Delta) and cell.bytes > 0 else cell_tone(cell)


def _lines(block: Lines) -> Markup:
    if block.verbatim:
        return tag("pre", Markup("\n".join(map(text, block.lines))))
    label = [tag("b", f"{block.label}: ", class_=block.tone)] if block.label else []
    return tag("div", *(tag("p", *label, line) for line in block.lines))


def _table(table: Table) -> Markup:
    head = (tag("th", name, class_=side) for name, side in zip(table.headers, table.sides, strict=False))
    rows = (each for place, row in enumerate(table.rows) for each in _rows(table, place, row))
    caption = [tag("p", table.caption)] if table.caption else []
    return tag(
        "div", *caption, tag("table", tag("thead", tag("tr", *head)), tag("tbody", *rows)), class_="wide"
    )


def _rows(table: Table, place: int, row: Sequence[Cell]) -> Iterator[Markup]:
    """Yield a row, and after it the hidden one that it opens to, if it does."""
    cells = list(map(_cell, row, table.sides))
    inside = list(in_sequence(table.opens(place))) if table.opens else []
    if not inside:
        yield tag("tr", *cells)
        return
    button = tag("button", cell_text(row[0]), type="button", aria_expanded="false")
    yield tag("tr", tag("td", button, class_=table.sides[0]), *cells[1:], class_="opens")
    yield tag("tr", tag("td", *inside, colspan=len(cells)), class_="opened", hidden="")


def _cell(cell: Cell, side: str) -> Markup:
    words = cell_text(cell)
    long = " long" if len(words) > _LONG else ""
    if isinstance(cell, Nested):
        return tag("td", words, class_=f"l nested{long}", style=f"--depth:{cell.depth}")
    return tag("td", words, class_=f"{side} {cell_class(cell)}{long}")
