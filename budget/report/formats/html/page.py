"""Put the page together: the blocks of every format, the pictures, the styles and the script."""

import base64
import hashlib
from collections.abc import Iterable, Iterator
from importlib import resources

from budget import __version__
from budget.records.report import Report
from budget.report.blocks import Block, Cell, Facts, Lines, Nested, Table, cell_text, cell_tone
from budget.report.formats.html import bars, symbols, treemap, trend
from budget.report.formats.html.arena import arena_chart
from budget.report.formats.html.markup import Markup, tag, text
from budget.report.sections import whole


def to_html(report: Report) -> str:
    """Return the report as one page of ASCII, with its styles and its script inside it."""
    style, script = _asset("page.css"), _asset("page.js") + _asset("symbols.js")
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    # Should a name ever get past the escaping, it could still neither run nor load anything.
    policy = f"default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{digest}'"
    head = (
        '<meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        tag("title", whole.title(report)),
        tag("style", Markup(style)),
    )
    body = (
        _header(report),
        tag("main", *_pictures(report), *_cards(whole.body(report))),
        tag("footer", f"budget {__version__}. Sizes are bytes."),
        tag("div", id="tip", role="tooltip", hidden=""),
        tag("script", Markup(script)),
    )
    page = "\n".join(("<!DOCTYPE html>", '<html lang="en">', "<head>", *head, "</head>", "<body>", *body))
    # Character references keep the page right whatever encoding stdout has.
    return f"{page}\n</body>\n</html>\n".encode("ascii", "xmlcharrefreplace").decode()


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath(name).read_text(encoding="ascii")


def _header(report: Report) -> Markup:
    about = tag(
        "div",
        tag("h1", whole.title(report), class_=whole.TONES[report.outcome]),
        *map(_lines, whole.heading(report)),
        class_="about",
    )
    outcome = (
        tag("div", _lines(lines), class_=f"outcome {lines.tone}")
        for lines in reversed(list(whole.outcome(report)))
    )
    return tag("header", about, *bars.totals(report), *outcome)


def _pictures(report: Report) -> Iterator[Markup]:
    yield from trend.trends(report)
    top = [*bars.limits(report), *bars.changes(report)]
    if top:
        yield tag("div", *top, class_="pair")
    yield from treemap.treemap(report)
    for model in report.models or ():
        yield from arena_chart(model)
    yield from symbols.symbols(report)


def _cards(blocks: Iterable[Block]) -> Iterator[Markup]:
    """Return the blocks as cards. A block with no title continues the card before it."""
    cards: list[list[Markup]] = []
    for block in blocks:
        if block.title or not cards:
            cards.append([tag("h2", block.title)] if block.title else [])
        cards[-1].append(_block(block))
    return (tag("section", *card) for card in cards)


def _block(block: Block) -> Markup:
    if isinstance(block, Table):
        return _table(block)
    if isinstance(block, Facts):
        return tag(
            "dl",
            *(tag(name, it) for fact in block.facts for name, it in zip(("dt", "dd"), fact, strict=True)),
        )
    return _lines(block)


def _lines(block: Lines) -> Markup:
    if block.verbatim:
        return tag("pre", Markup("\n".join(map(text, block.lines))))
    label = [tag("b", f"{block.label}: ", class_=block.tone)] if block.label else []
    return tag("div", *(tag("p", *label, line) for line in block.lines))


def _table(table: Table) -> Markup:
    head = (tag("th", name, class_=side) for name, side in zip(table.headers, table.sides, strict=False))
    rows = (tag("tr", *map(_cell, row, table.sides)) for row in table.rows)
    caption = [tag("p", table.caption)] if table.caption else []
    return tag(
        "div", *caption, tag("table", tag("thead", tag("tr", *head)), tag("tbody", *rows)), class_="wide"
    )


def _cell(cell: Cell, side: str) -> Markup:
    if isinstance(cell, Nested):
        return tag("td", cell.text, class_="nested", style=f"padding-left:{cell.depth * 1.5}em")
    return tag("td", cell_text(cell), class_=f"{side} {cell_tone(cell)}")
