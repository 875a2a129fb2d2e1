"""Print the path of a file that is installed with budget, for another program to read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget.installed import FILES

SUMMARY = "print the path of the CMake module, the JSON Schema or the flags for LTO"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file",
        choices=FILES,
        help="the module for CMake's include(), the JSON Schema of budget.yaml, "
        "or the linker's flags that keep what a run needs from LTO",
    )
    parser.set_defaults(formats=None)


def run(arguments: Namespace) -> Path:
    return FILES[arguments.file]
