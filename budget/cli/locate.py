"""Print the path of a file that is installed with budget, for another program to read."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget.installed import FILES

SUMMARY = "print the path of the CMake module or the JSON Schema"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", choices=FILES, help="the module for CMake's include(), or the JSON Schema of budget.yaml"
    )
    parser.set_defaults(formats=None)


def run(arguments: Namespace) -> Path:
    return FILES[arguments.file]
