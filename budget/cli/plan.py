"""Forecast what TFLM, the models and their arenas would take, and hold that to the limits.

With no board, list the boards that fit.
"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from msgspec.structs import replace

from budget import api
from budget.cli import options
from budget.config.load import load_board_configs
from budget.errors import BudgetError
from budget.report import Report

SUMMARY = "forecast Flash and SRAM before TFLM is in the build"


def configure(parser: ArgumentParser) -> None:
    """Add the models, the firmware that they are to join, and the flags of the settings."""
    options.add_models(parser)
    flag = parser.add_argument
    flag("--map", type=Path, help="the linker map of the firmware that the models are to join")
    flag("--elf", type=Path, help="that firmware's linked program, whose symbols sharpen the map")
    flag("--all-boards", action="store_true", help="list the boards that fit, though budget.yaml names one")
    options.add(parser, "table", aliases=["--tflm-lib"])
    options.add(parser, "specialise", "baseline", "growth")
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    """Forecast one firmware if a board, core, table or map is known, or else list the boards that fit."""
    if not arguments.map and (arguments.elf or arguments.baseline or arguments.growth):
        raise BudgetError("--elf, --baseline and --growth need a firmware", fix="Give its map with --map.")
    if arguments.all_boards and (arguments.map or arguments.board or arguments.core):
        raise BudgetError("--all-boards cannot go with --map, --board or --core", fix="Leave one out.")
    config = options.read_model_config(arguments)
    if not arguments.all_boards and (config.board or config.core or arguments.table or arguments.map):
        return api.plan(config, arguments.map, arguments.elf)

    configs = load_board_configs(config.path, options.read_overrides(arguments))
    if config.limits_set_aside:
        configs = [replace(each, limits=config.limits, limits_set_aside=True) for each in configs]
    return api.plan_boards(configs)
