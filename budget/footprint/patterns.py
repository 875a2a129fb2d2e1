"""Match files and symbols against the components that the user defines."""

import re
from collections.abc import Sequence
from fnmatch import translate

from budget.config.settings import Component
from budget.linkmap.image import Piece
from budget.symbols import plain_name


class Patterns:
    """The first component with a matching pattern wins."""

    def __init__(self, components: Sequence[Component]) -> None:
        self._symbols = [(c.name, _any_of(c.symbols)) for c in components if c.symbols]
        self._files = [(c.name, _any_path(c.archives), _any_path(c.objects)) for c in components]
        self.has_symbols = bool(self._symbols)
        self._by_file: dict[tuple[str, str], str | None] = {}

    def by_symbol(self, piece: Piece) -> str | None:
        if not piece.symbol:
            return None
        names = [name for symbol in (piece.symbol, *piece.aliases) for name in (plain_name(symbol), symbol)]
        return next((name for name, pattern in self._symbols if any(map(pattern.match, names))), None)

    def by_file(self, piece: Piece) -> str | None:
        file = piece.archive, piece.object
        if file not in self._by_file:
            matches = (
                name
                for name, archives, objects in self._files
                if (piece.archive and archives.match(f"/{piece.archive}"))
                or objects.match(f"/{piece.object}")
            )
            self._by_file[file] = next(matches, None)
        return self._by_file[file]


def _any_of(patterns: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


def _any_path(patterns: Sequence[str]) -> re.Pattern[str]:
    return _any_of(["*/" + pattern.replace("\\", "/").removeprefix("./").lstrip("/") for pattern in patterns])
