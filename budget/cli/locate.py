"""Print the path of a file, for another program to read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget.cli.parser import Parser
from budget.errors import BudgetError
from budget.files import find_settings
from budget.installed import FILES

SUMMARY = "print the path of a file or folder that a build needs"


def configure(parser: ArgumentParser) -> None:
    """Add the choice of file, and --check-flag. This command has no --format."""
    parser.add_argument(
        "file",
        choices=(*FILES, "settings"),
        help="the module for CMake's include(), the Zephyr module, the ESP-IDF component, the JSON Schema of "
        "budget.yaml, the linker's flags that keep what a run needs from LTO, or the budget.yaml that "
        "applies here",
    )
    parser.add_argument(
        "--check-flag",
        action="append",
        metavar="FLAG",
        help="one of a gate's flags, as --check-flag=--board=disco; may be repeated. With these, nothing is "
        "printed unless that gate runs an interpreter in the firmware",
    )
    parser.set_defaults(formats=None)


def run(arguments: Namespace) -> Path | None:
    """Return the file's absolute path, or None if the gate of --check-flag runs no interpreter."""
    if arguments.check_flag and not _runs_interpreter(arguments.check_flag):
        return None
    if found := FILES.get(arguments.file) or find_settings(Path()):
        return found.resolve()
    raise BudgetError("there is no budget.yaml here or above", fix="Run 'budget init'.")


def _runs_interpreter(flags: list[str]) -> bool:
    """Whether 'budget check' would run an interpreter, with these flags and the settings that they select."""
    from budget.cli import check, options  # which printing a path should not wait for

    parser = Parser(prog="budget check")
    check.configure(parser)
    return options.load_settings(parser.parse_command(["firmware.map", *flags])).runs_interpreter
