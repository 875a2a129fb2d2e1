"""Run each model on your TFLM library, on an emulated core: arena, stack, instructions and overruns."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from budget import api
from budget.cli import options

if TYPE_CHECKING:
    from budget.report import Report

SUMMARY = "run a model on your TFLM library, on an emulated core"


def configure(parser: ArgumentParser) -> None:
    options.add_models(parser)
    flag = parser.add_argument
    flag("--tflm", type=Path, metavar="DIR", help="your TFLM tree, for its headers")
    flag("--arena-only", action="store_true", help="do not run Invoke, which on a large model takes long")
    options.add_specialise(parser)
    add_probe(parser)
    options.add_common(parser)
    options.add_settings(parser)


def add_measured(parser: ArgumentParser, *, has_tree: bool = False) -> None:
    """The flags of a command that can use a measurement."""
    flag = parser.add_argument_group("measured figures").add_argument
    flag("--arena-source", metavar="SOURCE", help="computed (the default) or measured")
    flag("--measurement", type=Path, metavar="FILE", help="what 'budget measure --format json' wrote")
    if not has_tree:
        options.add_specialise(parser)
        flag("--tflm", type=Path, metavar="DIR", help="your TFLM tree, to measure with")
    add_probe(parser)


def add_probe(parser: ArgumentParser) -> None:
    flag = parser.add_argument_group("the emulated run").add_argument
    flag(
        "--tflm-lib", type=Path, metavar="FILE", help="your TFLM library (default: the only one in the tree)"
    )
    for name, dest, kind, metavar, text in (
        ("--input", "inputs", Path, "FILE", "raw bytes, once for each input (default: noise)"),
        ("--source", "measure_sources", Path, "FILE", "a source, object or archive with kernels of your own"),
        ("--include", "measure_include", Path, "DIR", "a folder of headers"),
        ("--flag", "measure_flags", str, "FLAG", "for the compiler and the linker, as --flag=-DNAME"),
    ):
        flag(name, dest=dest, type=kind, action="append", metavar=metavar, help=f"{text}; may be repeated")
    flag("--cxx", dest="measure_cxx", metavar="PROGRAM", help="the compiler (default: arm-none-eabi-g++)")
    flag(
        "--max-instructions",
        metavar="COUNT",
        help="after which a node counts as stuck (default: by its size)",
    )


def run(arguments: Namespace) -> Report:
    return api.measure(options.read_model_config(arguments), arena_only=arguments.arena_only)
