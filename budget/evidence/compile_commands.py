"""What CMake's compile_commands.json shows of how one source file is compiled."""

import re
import shlex
from pathlib import Path
from typing import NamedTuple

import msgspec

from budget.errors import BudgetError
from budget.evidence import Files

_WITH_VALUE = ("-imacros", "-include")
_OBJECT = re.compile(r"(?P<folder>.*?)CMakeFiles/(?P<target>[^/]+)\.dir/")
_WINDOWS_SLASH = re.compile(r"""\\(?![\\"'$` ])""")  # any other backslash is an escape


class _Row(msgspec.Struct):
    directory: str
    command: str
    file: str


class Compilation(NamedTuple):
    """The command that compiles one file."""

    folder: Path  # in which it runs
    words: tuple[str, ...]

    @property
    def compiler(self) -> str:
        """The program. CMake leaves a launcher such as ccache out."""
        return self.words[0]

    @property
    def include_dirs(self) -> tuple[Path, ...]:
        """The folders of headers, without the system's."""
        return tuple(self.folder / word[2:] for word in self.words if word.startswith("-I"))

    @property
    def flags(self) -> tuple[str, ...]:
        """The options that other code has to share to be linked with this: the core's and the macros."""
        flags: list[str] = []
        for word, following in zip(self.words, (*self.words[1:], ""), strict=True):
            if word in _WITH_VALUE:
                flags += word, (self.folder / following).as_posix()
            elif re.match(r"-[DUm].|-f(no-)?short-(enums|wchar)$", word):
                flags.append(word)
        return tuple(flags)

    @property
    def archive(self) -> Path | None:
        """The static library that CMake puts the object into, whether or not it is built yet."""
        found = _OBJECT.match(self.words[self.words.index("-o") + 1]) if "-o" in self.words[:-1] else None
        return self.folder / found["folder"] / f"lib{found['target']}.a" if found else None

    def defines(self, macro: str) -> bool:
        """Whether the command defines this macro."""
        return any(word.partition("=")[0] == f"-D{macro}" for word in self.words)


class CompileCommands:
    """The commands of one build. There are none until CMake has configured it to the end."""

    def __init__(self, build: Path, files: Files) -> None:
        self._path = build / "compile_commands.json"
        try:
            self._rows = msgspec.json.decode(files.text(self._path) or "[]", type=list[_Row])
        except msgspec.DecodeError as error:
            raise self._unreadable(error) from None

    def of(self, pattern: str) -> Compilation | None:
        """Return the command for the first source whose path holds this pattern, with forward slashes."""
        row = next((row for row in self._rows if re.search(pattern, row.file.replace("\\", "/"))), None)
        if row is None:
            return None
        try:
            return Compilation(Path(row.directory), tuple(shlex.split(_WINDOWS_SLASH.sub("/", row.command))))
        except ValueError as error:
            raise self._unreadable(error) from None

    def _unreadable(self, error: Exception) -> BudgetError:
        return BudgetError(f"cannot read it ({error})", file=self._path, fix="Delete it, and build again.")
