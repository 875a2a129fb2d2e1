"""argparse, with mistakes reported as any other bad input is, and with patterns of files expanded."""

import argparse
import os
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from budget.errors import BudgetError, printable, suggest


class Parser(argparse.ArgumentParser):
    """An argument parser that raises BudgetError in place of exiting, and takes no abbreviations."""

    def __init__(self, **settings: Any) -> None:
        # An abbreviation that works today would stop working when a flag is added.
        super().__init__(**settings, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        """Raise argparse's complaint as a BudgetError."""
        raise BudgetError(printable(message, 400), fix=f"See '{self.prog} --help'.")

    def parse_command(self, argv: Sequence[str]) -> argparse.Namespace:
        """Parse one command's arguments. Flags may stand between the files."""
        flags = [flag for action in self._actions for flag in action.option_strings if flag.startswith("--")]
        # Before parsing, which would first complain that the flag that was meant is missing.
        for word in argv:
            if word == "--":
                break
            flag = word.partition("=")[0]
            if flag.startswith("--") and flag not in flags:
                raise BudgetError(f"'{self.prog}' has no flag {printable(flag)}", fix=suggest(flag, flags))
        return self.parse_intermixed_args(list(self._expanded(argv)))

    def _expanded(self, argv: Sequence[str]) -> Iterator[str]:
        """Yield the words with each pattern of files expanded, which Windows's shells leave to a program."""
        flags = {flag: each for each in self._actions if each.nargs != 0 for flag in each.option_strings}
        places = [action for action in self._actions if not action.option_strings]
        for before, word in zip(["", *argv], argv, strict=False):
            takers = [flags[before]] if before in flags else places
            is_file = not word.startswith("-") and any(action.type is Path for action in takers)
            first, *rest = matching_files(word) if is_file else [word]
            if rest and before in flags and not isinstance(flags[before], argparse._AppendAction):
                fault = f"{before} takes one file, and {len(rest) + 1} match {printable(word)}"
                raise BudgetError(fault, fix="Name one.")
            yield first
            for file in rest:
                yield from (before, file) if before in flags else (file,)

    def refuse(self, argv: Sequence[str], commands: Collection[str]) -> NoReturn:
        """Answer a command line that does not start with a command."""
        if not argv:
            raise BudgetError("no command is given", fix=f"{suggest('', commands)} See '{self.prog} --help'.")
        if argv[0] in ("-h", "--help", "--version", "help"):
            self.parse_args(["--help" if argv[0] == "help" else argv[0]])
        if argv[0].startswith("-"):
            raise BudgetError(f"the command must come before {printable(argv[0])}", fix=suggest("", commands))
        raise BudgetError(f"unknown command '{printable(argv[0])}'", fix=suggest(argv[0], commands))


def matching_files(word: str) -> list[str]:
    """Return the files that a pattern with * or ? matches, in order. Any other word is returned alone."""
    if not {"*", "?"} & set(word) or os.path.lexists(word):
        return [word]
    import glob

    # A bracket is more often part of a folder's name than of a pattern.
    return sorted(glob.glob(word.replace("[", "[[]"))) or [word]  # noqa: PTH207
