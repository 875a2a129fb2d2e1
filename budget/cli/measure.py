"""Run each model on your TFLM library or firmware, emulated: arena, stack, instructions and overruns."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options
from budget.config.overrides import RUN
from budget.errors import BudgetError
from budget.report import Report

SUMMARY = "run a model on your TFLM library or firmware, on an emulated core"


def configure(parser: ArgumentParser) -> None:
    """Add the models, the flags that name a firmware, and those of the run and the settings."""
    options.add_models(parser)
    parser.add_argument(
        "--arena-only", action="store_true", help="do not run Invoke, which on a large model takes long"
    )
    group = parser.add_argument_group("a finished firmware, in place of a library (default: its own models)")
    file = group.add_mutually_exclusive_group()
    file.add_argument("--elf", type=Path, metavar="FILE", help="the linked program")
    file.add_argument("--image", type=Path, metavar="FILE", help="a flash image, raw or ESP-IDF's")
    group.add_argument("--map", type=Path, metavar="FILE", help="the map of that image")
    options.add(parser, "tflm", "specialise")
    options.add_groups(parser, RUN)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    """Measure the models on the firmware that --elf or --image names, or else on the library."""
    if bool(arguments.image) != bool(arguments.map):
        raise BudgetError("--image and --map go together", fix="Give both, or else --elf alone.")
    config = options.read_model_config(arguments, rewrites_results=True)
    firmware = arguments.elf or arguments.image
    if firmware is None:
        return api.measure(config, arena_only=arguments.arena_only)
    from budget.workflows.measure import own_models  # which `budget --help` should not wait for

    config = config if arguments.models else own_models(config, firmware, arguments.map)
    return api.measure_firmware(config, firmware, arguments.map, arena_only=arguments.arena_only)
