"""Show the chain of references that pulled a symbol, an object, an archive or an op into a link.

For an address, such as the PC of a crash, it also names the function there, its op and its component.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options
from budget.report import Report
from budget.units import parse_address

SUMMARY = "show what pulled a symbol, object or op into a link, or what is at an address"


def configure(parser: ArgumentParser) -> None:
    """Add the name to look for, the map and its ELF."""
    parser.add_argument("name", metavar="NAME", help="as printf, vfprintf.o, libm.a, CONV_2D or 0x08001235")
    parser.add_argument("map", type=Path, metavar="MAP", help="the linker's map file, best made with --cref")
    parser.add_argument("--elf", type=Path, help="the linked program, which adds the static symbols")
    options.add_common(parser)


def run(arguments: Namespace) -> Report:
    """Report the chains of references that lead to NAME."""
    # The settings name the user's components, which only the answer for an address has.
    config = None if parse_address(arguments.name) is None else options.read_config(arguments)
    return api.why(arguments.name, arguments.map, arguments.elf, config=config)
