"""The report as GitHub- and GitLab-flavoured Markdown, for a pull request or a job summary."""

import html
import re
from collections.abc import Iterator, Sequence

from budget.records.report import Report
from budget.report.blocks import Block, Cell, Facts, Lines, Nested, Table, cell_text, cell_tone, one_line
from budget.report.formats.tables import tabulated
from budget.report.sections import change, failure, history, whole
from budget.report.sections.brief import need_line, saving_line

_MOST_BYTES = 64_000  # a comment on GitHub holds 65,536 characters, and a workflow adds a few of its own
_MOST_ROWS = 100
_MOST_HISTORY = 60
_FOLD = "\n<details><summary>The full report</summary>\n{}\n</details>\n"
_CUT_SHORT = "This report was cut short to fit a comment. The text and HTML formats show all of it."

# Words that could be read as markup, or as a link, a mention, an issue or an emoji. An underscore between
# letters is safe, and so is a colon that ends a word or comes before a line number.
_MARKUP = re.compile(r"[\\`*\[\]<>|~&$@#!^{}]|(?<![^\W_])_|_(?![^\W_])|:(?!$|\d+\):$)|(?i:www\.)|%\d")
_OPENS_BLOCK = re.compile(r"[-+=/]|\d+[.)]")  # a list, a heading's underline, or a GitLab quick action


def to_markdown(report: Report) -> str:
    """Return the report as Markdown, with the verdict first and the details folded away at the end.

    It always fits a comment on GitHub.
    """
    title = f"## {_text(whole.title(report))}\n"
    shown, folded = _parts(report)
    # The tables of a history have long rows, and share the room.
    shares = [table.title for table in history.blocks(report)]
    most_rows = dict.fromkeys(shares, max(1, _MOST_HISTORY // max(1, len(shares))))
    blocks = (*shown, *folded)
    sized = [(b, most_rows.get(b.title, _MOST_ROWS) if isinstance(b, Table) else _length(b)) for b in blocks]

    def whole_text(texts: Sequence[str]) -> str:
        rest = "".join(texts[len(shown) :])
        return title + "".join(texts[: len(shown)]) + (_FOLD.format(rest) if rest else "")

    text = whole_text([_drawn(block, most) for block, most in sized])
    if _size(text) <= _MOST_BYTES:
        return text
    ending = f"\n{_CUT_SHORT}\n"
    return whole_text(list(_cut_short(sized, _MOST_BYTES - _size(title + _FOLD + ending)))) + ending


def _parts(report: Report) -> tuple[list[Block], list[Block]]:
    """Return the blocks that a reader sees at once, and those that are folded away.

    The verdict on a firmware comes with its change alone. Any other report is there for its tables.
    """
    broke = (block._replace(title="") for block in failure.broke(report))
    outcome = list(reversed(list(whole.outcome(report))))
    shown: list[Block] = [*broke, *failure.why(report), *failure.cure(report), *outcome]
    rest = [*whole.heading(report), *sorted(whole.body(report), key=_is_folded)]
    if report.ok and report.total:
        shown.append(Lines([*need_line(report), *saving_line(report)]))
        changes = list(change.overview(report))
        return [*shown, *changes], [block for block in rest if block not in changes]
    return (
        ([*shown, *rest], [])
        if report.ok or report.builds or report.history or report.fits
        else (shown, rest)
    )


def _cut_short(sized: Sequence[tuple[Block, int]], room: int) -> Iterator[str]:
    """Yield as much of each block as fits a third of the room that is left. So the first get the most."""
    for block, most in sized:
        while most and _size(text := _drawn(block, most)) > (room // 3 if most > 1 else room):
            most //= 2
        room -= _size(text) if most else 0
        yield text if most else ""


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))


def _length(block: Facts | Lines) -> int:
    return len(block.facts if isinstance(block, Facts) else block.lines)


def _drawn(block: Block, most: int) -> str:
    """Return a block with at most this many of its rows or lines, and the number of the rest."""
    if not isinstance(block, Table) and _length(block) > most:
        rest = f"{_length(block) - most:,} more"
        if isinstance(block, Facts):
            block = block._replace(facts=[*block.facts[:most], ("and", rest)])
        else:
            block = block._replace(lines=[*block.lines[:most], f"and {rest}"])
    return "".join(f"\n{part}\n" for part in _block(block, most))


def _is_folded(block: Block) -> bool:
    return not isinstance(block, Lines) and block.detail


def _block(block: Block, most_rows: int) -> Iterator[str]:
    if isinstance(block, Table):
        content = [*filter(None, [_line(block.caption)]), _table(block, most_rows)]
    elif isinstance(block, Facts):
        content = ["\n".join(f"- **{_text(label)}** {_text(text)}" for label, text in block.facts)]
    else:
        content = [_lines(block)]
    if _is_folded(block):
        title = html.escape(one_line(block.title or "Details"))
        content = [f"<details><summary>{title}</summary>", *content, "</details>"]
    elif block.title:
        content.insert(0, f"### {_text(block.title)}")
    yield from filter(None, content)


def _lines(block: Lines) -> str:
    if block.verbatim:
        text = "\n".join(map(one_line, block.lines))
        fence = _fence(text, 3)
        return f"{fence}text\n{text}\n{fence}"
    if block.label:
        return "\n".join(f"- **{_text(block.label)}:** {_text(line)}" for line in block.lines)
    return "  \n".join(map(_line, block.lines))


def _table(table: Table, most_rows: int) -> str:
    rows = [[_cell(cell) for cell in row] for row in table.rows[:most_rows]]
    if len(table.rows) > most_rows:
        rows.append([f"{len(table.rows) - most_rows:,} more rows"])
    return tabulated(table, rows, list(map(_cell, table.headers)), "pipe")


def _cell(cell: Cell) -> str:
    # A table is split at its bars before anything else is read, so one needs its backslash even in code.
    text = _text(cell_text(cell)).replace("|", "\\|")
    if isinstance(cell, Nested):
        return "&emsp;" * cell.depth + text
    return f"**{text}**" if text and cell_tone(cell) == "bad" else text


def _line(text: str) -> str:
    text = _text(text)
    opening = _OPENS_BLOCK.match(text)
    return f"{text[: opening.end() - 1]}\\{text[opening.end() - 1 :]}" if opening else text


def _text(text: str) -> str:
    """Return text as Markdown, with whatever is not plain words in a code span.

    Backslashes would not stop a mention or a link.
    """
    words = one_line(text).split()
    marked = [index for index, word in enumerate(words) if word != "->" and _MARKUP.search(word)]
    # Neighbours share a span, which keeps most of a C++ signature in one.
    for index in reversed(marked):
        if index - 1 in marked:
            words[index - 1 : index + 1] = [f"{words[index - 1]} {words[index]}"]
        else:
            fence = _fence(words[index], 1)
            pad = " " if "`" in words[index] else ""
            words[index] = f"{fence}{pad}{words[index]}{pad}{fence}"
    return " ".join(words)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
