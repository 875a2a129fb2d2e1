"""Give every byte of a linker map to a component, and enforce the Flash and SRAM limits."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from budget import api
from budget.cli import options, probe_options

if TYPE_CHECKING:
    from budget.report import Report

SUMMARY = "attribute a link and enforce the limits"


def configure(parser: ArgumentParser) -> None:
    flag = parser.add_argument
    flag("map", type=Path, metavar="MAP", help="the linker's map file")
    flag("--elf", type=Path, help="the linked program, whose symbols sharpen the map")
    options.add_model_flag(parser, "those in budget.yaml")
    flag("--arena-symbol", metavar="NAME", help="the model's arena, if it is not the generated one")
    flag(
        "--component",
        dest="components",
        action="append",
        metavar="NAME.KEY=PATTERN",
        help="a component of your own, by its objects, archives or symbols: radio.archives=libble.a",
    )
    flag(
        "--without-tflm",
        action="store_true",
        help="TFLM is knowingly left out of this link: show its limits as NOT CHECKED",
    )
    probe_options.add_measured(parser)
    options.add_table(parser)
    options.add_baseline(parser)
    options.add_common(parser)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    config = options.read_config(arguments)
    return api.check(config, arguments.map, arguments.elf, tflm_absent=arguments.without_tflm)
