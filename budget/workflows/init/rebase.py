"""Decide the new text of each limit and warning level, with regard to whatever else in the file shares it."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction

from budget.config import Config
from budget.config.entry import Entry, Fields
from budget.config.rewrite import Keys, Scalar, SettingsFile, leaves
from budget.config.settings import RUN_LIMITS
from budget.config.user_boards import choose_board, read_boards
from budget.errors import listed, printable
from budget.target import round_up
from budget.units import KIB, parse_size
from budget.workflows.init.proposed_limits import Need

_LEVEL_PRECISION = 200  # a warning level may be a 200th too high, to be a round number
_MOST_NAMES = 8
# A figure as it is written: its sign or 0x, its digits, a space, its prefix, and its unit.
_SPELLING = re.compile(r"(\+?(?:0x)?)((?<=x)[0-9a-f_]+|.*[0-9])(\s*)([kmg]?)(.*)", re.IGNORECASE)
_SMALLER = str.maketrans("gGmMkK", "mMkK  ")
_MOST_DECIMALS = 2


class Rebase:
    """The changes to one file, for the board in use."""

    def __init__(self, file: SettingsFile, config: Config) -> None:
        self.file, self.board = file, config.board.name if config.board else ""
        top = Fields(file.document.items())
        boards, own = read_boards(top.section("boards"))
        names = (self.board, *own, top.read("board", lambda entry: choose_board(entry, boards), self.board))
        # What holds on each board that the file names. An entry's own keys say where it is written.
        self._settings = {
            name: Fields(file.document.overlaid(own.get(name, Entry())).items()) for name in names
        }
        self.has_rivals = len(self._settings) > 1
        self.values: dict[Scalar, str] = {}
        self.figures: dict[Scalar, str | None] = {}  # for the comments that give today's

    def limits(self, needs: Mapping[Keys, Need]) -> Iterator[str]:
        """Decide each limit, and say what becomes of it."""
        for scalar, uses in self._uses("limits").items():
            own = {keys: entry for board, keys, entry in uses if board == self.board}
            if not (own and own.keys() <= needs.keys()):
                continue
            others = listed(
                list(dict.fromkeys(board for board, *_ in uses if board != self.board)), _MOST_NAMES
            )
            remark = self._decide(scalar, {keys: needs[keys] for keys in own}, others)
            for keys, entry in own.items():
                today = needs[keys].today
                yield self._line(entry, today and f"today {today}", remark or needs[keys].remark)

    def levels(self) -> Iterator[str]:
        """Move each warning level with its limit, on whichever board, and say what becomes of it."""
        for scalar, uses in self._uses("warn").items():
            _, keys, entry = uses[0]
            factors = {self._factor(board, way) for board, way, _ in uses}
            if factors == {1} or not (_is_figure(entry) and entry.parse(_parser(keys))):
                continue
            remark = self._obstacle(scalar, "warn")
            if not remark and len(factors) > 1:
                remark = "it also serves a limit that has not changed in the same proportion"
            if not remark:
                level = math.ceil(entry.parse(_parser(keys)) * factors.pop())
                self.values[scalar] = respell(scalar.text, level, _parser(keys), level // _LEVEL_PRECISION)
            yield self._line(entry, remark or "in proportion to its limit")

    def amounts(self, section: str) -> dict[Keys, int]:
        """Return the figures that have changed for the board in use."""
        scalars = ((keys, self.file.scalars[entry.keys]) for keys, entry in self._leaves(self.board, section))
        return {keys: _parser(keys)(self.values[each]) for keys, each in scalars if each in self.values}

    def _decide(self, scalar: Scalar, needs: Mapping[Keys, Need], others: str) -> str:
        """Set one value, which an anchor may give to several limits. Returns what has to be said of it."""
        keys, most = max(needs.items(), key=lambda item: item[1].new or 0)
        if not others:
            self.figures[scalar] = most.today
        if most.new is None or not isinstance(most.old, int):
            return ""
        if any(need.new is None for need in needs.values()):
            return f"an anchor ties {_dotted(*needs)} together, and not all of them can be re-based"
        new = int(min(most.new, *(max(need.room, most.old) for need in needs.values())))
        if new == most.old:
            return ""
        if obstacle := self._obstacle(scalar, "limits"):
            return obstacle
        text = respell(scalar.text, new, _parser(keys))
        if others and new < most.old:
            return f"{text} would do here, but it is also the limit of {others}, which may need more"
        self.values[scalar], self.figures[scalar] = text, most.today
        tie = f"an anchor ties {_dotted(*needs)} together" if len(needs) > 1 else ""
        return "; ".join(
            filter(None, (most.remark, tie, others and f"this also loosens the gate of {others}"))
        )

    def _obstacle(self, scalar: Scalar, section: str) -> str:
        """Return why a value of this section cannot be changed, or nothing if it can."""
        ways = (keys for keys, each in self.file.scalars.items() if each == scalar)
        if foreign := [keys for keys in ways if keys[2 if keys[0] == "boards" else 0] != section]:
            return f"through an anchor it is also {_dotted(*foreign)}"
        return "" if scalar.text else "write it on one line, without escapes, to have it re-based"

    def _factor(self, board: str, level: Keys) -> Fraction:
        """Return the factor by which the limit of a warning level has changed.

        A region's name may be in any letter case.
        """
        for keys, entry in self._leaves(board, "limits"):
            new = self.values.get(self.file.scalars[entry.keys])
            if (
                new
                and _dotted(keys).lower() == _dotted(level).lower()
                and (old := entry.parse(_parser(keys)))
            ):
                return Fraction(_parser(keys)(new), old)
        return Fraction(1)

    def _uses(self, section: str) -> dict[Scalar, list[tuple[str, Keys, Entry]]]:
        """Return each value of a section, with the boards on which it holds and what it is there."""
        uses: dict[Scalar, list[tuple[str, Keys, Entry]]] = {}
        for board in self._settings:
            for keys, entry in self._leaves(board, section):
                uses.setdefault(self.file.scalars[entry.keys], []).append((board, keys, entry))
        return uses

    def _leaves(self, board: str, section: str) -> list[tuple[Keys, Entry]]:
        return [(keys, e) for keys, e in leaves(self._settings[board].section(section)).items() if e.value]

    def _line(self, entry: Entry, *remarks: str | None) -> str:
        new, said = self.values.get(self.file.scalars[entry.keys]), "; ".join(filter(None, remarks))
        change = f"goes from {entry.text()} to {new}" if new else f"stays at {entry.text()}"
        return f"{_dotted(entry.keys)} {change} ({said})."


def _parser(keys: Keys) -> Callable[[str], int]:
    return parse_size if keys[1:] else RUN_LIMITS[keys[0]]


def _is_figure(entry: Entry) -> bool:
    """Whether a value is neither a percentage nor `none`."""
    return "%" not in entry.text() and not entry.text().isalpha()


def _dotted(*ways: Keys) -> str:
    return listed([printable(".".join(keys)) for keys in ways], _MOST_NAMES)


def respell(old: str, figure: int, parse: Callable[[str], int], slack: int = 0) -> str:
    """Write `figure`, or up to `slack` more, in the unit of `old`, or the largest below it that will do."""
    return next(
        (text for text in _spellings(old, figure, parse) if parse(text) <= figure + slack), str(figure)
    )


def _spellings(old: str, figure: int, parse: Callable[[str], int]) -> Iterator[str]:
    found = _SPELLING.fullmatch(old)
    if not found:
        return
    start, digits, space, prefix, unit = found.groups()
    is_hex, separator = "x" in start.lower(), "".join(re.findall(r"[^\w.]|_", digits)[:1])

    def whole(number: int) -> str:
        if not is_hex:
            return f"{number:_}".replace("_", separator)
        width = len(digits) if digits[0] == "0" else 1
        return f"{number:0{width}{separator}{'x' if digits.islower() else 'X'}}"

    if not prefix:
        yield f"{start}{whole(figure)}{space}{unit}"
    while prefix:
        size = parse(f"1{prefix}")
        for places in range(1 if is_hex else _MOST_DECIMALS + 1):
            number, fraction = divmod(round_up(figure * 10**places, size) // size, 10**places)
            decimals = f".{fraction:0{places}}" if places else ""
            yield f"{start}{whole(number)}{decimals}{space}{prefix}{unit}"
        prefix = prefix.translate(_SMALLER).strip()
        prefix = prefix.lower() if prefix == "K" and parse("1K") != KIB else prefix  # a count's k is 1000
