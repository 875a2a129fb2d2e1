"""Run each model on your TFLM library, on an emulated core: arena, stack, instructions and overruns."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from budget import api
from budget.cli import options, probe_options

if TYPE_CHECKING:
    from budget.report import Report

SUMMARY = "run a model on your TFLM library, on an emulated core"


def configure(parser: ArgumentParser) -> None:
    options.add_models(parser)
    flag = parser.add_argument
    flag("--tflm", type=Path, metavar="DIR", help="your TFLM tree, for its headers")
    flag("--arena-only", action="store_true", help="do not run Invoke, which on a large model takes long")
    options.add_specialise(parser)
    probe_options.add_probe(parser)
    options.add_common(parser)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    return api.measure(options.read_model_config(arguments), arena_only=arguments.arena_only)
