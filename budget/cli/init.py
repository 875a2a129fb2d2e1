"""Write a commented budget.yaml from a project's models, linker map and linker script.

Its limits are today's sizes plus headroom. An existing budget.yaml is never overwritten: --update re-bases
the limits that it has, and leaves the rest of the file as it is.
"""

import dataclasses
from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import options, output
from budget.config import load_config
from budget.errors import BudgetError
from budget.evidence.zephyr import build_of
from budget.files import find_settings
from budget.report import Report
from budget.target import KERNEL_SETS
from budget.workflows.guard import input_files
from budget.workflows.init.headroom import DEFAULT_HEADROOM

SUMMARY = "start a budget.yaml for an existing project, or re-base its limits"

_NOT_FOR_UPDATE = {
    "models": "--model",
    "names": "--name",
    "core": "--core",
    "kernels": "--kernels",
    "tflm": "--tflm",
}


def configure(parser: ArgumentParser) -> None:
    """Add the project's folder, the flags that take the place of a search, and the other two modes."""
    flag = parser.add_argument
    flag("folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="the project (default: here)")
    options.add(
        parser, "models", help="a model that the firmware runs; may be repeated (default: those found)"
    )
    options.add(parser, "names")
    flag("--map", type=Path, help="the linker's map file (default: the newest that holds the model)")
    flag("--elf", type=Path, help="the program of that map (default: the one beside it)")
    flag(
        "--headroom",
        default=DEFAULT_HEADROOM,
        metavar="SIZE",
        help="bytes or a percentage to add (default: %(default)s)",
    )
    options.add(
        parser,
        "board",
        help="one of 'budget boards' (default: the linker script's; for --update, the file's)",
    )
    options.add(parser, "core")
    options.add(parser, "kernels", help=f"{', '.join(KERNEL_SETS)} (default: the map's)")
    options.add(parser, "tflm", help="your TFLM tree (default: the project's, or the sketch's library)")
    options.add(parser, "build", help="a Zephyr build folder (default: that of the map)")
    options.add(parser, "variant", help="the variant whose limits --update changes (default: the map's)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--schema-only", action="store_true", help="only write budget.schema.json, as after an upgrade")
    mode(
        "--update",
        action="store_true",
        help="set each limit of an existing file to today's figure plus the headroom. Percentages and growth "
        "limits stay, and a limit that other boards share is raised but never lowered. A variant gets "
        "its own limits",
    )
    flag(
        "--config", type=Path, metavar="FILE", help="the file for --update (default: the nearest budget.yaml)"
    )
    output.add_format(parser)


def run(arguments: Namespace) -> Report:
    """Write a first budget.yaml, re-base the limits of one that is there, or write only the schema."""
    if arguments.update:
        return _update(arguments)
    if arguments.config:
        raise BudgetError("--config goes with --update", fix="A new file is always DIR/budget.yaml.")
    if arguments.variant:
        raise BudgetError(
            "--variant goes with --update", fix="First list it under 'variants:' in budget.yaml."
        )
    if arguments.schema_only:
        return api.write_schema(arguments.folder)
    return api.init(
        arguments.folder,
        options.read_overrides(arguments),
        map_path=arguments.map,
        elf=arguments.elf,
        headroom=arguments.headroom,
    )


def _update(arguments: Namespace) -> Report:
    for flag in (flag for name, flag in _NOT_FOR_UPDATE.items() if getattr(arguments, name) is not None):
        fix = "The file's own settings are used: change it there."
        raise BudgetError(f"{flag} does not go with --update", fix=fix)
    path = arguments.config or (find_settings(arguments.folder) if arguments.folder.is_dir() else None)
    build = arguments.build or (build_of(arguments.map) if arguments.map else None)
    config = load_config(path, dataclasses.replace(options.read_overrides(arguments), build=build))
    output.check_files(arguments, input_files(config))
    return api.update_limits(
        config, arguments.map, arguments.elf, headroom=arguments.headroom, folder=arguments.folder
    )
