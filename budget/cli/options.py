"""The flags that commands share, and the Config that they add up to.

A flag's `dest` is the field of `Overrides` that it sets. Values are checked where the file's are.
"""

from __future__ import annotations

from argparse import SUPPRESS, ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from budget.cli.output import add_format

if TYPE_CHECKING:
    from budget.config import Config, Overrides


def add_common(parser: ArgumentParser) -> None:
    file = parser.add_mutually_exclusive_group()
    file.add_argument(
        "--config", type=Path, metavar="FILE", help="the settings (default: ./budget.yaml, if any)"
    )
    file.add_argument("--no-config", action="store_true", help="do not read ./budget.yaml")
    parser.add_argument("--board", metavar="NAME", help="one of 'budget boards' (default: budget.yaml's)")
    add_format(parser)


def add_baseline(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--baseline", type=Path, metavar="REPORT", help="an earlier report.json or map, to show the change"
    )
    add_growth(parser)


def add_growth(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--growth",
        action="append",
        metavar="NAME.MEMORY=SIZE",
        help="a limit on growth, as total.flash=2K or kernels.flash=5%%; may be repeated",
    )


def add_models(parser: ArgumentParser) -> None:
    parser.add_argument(
        "models",
        nargs="*",
        type=Path,
        metavar="MODEL",
        help="a .tflite file or C array (default: those in budget.yaml)",
    )


def add_model_flag(parser: ArgumentParser, default: str) -> None:
    """For a command whose argument is something else."""
    parser.add_argument(
        "--model",
        dest="models",
        type=Path,
        action="append",
        metavar="FILE",
        help=f"a model that the firmware runs; may be repeated (default: {default})",
    )


def add_specialise(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--no-specialise",
        "--no-specialize",
        dest="specialise",
        action="store_const",
        const=False,
        help="register CMSIS-NN's general kernels even where smaller, typed ones would do",
    )


def add_table(parser: ArgumentParser, *aliases: str) -> None:
    parser.add_argument(
        "--table",
        *aliases,
        type=Path,
        metavar="FILE",
        help="a forecast table from 'budget calibrate', or a TFLM library, in place of the shipped tables",
    )


def add_settings(parser: ArgumentParser, *, unlisted: tuple[str, ...] = ()) -> None:
    """Flags for what budget.yaml can say about the models, TFLM's build and the limits.

    The help leaves out those in `unlisted`, which the command has no use for.
    """
    models = parser.add_argument_group("models and limits")

    def flag(name: str, **settings: Any) -> None:
        if name in unlisted:
            settings["help"] = SUPPRESS
        models.add_argument(name, **settings)

    flag(
        "--name",
        dest="names",
        action="append",
        metavar="NAME",
        help="the C++ namespace of a model; once for each (default: from its file's name)",
    )
    flag("--model-symbol", metavar="NAME", help="the model's array, in a map or among several in C source")
    flag(
        "--share",
        action="append",
        metavar="WHAT",
        help="resolver or arena: make one for all the models; may be repeated",
    )
    flag("--margin", metavar="SIZE", help="added to the minimum arena: bytes or a percentage (default: 10%%)")
    flag("--arena-size", metavar="SIZE", help="a fixed arena, instead of a margin")
    flag("--shrink", action=BooleanOptionalAction, help="use each model as 'budget shrink' would write it")
    flag(
        "--op",
        dest="ops",
        action="append",
        metavar="OP.KEY=VALUE",
        help="an op's registration, header, persistent or scratch, as MY_OP.scratch=512; may be repeated",
    )
    flag(
        "--limit",
        dest="limits",
        action="append",
        metavar="NAME.MEMORY=SIZE",
        help="a limit, as total.flash=128K, arena.sram=25%%, stack=2K or regions.CCM=60K; may be repeated",
    )
    _add_build(parser)


def _add_build(parser: ArgumentParser) -> None:
    flag = parser.add_argument_group("how TFLM is built").add_argument
    switch = BooleanOptionalAction
    flag("--kernels", metavar="SET", help="reference (the default), cmsis-nn, esp-nn or vendor")
    flag("--core", help="as cortex-m55 or xtensa; sets --simd and the enums (default: the board's)")
    flag("--simd", help="the CMSIS-NN code: plain, dsp or mve (default: the core's, else dsp)")
    flag("--cmsis-nn-for", metavar="GOAL", help="TFLM's OPTIMIZE_KERNELS_FOR: speed (the default) or size")
    flag("--compiler", help="gcc (the default, also for Clang) or armclang")
    flag("--short-enums", action=switch, help="enums take the fewest bytes (default: on Arm cores)")
    flag("--static-memory", action=switch, help="TF_LITE_STATIC_MEMORY is defined (default: it is)")
    flag("--logging", action=switch, help="error strings are kept (default: they are)")
    flag("--optimize", metavar="LEVEL", help="default (upstream's, with kernels at -O2) or size (all at -Os)")


def read_overrides(arguments: Namespace) -> Overrides:
    from dataclasses import fields

    from budget.config import Overrides

    given = {field.name: getattr(arguments, field.name, None) for field in fields(Overrides)}
    values = {key: tuple(v) if isinstance(v, list) else v for key, v in given.items() if v is not None}
    return Overrides(**values)  # type: ignore[arg-type]


def read_config(arguments: Namespace) -> Config:
    from budget.config import DEFAULT_FILE, load_config

    path = arguments.config
    if path is None and not arguments.no_config and DEFAULT_FILE.exists():
        path = DEFAULT_FILE
    return load_config(path, read_overrides(arguments))


def read_model_config(arguments: Namespace) -> Config:
    """As `read_config`, for a command that is about models rather than about the firmware.

    Someone who tries a new model in a project's folder wants that project's kernels and board, but the file's
    limits were set for the models that it lists.
    """
    from dataclasses import replace

    from budget.config import load_config
    from budget.files import is_same_file

    config = read_config(arguments)
    if arguments.config or not (config.path and arguments.models and (config.limits or config.run_limits)):
        return config
    listed = load_config(config.path).models
    if not listed or any(
        given.name == model.name or is_same_file(given.path, model.path)
        for given in config.models
        for model in listed
    ):
        return config
    return replace(
        config,
        limits=tuple(limit for limit in config.limits if limit.file is None),
        run_limits=tuple(limit for limit in config.run_limits if limit.file is None),
        limits_set_aside=any(limit.file for limit in (*config.limits, *config.run_limits)),
    )
