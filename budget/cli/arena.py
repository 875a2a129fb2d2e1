"""Show each model's ops, the arena that it needs, and what sets that figure."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options
from budget.errors import BudgetError, printable
from budget.report import Report

SUMMARY = "compute a model's tensor arena"


def configure(parser: ArgumentParser) -> None:
    """Add the models, the flags that explain an arena, and those of the settings."""
    options.add_models(parser)
    flag = parser.add_argument
    flag("--explain", action="store_true", help="list the buffers, the live bytes at each op, and the tail")
    flag(
        "--address",
        type=_address,
        help="say what lives at this address during each op; without --base or --map, it is an offset",
    )
    base = parser.add_mutually_exclusive_group().add_argument
    base("--base", "--arena-base", type=_address, metavar="ADDRESS", help="where the arena's array starts")
    base("--map", type=Path, help="a linker map that says where the arena is, and how large")
    options.add(parser, "arena_symbol", "baseline")
    options.add_measured(parser)
    options.add_settings(parser)


def run(arguments: Namespace) -> Report:
    """Report each model's arena, and explain it if a flag asks for that."""
    config = options.read_model_config(arguments)
    address, base = arguments.address, arguments.base
    if not (arguments.explain or arguments.map) and address is None and base is None:
        return api.arena(config)
    return api.explain(config, plan=arguments.explain, address=address, base=base, map_path=arguments.map)


def _address(text: str) -> int:
    try:
        address = int(text, 0)
    except ValueError:
        address = -1
    if not 0 <= address < 2**32:
        raise BudgetError(f"'{printable(text)}' is not a 32-bit address", fix="Write it like 0x20001a40.")
    return address
