"""A setting together with the place where it was written, so that any complaint can name that place."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple, TypeVar

from budget.errors import BudgetError, printable, suggest
from budget.files import expand_home

T = TypeVar("T")
Word = TypeVar("Word", bound=str)

BACKSLASH_FIX = "Between double quotes a backslash starts an escape: use single quotes or forward slashes."

_TRUTH = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}


class Entry(NamedTuple):
    """A value of the settings, which is text, a list or a mapping, with the place where it was written.

    Text stays as it was typed: YAML would read 010 as 8 and `no` as false. Each method that reads the value
    raises a BudgetError that names this place if the value will not do.
    """

    value: "str | tuple[Entry, ...] | Mapping[str, Entry] | None" = None
    keys: tuple[str, ...] = ()  # the way to it from the top of the file
    file: Path | None = None  # None for a flag
    line: int | None = None

    def error(self, fault: str, fix: str = "") -> BudgetError:
        """Return an error that names this entry's file, line and keys, for the caller to raise."""
        place = (f"line {self.line}" if self.line else "", printable(".".join(self.keys)))
        return BudgetError(fault, file=self.file, place=": ".join(filter(None, place)), fix=fix)

    def items(self) -> Mapping[str, "Entry"]:
        """Return the value as a mapping whose keys the user chooses. A missing value is an empty one."""
        if self.value is None:
            return {}
        if isinstance(self.value, Mapping):
            return self.value
        found = f"'{printable(self.value, 40)}'" if isinstance(self.value, str) else "a list"
        raise self.error(
            f"expected keys with values, but found {found}",
            "Write each as 'key: value', with a space after the colon and no dash in front.",
        )

    def fields(self, *known: str) -> "Fields":
        """Return the value as a mapping whose keys must be among `known`."""
        if isinstance(self.value, str) and ":" not in self.value and self.keys:
            raise self.error(
                f"expected keys with values, but found '{printable(self.value, 40)}'",
                f"Write {{KEY: VALUE}}, where KEY is one of: {', '.join(known)}.",
            )
        for key, entry in self.items().items():
            if key not in known:
                raise entry.error("unknown key", _key_fix(key, entry, known))
        return Fields(self.items())

    def text(self) -> str:
        """Return the value as one piece of text, stripped. It must not be empty."""
        if not isinstance(self.value, str | None):
            raise self.error("expected a single value, but found several", "Write it as 'key: value'.")
        if not self.value or not self.value.strip():
            raise self.error("the value is missing", "Give one, or remove the key.")
        return self.value.strip()

    def parse(self, parser: Callable[[str], T]) -> T:
        """Return what `parser` makes of the text. An error of the parser's is given this entry's place."""
        text = self.text()
        try:
            return parser(text)
        except BudgetError as error:
            raise self.error(error.fault, error.fix) from None

    def choice(self, choices: Iterable[Word], what: str) -> Word:
        """Return the one of `choices` that the text names, in any letter case, with - or _."""
        by_folded = {fold(choice): choice for choice in choices}
        text = self.text()
        if fold(text) not in by_folded:
            raise self.error(f"unknown {what} '{printable(text)}'", suggest(text, by_folded.values()))
        return by_folded[fold(text)]

    def flag(self) -> bool:
        """Return the value as a boolean. It may be written true or false, on or off, yes or no."""
        text = self.text()
        if text.lower() not in _TRUTH:
            raise self.error(f"'{printable(text)}' is neither on nor off", "Write on, off, true or false.")
        return _TRUTH[text.lower()]

    def each(self) -> tuple["Entry", ...]:
        """Return the items of a list. A single value stands for a list of one."""
        return self.value if isinstance(self.value, tuple) else (self,)

    def path(self) -> Path:
        """Return the value as a path, taken from the folder of the file that it is written in.

        Either kind of slash will do, since one file has to serve both Windows and POSIX machines.
        """
        text = self.text()
        if any(character < " " for character in text):
            raise self.error(f"the path '{printable(text)}' holds a control character", BACKSLASH_FIX)
        path = Path(text.replace("\\", "/"))
        if path.parts[:1] == ("~",):
            return expand_home(str(path))
        return self.file.parent / path if self.file else path

    def paths(self) -> tuple[Path, ...]:
        """Return a list of paths, or a single one, each read as `path` reads it."""
        return tuple(item.path() for item in self.each())

    def overlaid(self, other: "Entry") -> "Entry":
        """Return this entry with whatever `other` sets in its place, key by key."""
        if not (isinstance(self.value, Mapping) and isinstance(other.value, Mapping | None)):
            return other
        merged = dict(self.value)
        for key, entry in other.items().items():
            merged[key] = merged[key].overlaid(entry) if key in merged else entry
        return self._replace(value=merged)


class Fields(dict[str, Entry]):
    """The entries of a mapping with fixed keys, any of which may be left out."""

    def read(self, key: str, reader: Callable[[Entry], T], default: T) -> T:
        """Return what `reader` makes of a key's entry, or `default` if the key is left out."""
        return reader(self[key]) if key in self else default

    def optional(self, key: str, reader: Callable[[Entry], T]) -> T | None:
        """Return what `reader` makes of a key's entry, or None if the key is left out."""
        return reader(self[key]) if key in self else None

    def choice(self, key: str, choices: Iterable[Word], default: Word) -> Word:
        """Return the one of `choices` that a key names, or `default` if the key is left out."""
        return self[key].choice(choices, "value") if key in self else default

    def section(self, key: str) -> Entry:
        """Return a key's entry, or an empty one if the key is left out."""
        return self.get(key, Entry())


def fold(name: str) -> str:
    """Return the form in which the names of boards, cores and choices are compared."""
    return name.casefold().replace("_", "-")


def from_flags(value: object, keys: tuple[str, ...] = ()) -> Entry:
    """Return nested dictionaries as entries. A key whose value is None was not given."""
    if isinstance(value, dict):
        given = {key: from_flags(item, (*keys, key)) for key, item in value.items() if item is not None}
        return Entry({key: entry for key, entry in given.items() if entry.value != {}}, keys)
    if isinstance(value, list | tuple):
        return Entry(tuple(from_flags(item, keys) for item in value), keys)
    return Entry(str(value), keys)


def _key_fix(key: str, entry: Entry, known: Iterable[str]) -> str:
    if entry.value is None and key[:1].isdigit():
        return "A comma ends a value inside { }: write numbers like 131_072 or 1.5M."
    if entry.value is None and ":" in key:
        return "Put a space after the colon."
    return suggest(key, known)
