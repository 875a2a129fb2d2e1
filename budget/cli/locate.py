"""Print the path of a file, for another program to read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget.errors import BudgetError
from budget.files import find_settings
from budget.installed import FILES

SUMMARY = "print the path of the CMake module, the JSON Schema, the flags for LTO or the settings"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        choices=(*FILES, "settings"),
        help="the module for CMake's include(), the JSON Schema of budget.yaml, the linker's flags that "
        "keep what a run needs from LTO, or the budget.yaml that applies here",
    )
    parser.set_defaults(formats=None)


def run(arguments: Namespace) -> Path:
    if found := FILES.get(arguments.file) or find_settings(Path()):
        return found.resolve()
    raise BudgetError("there is no budget.yaml here or above", fix="Run 'budget init'.")
