"""The flags of a run on the emulated core, for `measure` and for the commands that can use its figures."""

from argparse import ArgumentParser
from pathlib import Path

from budget.cli import options


def add_measured(parser: ArgumentParser, *, has_own_tree: bool = False) -> None:
    """The flags of a command that can use a measurement. `has_own_tree`: it has --tflm already."""
    flag = parser.add_argument_group("measured figures").add_argument
    flag("--arena-source", metavar="SOURCE", help="the minimum to use: computed (the default) or measured")
    flag(
        "--measurement",
        type=Path,
        metavar="FILE",
        help="what 'budget measure --format json' wrote, in place of a run",
    )
    if not has_own_tree:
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
        help="the count at which one node is taken to be stuck (default: by its size)",
    )
