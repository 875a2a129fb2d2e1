"""A rule that tells Make, or CMake, which files a step depends on."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from budget import installed
from budget.errors import BudgetError
from budget.files import peek

# How every rule that is written here starts.
_RULE = re.compile(rb"[^\n]+: \\\r?\n  [^\n]*__init__\.py")
_UNWRITABLE = re.compile(r"[;|\\\x00-\x1f]|\)$")  # to Make, "name(member)" is part of an archive


def is_for_cmake(path: Path) -> bool:
    """Whether Budget.cmake asked for this depfile or stamp. CMake knows fewer escapes than Make does."""
    return path.suffix == ".for-cmake"


def rule_beside(path: Path) -> Path:
    """Return where the rule of a file goes, if that file does not hold it."""
    return path.with_name(f"{path.name}.d")


def check_replaceable(path: Path, flag: str) -> None:
    """Raise BudgetError if a rule at this path would replace anything but an earlier one."""
    if (start := peek(path, 4096)) and not _RULE.match(start):
        raise BudgetError(
            "this file exists, and is not a depfile", file=path, fix=f"Choose another for {flag}."
        )


def check_names(paths: Iterable[Path]) -> None:
    """Raise BudgetError for a path that no rule can hold. The build would miss every change to that file."""
    for path in paths:
        if found := _UNWRITABLE.search(path.as_posix()):
            raise BudgetError(
                f"a build cannot depend on a path with {found[0]!r} in that place",
                file=path,
                fix="Rename the file or the folder.",
            )


def with_package(files: Iterable[Path]) -> list[Path]:
    """Return this package's files, since an upgrade may change any result, and then these, each once."""
    package = (Path(path) for path, _, _ in installed.package_files())
    return list(dict.fromkeys((installed.FOLDER / "__init__.py", *package, *files)))


def rule_text(target: Path, files: list[Path]) -> str:
    """Return the rule that makes `target` depend on `files`, which come from `with_package`."""
    check_names((target, *files))
    if is_for_cmake(target):
        # CMake would take a relative path from the build folder.
        target, *files = (
            Path(os.path.realpath(p)) if ".." in p.parts else p.absolute() for p in (target, *files)
        )
        return _rule(_escaped(target, " #"), (_escaped(file, " #") for file in files))
    # With a rule of its own, a file that has gone does not stop Make.
    # The package's files share one, with an empty recipe: or Make would search its built-in rules for each.
    others = (file for file in files if not file.is_relative_to(installed.FOLDER))
    own = "".join(f"{_for_make(file, '%')}:\n" for file in others)
    own += f"{_for_make(installed.FOLDER, '%')}/%: ;\n"
    return f"{_rule(_for_make(target, '%'), map(_for_make, files))}\n{own}"


def _rule(target: str, files: Iterable[str]) -> str:
    return " \\\n  ".join((f"{target}:", *files)) + "\n"


def _for_make(path: Path, more: str = "") -> str:
    """Return a path as Make has to read it. A bare = would make the line an assignment."""
    return _escaped(path, f" #:[*?{more}").replace("=", "$(strip =)")


def _escaped(path: Path, special: str) -> str:
    """Put a backslash before each special character. A drive's colon is left alone: Make knows it."""
    rest = path.as_posix()[len(path.drive) :]
    escaped = re.sub(f"[{re.escape(special)}]", r"\\\g<0>", rest)
    return path.drive.replace("\\", "/") + escaped.replace("$", "$$")
