"""What `generate` tells Budget.cmake: the generated files, and what they need from the build."""

import re
from collections.abc import Iterable
from pathlib import Path

from budget.config import Config
from budget.errors import BudgetError
from budget.workflows.needs import build_needs

# Brackets that are not a plain pair would join the items of a list, and "$<" starts a generator expression.
_PAIR, _UNLISTABLE = re.compile(r"\[[^][]*\]"), re.compile(r"[][;]|\$<")


def description(config: Config, generated: Iterable[Path]) -> str:
    """Return CMake code that sets one variable for each fact."""
    needs = build_needs(config)
    facts = {
        "generated": map(_item, generated),
        "variants": (name.lower() for name in config.variants),
        "watched": (_item(file) for file in config.watched if file.is_file()),
        "reads_library": ["ON" if config.reads_library else "OFF"],
        "defines": needs.defines,
        "include_dirs": map(_item, needs.include_dirs),
        "library": [_item(needs.library)] if needs.library else [],
    }
    return "".join(f"set({name} [==[{';'.join(items)}]==])\n" for name, items in facts.items())


def _item(path: Path) -> str:
    """Return a path as an item of a list in CMake. Raises BudgetError if it cannot be one."""
    text = (path.resolve() if ".." in path.parts else path.absolute()).as_posix()
    if found := _UNLISTABLE.search(_PAIR.sub("", text)):
        raise BudgetError(
            f"CMake cannot use a path with {found[0]!r}", file=path, fix="Rename the file or the folder."
        )
    return text
