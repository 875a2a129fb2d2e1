"""Write a commented budget.yaml from a project's models, newest linker map and linker script.

Its limits are today's sizes plus headroom. An existing budget.yaml is never overwritten.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options, output
from budget.report import Report
from budget.target import KERNEL_SETS

SUMMARY = "start a budget.yaml for an existing project"


def configure(parser: ArgumentParser) -> None:
    flag = parser.add_argument
    flag("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="the project (default: here)")
    options.add(
        parser, "models", help="a model that the firmware runs; may be repeated (default: those found)"
    )
    options.add(parser, "names")
    flag("--map", type=Path, help="the linker's map file (default: the newest that holds TFLM)")
    flag("--elf", type=Path, help="the program of that map (default: the one beside it)")
    flag("--headroom", default="10%", metavar="SIZE", help="bytes or a percentage to add (default: 10%%)")
    options.add(parser, "board", help="one of 'budget boards' (default: as the linker script says)")
    options.add(parser, "core")
    options.add(parser, "kernels", help=f"{', '.join(KERNEL_SETS)} (default: the map's)")
    flag("--schema-only", action="store_true", help="only write budget.schema.json, as after an upgrade")
    output.add_format(parser)


def run(arguments: Namespace) -> Report:
    if arguments.schema_only:
        return api.write_schema(arguments.folder)
    return api.init(
        arguments.folder,
        options.read_overrides(arguments),
        map_path=arguments.map,
        elf=arguments.elf,
        headroom=arguments.headroom,
    )
