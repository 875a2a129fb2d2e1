"""Show the chain of references that pulled a symbol, an object, an archive or an op into a link."""

from argparse import SUPPRESS, ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import output
from budget.report import Report

SUMMARY = "show what pulled a symbol, object or op into a link"


def configure(parser: ArgumentParser) -> None:
    """Add the name to look for, the map and its ELF."""
    parser.add_argument("name", metavar="NAME", help="as printf, vfprintf.o, libm.a or CONV_2D")
    parser.add_argument("map", type=Path, metavar="MAP", help="the linker's map file, best made with --cref")
    parser.add_argument("--elf", type=Path, help="the linked program, which adds the static symbols")
    output.add_format(parser)
    # No setting changes the answer, but a script may pass the same flags to every command.
    for flag in ("--config", "--board"):
        parser.add_argument(flag, help=SUPPRESS)
    parser.add_argument("--no-config", action="store_true", help=SUPPRESS)


def run(arguments: Namespace) -> Report:
    """Report the chains of references that lead to NAME."""
    return api.why(arguments.name, arguments.map, arguments.elf)
