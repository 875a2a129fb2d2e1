"""How far a limit lies above today's figure."""

from budget.config.entry import from_flags
from budget.target import round_up
from budget.units import KIB, Amount, parse_amount, share_of

DEFAULT_HEADROOM = "10%"


def read_headroom(text: str) -> Amount:
    """Return the bytes or the percentage that --headroom gives. An error names the flag."""
    return from_flags(text, ("headroom",)).parse(parse_amount)


def with_headroom(figure: int, headroom: Amount, step: int = KIB) -> int:
    """Return a figure plus its headroom, rounded up to a whole step unless no headroom is wanted."""
    spare = share_of(headroom, figure)
    return round_up(figure + spare, step) if spare else figure
