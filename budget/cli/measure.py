"""Run each model on your TFLM library, on an emulated core: arena, stack, instructions and overruns."""

from argparse import ArgumentParser, Namespace

from budget import api
from budget.cli import options
from budget.config.overrides import RUN
from budget.report import Report

SUMMARY = "run a model on your TFLM library, on an emulated core"


def configure(parser: ArgumentParser) -> None:
    options.add_models(parser)
    parser.add_argument(
        "--arena-only", action="store_true", help="do not run Invoke, which on a large model takes long"
    )
    options.add(parser, "tflm", "specialise")
    options.add_groups(parser, RUN)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    return api.measure(
        options.read_model_config(arguments, rewrites_results=True), arena_only=arguments.arena_only
    )
