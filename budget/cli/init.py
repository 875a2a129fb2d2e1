"""Write a commented budget.yaml from a project's models, newest linker map and linker script.

Its limits are today's sizes plus headroom. An existing budget.yaml is never overwritten.
"""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from budget import api
from budget.cli import options, output

if TYPE_CHECKING:
    from budget.report import Report

SUMMARY = "start a budget.yaml for an existing project"


def configure(parser: ArgumentParser) -> None:
    flag = parser.add_argument
    flag("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="the project (default: here)")
    options.add_model_flag(parser, "those that are found")
    flag("--name", dest="names", action="append", metavar="NAME", help="a model's name; once for each")
    flag("--map", type=Path, help="the linker's map file (default: the newest that holds TFLM)")
    flag("--elf", type=Path, help="the program of that map (default: the one beside it)")
    flag("--headroom", default="10%", metavar="SIZE", help="bytes or a percentage to add (default: 10%%)")
    flag("--board", metavar="NAME", help="one of 'budget boards' (default: as the linker script says)")
    flag("--core", help="as cortex-m55 or xtensa (default: the board's)")
    flag("--kernels", metavar="SET", help="reference, cmsis-nn, esp-nn or vendor (default: the map's)")
    flag("--schema-only", action="store_true", help="only write budget.schema.json, as after an upgrade")
    output.add_format(parser)


def run(arguments: Namespace) -> Report:
    if arguments.schema_only:
        from budget.api.starting import write_schema

        return write_schema(arguments.folder)
    return api.init(
        arguments.folder,
        options.read_overrides(arguments),
        map_path=arguments.map,
        elf=arguments.elf,
        headroom=arguments.headroom,
    )
