"""HTML in which everything is escaped unless it is known to be markup."""

import html

from budget.report.blocks import one_line


class Markup(str):
    """Text that is already HTML."""

    __slots__ = ()


def text(content: str) -> Markup:
    """Return text as HTML: escaped and on one line, unless it is markup already."""
    return content if isinstance(content, Markup) else Markup(html.escape(one_line(content)))


def tag(name: str, /, *children: str, **attributes: object) -> Markup:
    """Return an element. In an attribute's name `_` stands for `-`, and is dropped from the end: `class_`."""
    pairs = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{text(value if isinstance(value, str) else str(value))}"'
        for key, value in attributes.items()
    )
    return Markup(f"<{name}{pairs}>{''.join(map(text, children))}</{name}>")


def tip(*lines: str) -> Markup:
    """Return the value of `data_tip`, which the script shows on hover and on focus.

    The first line is its title.
    """
    return Markup("&#10;".join(text(line) for line in lines if line))
