"""The one exception for input that cannot be used, and help with wording it."""

from collections.abc import Iterable, Sequence


class BudgetError(Exception):
    """A fault in the user's input. Its text reads ``file: place: fault. fix``."""

    def __init__(self, fault: str, *, file: object = None, place: str = "", fix: str = "") -> None:
        self.fault, self.place, self.fix = fault, place, fix
        self.file = "" if file is None else str(file)
        text = ": ".join(part for part in (self.file, place, fault) if part)
        super().__init__(f"{text}. {fix}" if fix else text)


def from_os_error(error: OSError) -> BudgetError:
    """For what no reader foresees: even asking whether a file exists can fail."""
    return BudgetError(error.strerror or str(error), file=error.filename, fix="Check the path.")


def suggest(word: str, known: Iterable[str]) -> str:
    """The fix for a misspelt name: the nearest known name, or else all of them."""
    import difflib

    by_folded = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    if near:
        return f"Did you mean '{by_folded[near[0]]}'?"
    return f"Choose from: {', '.join(by_folded.values())}." if by_folded else ""


def listed(names: Sequence[str], most: int) -> str:
    """The first few, and the number of the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def printable(name: str, limit: int = 120) -> str:
    """A name from someone else's file, made safe for one line of a terminal."""
    text = name[:limit]
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return text + "..." if len(name) > limit else text
