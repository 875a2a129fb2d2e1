"""Write each model's op resolver, arena header and model array."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options
from budget.report import Report
from budget.workflows.outputs import KINDS, STARTUP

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
    flag("--startup", action="store_true", help="also write NAME_startup.h, which creates the interpreter")
    options.add_measured(parser)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    config = options.read_model_config(arguments)
    kinds = (*(arguments.only or KINDS), *[STARTUP] * arguments.startup)
    return api.generate(config, arguments.out, kinds=kinds, check=arguments.check, depfile=arguments.depfile)
