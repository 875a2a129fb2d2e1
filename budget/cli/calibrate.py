"""Make a forecast table from your TFLM library: the bytes that each set of registrations keeps alive."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from budget import api
from budget.cli import output
from budget.config.load import load_config
from budget.config.overrides import Overrides
from budget.report import Report

SUMMARY = "make a forecast table from a TFLM library"


def configure(parser: ArgumentParser) -> None:
    """Add the library, the flags that describe it, and the file to write."""
    flag = parser.add_argument
    flag("library", type=Path, metavar="LIBRARY", help="your libtensorflow-microlite.a")
    flag(
        "--out",
        type=Path,
        default=Path("tflm-table.json"),
        metavar="FILE",
        help="the table to write (default: %(default)s)",
    )
    flag("--core", help="the core, as cortex-m85 (default: the usual one for the library's architecture)")
    flag(
        "--tflm-version",
        default="",
        metavar="TEXT",
        help="a version to record (default: the library's SHA-256)",
    )
    flag(
        "--with-library",
        dest="libraries",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="another archive of the link, as CMSIS-NN or your C library; may be repeated "
        "(default C library: the newlib-nano of arm-none-eabi-gcc)",
    )
    output.add_format(parser)


def run(arguments: Namespace) -> Report:
    """Write the library's forecast table, and report what each registration costs."""
    return api.calibrate(
        arguments.library,
        arguments.out,
        core=load_config(None, Overrides(core=arguments.core)).core,
        tflm_version=arguments.tflm_version,
        with_libraries=arguments.libraries,
    )
