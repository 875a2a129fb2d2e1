"""Put the page together: the blocks of every format, the pictures, the styles and the script."""

import base64
import hashlib
from collections.abc import Iterator
from importlib import resources

from msgspec.structs import replace

from budget import __version__
from budget.records.report import Report
from budget.report.blocks import Block, Lines
from budget.report.formats.html import bars, symbols, treemap, trend
from budget.report.formats.html.arena import arena_chart
from budget.report.formats.html.blocks import cards, drawn, in_sequence
from budget.report.formats.html.markup import Markup, tag
from budget.report.sections import failure, history, whole
from budget.report.sections.change import change_summary
from budget.report.sections.layers import layer_tables

_SCRIPTS = ("page.js", "focus.js", "tip.js", "tables.js", "treemap.js", "symbols.js")


def to_html(report: Report) -> str:
    """Return the report as one page of ASCII, with its styles and its script inside it."""
    style, script = _asset("page.css"), "".join(map(_asset, _SCRIPTS))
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
        tag("main", *_pictures(report), *cards(_rest(report))),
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
    title = tag("h1", whole.title(report), class_=whole.tone(report))
    about = tag("div", *map(drawn, whole.heading(report)), class_="about")
    outcome = (
        tag("div", drawn(lines), class_=f"outcome {lines.tone}")
        for lines in reversed(list(whole.outcome(report)))
    )
    return tag("header", title, *bars.totals(report), *_failure(report), *outcome, about, bars.colours())


def _failure(report: Report) -> Iterator[Markup]:
    """Yield what broke, and under it the cause and the remedy, which stand side by side if there is room."""
    parts: dict[str, Iterator[Block]] = {
        "broke bad": failure.broke(report),
        "why": failure.why(report),
        "cure": failure.cure(report),
    }
    for name, blocks in parts.items():
        if inside := list(in_sequence(blocks, "h2")):
            yield tag("div", *inside, class_=f"outcome {name}")


def _pictures(report: Report) -> Iterator[Markup]:
    yield from trend.trends(report)
    yield from cards(history.blocks(report))
    top = [*bars.limits(report), *bars.changes(report)]
    if top:
        yield tag("div", *top, class_="pair")
    yield from treemap.treemap(report)
    yield from symbols.symbols(report)
    for model in report.models or ():
        yield from arena_chart(model)


def _rest(report: Report) -> Iterator[Block]:
    """Yield the blocks that the pictures do not show already, and each model's layers."""
    summary = [change_summary(report.change)] if report.change else None
    for block in whole.body(replace(report, limits=None, history=None)):
        if not (isinstance(block, Lines) and block.lines == summary):
            yield block
    # The other formats have the layers only in an explanation.
    for model in report.models or ():
        if not model.explanation:
            yield from layer_tables(model)
