"""Tables in plain text, for a terminal and for Markdown."""

from collections.abc import Sequence

from budget.report.blocks import Table


def tabulated(table: Table, rows: Sequence[list[str]], headers: list[str], style: str) -> str:
    """Return the table, whose cells are `rows` by now, in one of tabulate's styles."""
    from tabulate import tabulate  # a tenth of `budget arena`, whose report has no table as a rule

    full = [row + [""] * (len(headers) - len(row)) for row in rows or [[]]]
    sides = ["left" if side == "l" else "right" for side in table.sides]
    return tabulate(full, headers, style, colalign=sides, disable_numparse=True)
