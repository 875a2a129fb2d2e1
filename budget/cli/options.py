"""The flags that commands share, and the Config that they add up to."""

import dataclasses
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Collection
from pathlib import Path
from typing import Any

from budget.cli.output import add_format, check_files
from budget.config import Config
from budget.config.load import for_other_models, load_config
from budget.config.overrides import BUILD, MEASURED, MODELS, RUN, SETTINGS, Overrides, value_type
from budget.evidence.zephyr import application_in, build_around, build_of
from budget.files import find_settings
from budget.workflows.guard import input_files


def add(parser: Any, *names: str, **changes: Any) -> None:
    """Add the flags for these fields of `Overrides`. Their values are checked where the file's are."""
    for name in names:
        setting, (kind, is_list) = SETTINGS[name], value_type(name)
        words, text = setting.flag.split(), setting.help.replace("%", "%%")
        how: dict[str, Any] = {"action": BooleanOptionalAction}
        if kind is not bool:
            how = {"type": kind, "metavar": words.pop(), "action": "append" if is_list else "store"}
        elif words[0].startswith("--no-"):
            how = {"action": "store_const", "const": False}
        how["help"] = f"{text}; may be repeated" if is_list else text
        parser.add_argument(*words, *changes.pop("aliases", ()), dest=name, **how | changes)


def add_groups(parser: ArgumentParser, *titles: str, without: Collection[str] = ()) -> None:
    """Add whole groups of flags, but for the fields in `without`."""
    for title in titles:
        names = [name for name, setting in SETTINGS.items() if setting.group == title and name not in without]
        add(parser.add_argument_group(title), *names)


def add_settings(parser: ArgumentParser, *, without: Collection[str] = ()) -> None:
    """Add the flags for budget.yaml, and for what it can say of the models, the limits and TFLM's build."""
    add_common(parser)
    add(parser, "label")
    add_groups(parser, MODELS, BUILD, without=without)


def add_measured(parser: ArgumentParser) -> None:
    """Add the flags of a command that can use a measurement."""
    add(parser, "tflm", "specialise")
    add_groups(parser, MEASURED, RUN)


def add_common(parser: ArgumentParser) -> None:
    """Add the flags that choose the settings file, the board, the variant, the build and the format."""
    file = parser.add_mutually_exclusive_group()
    file.add_argument(
        "--config", type=Path, metavar="FILE", help="the settings (default: the nearest budget.yaml)"
    )
    file.add_argument("--no-config", action="store_true", help="do not read a budget.yaml")
    add(parser, "board", "variant", "build_type", "build")
    add_format(parser)


def add_models(parser: ArgumentParser) -> None:
    """Add the model files as positional arguments, which may be left out."""
    parser.add_argument(
        "models",
        nargs="*",
        type=Path,
        metavar="MODEL",
        help="a .tflite file or C array (default: those in budget.yaml)",
    )


def read_overrides(arguments: Namespace) -> Overrides:
    """Return the settings that the flags give, without reading budget.yaml."""
    given = {name: value for name, value in vars(arguments).items() if name in SETTINGS and value is not None}
    values: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in given.items()}
    return Overrides(**values)


def load_settings(arguments: Namespace) -> Config:
    """Return the settings that the flags and the budget.yaml which they select add up to."""
    path = arguments.config or (None if arguments.no_config else find_settings(Path()))
    overrides = read_overrides(arguments)
    build = overrides.build or _build_in_use(arguments)
    config = load_config(path, dataclasses.replace(overrides, build=build))
    if build or config.board or config.core or not _is_about_models(arguments):
        return config
    # In a Zephyr application, the figures are those of west's default build.
    if usual := application_in((path.parent if path else Path()) / "build"):
        built = load_config(path, dataclasses.replace(overrides, build=usual))
        return config if built.is_host else built
    return config


def _build_in_use(arguments: Namespace) -> Path | None:
    """Return the Zephyr build whose link a command reads, or into which it writes."""
    given = vars(arguments)
    if link := given.get("map") or given.get("elf"):
        return build_of(Path(link))
    return build_around(Path(given["out"])) if given.get("out") else None


def _is_about_models(arguments: Namespace) -> bool:
    """Whether a command reads only models, and is not a step of some other build."""
    given = vars(arguments)
    is_elsewhere = any(given.get(name) for name in ("map", "elf", "depfile", "all_boards", "no_config"))
    return "models" in given and not is_elsewhere


def read_config(arguments: Namespace, *, rewrites_results: bool = False) -> Config:
    """Return the settings, and refuse an output that would replace one of their files."""
    config = load_settings(arguments)
    spared = config.measure.results if rewrites_results else None
    check_files(arguments, (file for file in input_files(config) if file != spared))
    return config


def read_model_config(arguments: Namespace, *, rewrites_results: bool = False) -> Config:
    """Return the settings as `read_config` does, for a command that is about models.

    The limits of a budget.yaml that was only found nearby are set aside if they are for other models.
    """
    config = read_config(arguments, rewrites_results=rewrites_results)
    return for_other_models(config) if arguments.models and not arguments.config else config
