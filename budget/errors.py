"""The one exception for input that cannot be used, and help with wording it."""

from collections.abc import Iterable, Sequence


class BudgetError(Exception):
    """A fault in the user's input. Its text reads ``file: place: fault. fix``."""

    def __init__(
        self, fault: str, *, file: object = None, place: str = "", fix: str = "", reason: str = ""
    ) -> None:
        self.reason = reason or fault  # the fault without what it led to
        self.fault, self.place, self.fix = fault, place, fix
        self.file = "" if file is None else str(file)
        text = ": ".join(part for part in (self.file, place, fault) if part)
        super().__init__(f"{text}. {fix}" if fix else text)


class ModelRefused(BudgetError):
    """A model that is whole, but that TFLM cannot run or would get wrong."""


FAULTS = (BudgetError, OSError, MemoryError, UnicodeError)  # that are worth one line, and no traceback


def explained(error: Exception) -> BudgetError:
    """Return one of FAULTS as a BudgetError.

    No reader foresees them all: even asking whether a file exists can fail.
    """
    if isinstance(error, OSError):
        return from_os_error(error)
    if isinstance(error, UnicodeEncodeError):
        text = ascii(error.object[:200])[1:-1]
        fault = f"'{text}' cannot be written in this system's encoding, {error.encoding}"
        return BudgetError(fault, fix="Rename it, or set PYTHONUTF8=1.")
    if isinstance(error, MemoryError):
        return BudgetError("there is not enough memory", fix="Check that the inputs are the right files.")
    return error if isinstance(error, BudgetError) else BudgetError(printable(str(error), 400))


def from_os_error(error: OSError) -> BudgetError:
    """Return a BudgetError with the system's own words for a failure, and the file that it names."""
    return BudgetError(error.strerror or str(error), file=error.filename, fix="Check the path.")


def nearest(word: str, known: Iterable[str]) -> str | None:
    """Return the known name that a word is most likely a misspelling of, if there is one."""
    import difflib

    by_folded = {name.casefold(): name for name in known}
    near = difflib.get_close_matches(word.casefold(), by_folded, n=1)
    return by_folded[near[0]] if near else None


def suggest(word: str, known: Iterable[str], otherwise: str | None = None) -> str:
    """Return the fix for a misspelt name: the nearest known name, or else `otherwise` or all of the names."""
    names = list({name.casefold(): name for name in known}.values())
    if near := nearest(word, names):
        return f"Did you mean '{near}'?"
    if otherwise is not None:
        return otherwise
    return f"Choose from: {', '.join(names)}." if names else ""


def listed(names: Sequence[str], most: int) -> str:
    """Return the first `most` names with commas between them, and the number of the rest."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def printable(name: str, limit: int = 120) -> str:
    """Return a name from someone else's file, made safe and short enough for one line of a terminal."""
    text = name[:limit]
    if not text.isprintable():
        text = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    return text + "..." if len(name) > limit else text
