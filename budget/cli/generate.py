"""Write each model's op resolver, arena header and model array."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from budget import api
from budget.cli import options, probe_options

if TYPE_CHECKING:
    from budget.report import Report

SUMMARY = "write the resolver, the arena header and the model array"


def configure(parser: ArgumentParser) -> None:
    options.add_models(parser)
    flag = parser.add_argument
    flag("--out", type=Path, required=True, metavar="DIR", help="the folder for the files")
    flag("--check", action="store_true", help="write nothing, and exit with 1 if a file is stale or missing")
    flag("--depfile", type=Path, metavar="FILE", help="also write a rule that tells Make when to run again")
    flag(
        "--only",
        action="append",
        metavar="KIND",
        help="write only the resolver, arena or model; may be repeated",
    )
    flag("--tflm", type=Path, metavar="DIR", help="your TFLM tree, to check the resolver against")
    options.add_specialise(parser)
    probe_options.add_measured(parser, has_own_tree=True)
    options.add_common(parser)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    from budget.api.generating import KINDS

    config = options.read_model_config(arguments)
    kinds = arguments.only or KINDS
    return api.generate(config, arguments.out, kinds=kinds, check=arguments.check, depfile=arguments.depfile)
