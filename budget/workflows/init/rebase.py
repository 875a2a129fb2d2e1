"""Decide the new text of each limit and warning level, with regard to whatever else in the file shares it."""

import json
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import reduce
from typing import NamedTuple

from budget.config import Config
from budget.config.entry import Entry, Fields, fold
from budget.config.rewrite import Keys, Scalar, SettingsFile, leaves
from budget.config.settings import RUN_LIMITS
from budget.config.user_boards import choose_board, read_boards
from budget.config.variants import layers_of, variant_layer, variants_in
from budget.errors import listed, printable
from budget.target import round_up
from budget.units import KIB, format_time, parse_size, parse_time
from budget.workflows.init.proposed_limits import Need

_LEVEL_PRECISION = 200  # a warning level may be a 200th too high, to be a round number
_MOST_NAMES = 8
# A figure as it is written: its sign or 0x, its digits, a space, its prefix, and its unit.
_SPELLING = re.compile(r"(\+?(?:0x)?)((?<=x)[0-9a-f_]+|.*[0-9])(\s*)([kmg]?)(.*)", re.IGNORECASE)
_SMALLER = str.maketrans("gGmMkK", "mMkK  ")
_MOST_DECIMALS = 2


class _Build(NamedTuple):
    """A board and a variant. Either may be empty."""

    board: str
    variant: str


class Rebase:
    """The changes to one file, for the board and the variant in use."""

    def __init__(self, file: SettingsFile, config: Config) -> None:
        self.file, self.build = file, _Build(config.board.name if config.board else "", config.variant or "")
        self._built = config.board if config.board and config.board.is_from_build else None
        self._settings = dict(self._builds())
        self.has_rivals = len({build.board for build in self._settings}) > 1
        self.values: dict[Scalar, str] = {}
        self.figures: dict[Scalar, str | None] = {}  # for the comments that give today's

    def detach(self, needs: Mapping[Keys, Need]) -> None:
        """Copy into the variant each inherited limit that has to change, and its warning level."""
        if not self.build.variant:
            return
        moving = {_dotted(k).lower() for k, n in needs.items() if n.new is not None and n.new != n.old}
        home = self._home()
        for section in ("warn", "limits"):  # each is added above those that are there
            for keys, entry in reversed(self._leaves(self.build, section)):
                if _dotted(keys).lower() in moving and _is_figure(entry) and "variants" not in entry.keys:
                    # A comma would end the value inside { }.
                    text = json.dumps(entry.text()) if "," in entry.text() else entry.text()
                    self.file.add((*home, section, *keys), text)
        self._settings = dict(self._builds())

    def limits(self, needs: Mapping[Keys, Need]) -> Iterator[str]:
        """Decide each limit, and say what becomes of it."""
        for scalar, uses in self._uses("limits").items():
            own = {keys: entry for build, keys, entry in uses if build == self.build}
            if not (own and own.keys() <= needs.keys()):
                continue
            others = [build for build in dict.fromkeys(each for each, *_ in uses) if build != self.build]
            remark = self._decide(scalar, {keys: needs[keys] for keys in own}, others)
            for keys, entry in own.items():
                today = needs[keys].today
                yield self._line(entry, today and f"today {today}", remark or needs[keys].remark)

    def levels(self) -> Iterator[str]:
        """Move each warning level with its limit, in whichever build, and say what becomes of it."""
        for scalar, uses in self._uses("warn").items():
            _, keys, entry = uses[0]
            factors = {self._factor(build, way) for build, way, _ in uses}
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
        """Return the figures that have changed for the build in use."""
        scalars = ((keys, self.file.scalars[entry.keys]) for keys, entry in self._leaves(self.build, section))
        return {keys: _parser(keys)(self.values[each]) for keys, each in scalars if each in self.values}

    def _builds(self) -> Iterator[tuple[_Build, Fields]]:
        """Yield what holds in each build that the file names. An entry's own keys say where it is written."""
        common, name = self.file.document, self.build.board
        top = Fields(common.items())
        boards, own = read_boards(top.section("boards"), self._built)
        for board in (name, *own, top.read("board", lambda entry: choose_board(entry, boards), name)):
            section = own.get(board, Entry())
            listed_here = variants_in(common, section)
            if self.build.variant:
                listed_here[fold(self.build.variant)] = self.build.variant
            for variant in ("", *listed_here.values()):
                layers = layers_of(common, section, variant)
                yield _Build(board, variant), Fields(reduce(Entry.overlaid, layers).items())

    def _home(self) -> Keys:
        """Return the way to the variant's own settings: under the board, if the file has settings for it."""
        common = self.file.document
        sections = Fields(common.items()).section("boards").items().items()
        board = next((entry for name, entry in sections if fold(name) == fold(self.build.board)), None)
        is_own = board and (self.has_rivals or board.items().keys() & {"limits", "warn", "variants"})
        owner = board if board and is_own else common
        return variant_layer(owner, self.build.variant).keys or (*owner.keys, "variants", self.build.variant)

    def _decide(self, scalar: Scalar, needs: Mapping[Keys, Need], sharers: Sequence[_Build]) -> str:
        """Set one value, which an anchor may give to several limits. Returns what has to be said of it."""
        others = listed(list(dict.fromkeys(map(self._title, sharers))), _MOST_NAMES)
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
        if self.build.variant and any(each.variant != self.build.variant for each in sharers):
            return f"it is also the limit of {others}: give the variant its own, of {text}"
        if others and new < most.old:
            return f"{text} would do here, but it is also the limit of {others}, which may need more"
        self.values[scalar], self.figures[scalar] = text, most.today
        tie = f"an anchor ties {_dotted(*needs)} together" if len(needs) > 1 else ""
        return "; ".join(
            filter(None, (most.remark, tie, others and f"this also loosens the gate of {others}"))
        )

    def _title(self, other: _Build) -> str:
        """Return what sets another build apart from the one in use."""
        if other.board != self.build.board:
            return other.board
        return other.variant or "a build without a variant"

    def _obstacle(self, scalar: Scalar, section: str) -> str:
        """Return why a value of this section cannot be changed, or nothing if it can."""
        ways = (keys for keys, each in self.file.scalars.items() if each == scalar)
        if foreign := [keys for keys in ways if _section(keys) != section]:
            return f"through an anchor it is also {_dotted(*foreign)}"
        return "" if scalar.text else "write it on one line, without escapes, to have it re-based"

    def _factor(self, build: _Build, level: Keys) -> Fraction:
        """Return the factor by which the limit of a warning level has changed.

        A region's name may be in any letter case.
        """
        for keys, entry in self._leaves(build, "limits"):
            new = self.values.get(self.file.scalars[entry.keys])
            if (
                new
                and _dotted(keys).lower() == _dotted(level).lower()
                and (old := entry.parse(_parser(keys)))
            ):
                return Fraction(_parser(keys)(new), old)
        return Fraction(1)

    def _uses(self, section: str) -> dict[Scalar, list[tuple[_Build, Keys, Entry]]]:
        """Return each value of a section, with the builds in which it holds and what it is there."""
        uses: dict[Scalar, list[tuple[_Build, Keys, Entry]]] = {}
        for build in self._settings:
            for keys, entry in self._leaves(build, section):
                uses.setdefault(self.file.scalars[entry.keys], []).append((build, keys, entry))
        return uses

    def _leaves(self, build: _Build, section: str) -> list[tuple[Keys, Entry]]:
        return [(keys, e) for keys, e in leaves(self._settings[build].section(section)).items() if e.value]

    def _line(self, entry: Entry, *remarks: str | None) -> str:
        new, said = self.values.get(self.file.scalars[entry.keys]), "; ".join(filter(None, remarks))
        change = f"goes from {entry.text()} to {new}" if new else f"stays at {entry.text()}"
        return f"{_dotted(entry.keys)} {change} ({said})."


def _section(keys: Keys) -> str:
    """Return the section that a value is in, below any board and variant."""
    return _section(keys[2:]) if keys[0] in ("boards", "variants") and keys[2:] else keys[0]


def _parser(keys: Keys) -> Callable[[str], int]:
    return parse_size if keys[1:] else RUN_LIMITS[keys[0]]


def _is_figure(entry: Entry) -> bool:
    """Whether a value is neither a percentage nor `none`."""
    return "%" not in entry.text() and not entry.text().isalpha()


def _dotted(*ways: Keys) -> str:
    return listed([printable(".".join(keys)) for keys in ways], _MOST_NAMES)


def respell(old: str, figure: int, parse: Callable[[str], int], slack: int = 0) -> str:
    """Write `figure`, or up to `slack` more, in the unit of `old`, or the largest below it that will do."""
    if parse is parse_time:
        return format_time(figure).replace(",", "")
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
