"""Write a model that gives the same outputs on TFLM from less Flash and less SRAM."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options
from budget.report import Report

SUMMARY = "make a model and its arena smaller, with the same outputs"


def configure(parser: ArgumentParser) -> None:
    """Add the model, the file to write, and the flags of the settings that bear on shrinking."""
    options.add_models(parser)
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="the .tflite file to write")
    options.add_settings(parser, without=("limits", "share", "shrink", "strict", "accept"))


def run(arguments: Namespace) -> Report:
    """Write the shrunk model, and report what each step saved."""
    return api.shrink(options.read_model_config(arguments), arguments.out)
