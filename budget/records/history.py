"""How a firmware's figures went from one stored report to the next."""

from budget.frozen import frozen


@frozen
class HistoryRow:
    label: str
