"""The --format flag: which formats are written, and where."""

import os
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import NamedTuple

from budget.errors import BudgetError, printable
from budget.files import expand_home, is_same_file, write_files
from budget.report import FORMATS, Report, check_format, render
from budget.report.colour import wants_colour
from budget.report.wording import unverified_text

_LOG_FORMATS = {"text", "github"}  # lines for a log, which can share it


class Output(NamedTuple):
    format: str
    path: Path | None  # None for stdout


def add_format(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        dest="formats",
        action="append",
        metavar="FORMAT[=FILE]",
        help=f"{', '.join(FORMATS)} (default: text); may be repeated, with a file for each: "
        "--format html=report.html",
    )


def read_outputs(arguments: Namespace) -> list[Output]:
    """What the flags ask for. If every format goes to a file, the text still goes to stdout."""
    outputs = []
    for flag in arguments.formats or ():
        name, equals, file = flag.partition("=")
        check_format(name.lower())
        if equals and not file:
            raise BudgetError(f"--format {printable(flag)} names no file", fix="Add one, or remove the '='.")
        # A shell leaves a ~ alone in the middle of a word.
        path = expand_home(file) if file not in ("", "-") else None
        outputs.append(Output(name.lower(), path))
    outputs = list(dict.fromkeys(outputs))
    printed = [output.format for output in outputs if not output.path]
    if len(printed) > 1 and not set(printed) <= _LOG_FORMATS:
        raise BudgetError(
            f"{' and '.join(printed)} cannot share stdout",
            fix=f"Give a file to all but one: --format {printed[-1]}=FILE.",
        )
    _check_files([output.path for output in outputs if output.path], arguments)
    return outputs if printed else [*outputs, Output("text", None)]


def write_outputs(report: Report, outputs: list[Output]) -> None:
    write_files({output.path: render(report, output.format) for output in outputs if output.path})
    printed = [output.format for output in outputs if not output.path]
    _print("".join(render(report, name, colour=wants_colour(sys.stdout)) for name in printed))
    if "text" not in printed:
        # The report is likely on its way to a file, and the log should still say why the step failed.
        doubts = (f"UNVERIFIED: {unverified_text(item)}" for item in report.doubts)
        for line in (*doubts, *(f"FAILED: {failure}" for failure in report.failures)):
            print(f"budget: {printable(line, len(line))}", file=sys.stderr)


def _check_files(paths: list[Path], arguments: Namespace) -> None:
    """A report must not replace an input. A baseline that it replaced would let any growth pass next time."""
    values = (item for v in vars(arguments).values() for item in (v if isinstance(v, list) else [v]))
    taken = [path for path in (*values, Path("budget.yaml")) if isinstance(path, Path)]
    for path in paths:
        if any(is_same_file(path, other) for other in taken):
            raise BudgetError("this run already uses the file", file=path, fix="Choose another for --format.")
        taken.append(path)


def _print(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        # Python would flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # `budget check | head` keeps its exit status
            raise BudgetError(
                f"cannot write the report ({error.strerror})", fix="Check where it goes."
            ) from None
