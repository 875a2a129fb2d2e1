"""The --format flag: which formats are written, and where."""

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from budget.errors import BudgetError, printable
from budget.files import MIB, expand_home, is_step_summary, write_files
from budget.report import FORMATS, Report, check_format, render
from budget.report.blocks import one_line
from budget.report.colour import wants_colour
from budget.report.wording import unverified_text
from budget.shell import quote
from budget.workflows.guard import check_output

_LOG_FORMATS = {"text", "github"}  # lines for a log, which can share it


class Output(NamedTuple):
    """One format to write the report in, and where it goes."""

    format: str
    path: Path | None  # None for stdout


def add_format(parser: ArgumentParser) -> None:
    """Add the flag --format, which may be repeated."""
    parser.add_argument(
        "--format",
        dest="formats",
        action="append",
        metavar="FORMAT[=FILE]",
        help=f"{', '.join(FORMATS)} (default: text); may be repeated, with a file for each: "
        "--format html=report.html",
    )


def read_outputs(arguments: Namespace) -> list[Output]:
    """Return what the flags ask for. If every format goes to a file, the text still goes to stdout."""
    outputs = []
    for flag in arguments.formats or ():
        name, equals, file = flag.partition("=")
        check_format(name.lower())
        if equals and not file:
            raise BudgetError(f"--format {printable(flag)} names no file", fix="Add one, or remove the '='.")
        # A shell leaves a ~ alone in the middle of a word.
        path = expand_home(file) if file not in ("", "-", "/dev/stdout") else None
        outputs.append(Output(name.lower(), path))
    outputs = list(dict.fromkeys(outputs))
    printed = [output.format for output in outputs if not output.path]
    if len(printed) > 1 and not set(printed) <= _LOG_FORMATS:
        raise BudgetError(
            f"{' and '.join(printed)} cannot share stdout",
            fix=f"Give a file to all but one: --format {printed[-1]}=FILE.",
        )
    values = [item for v in vars(arguments).values() for item in (v if isinstance(v, list) else [v])]
    arguments.report_files = [output.path for output in outputs if output.path]
    _refuse_replacing(arguments.report_files, [value for value in values if isinstance(value, Path)])
    return outputs if printed else [*outputs, Output("text", None)]


def write_outputs(report: Report, outputs: list[Output], *, is_brief: bool, kept: Path | None = None) -> None:
    """Write the report to each file and to stdout. `kept` is where the command has stored it, if it has.

    If stdout gets no text, the failures and what is unverified also go to stderr.
    """
    write_files({each.path: _content(report, each.format, each.path) for each in outputs if each.path})
    printed = [output.format for output in outputs if not output.path]
    files = (*(each.path for each in outputs if each.format == "json"), kept)
    stored = next(map(quote, filter(None, files)), "")
    colour, brief = wants_colour(sys.stdout), stored if is_brief else None
    _print("".join(render(report, name, colour=colour, brief=brief) for name in printed))
    if "text" in printed:
        return
    # The report is likely on its way to a file, and the log should still say why the step failed.
    for item in report.doubts:
        print(f"budget: UNVERIFIED: {one_line(unverified_text(item))}", file=sys.stderr)
    if not report.ok:
        from budget.report.formats.screen import failure_items  # with every section

        for part in failure_items(report):
            print("budget: " * bool(part.label) + "\n".join(part.lines), file=sys.stderr)


def check_files(arguments: Namespace, inputs: Iterable[Path]) -> None:
    """Refuse a report that would replace an input. Over its baseline, any growth would pass.

    The inputs are kept as `arguments.files_read`, so that none is taken for a stale report.
    """
    arguments.files_read = list(inputs)
    _refuse_replacing(arguments.report_files, arguments.files_read)


def _refuse_replacing(reports: list[Path], inputs: list[Path]) -> None:
    for index, path in enumerate(reports):
        check_output(path, [*inputs, *reports[:index]], "--format")


def _content(report: Report, format: str, path: Path) -> str:
    """Return what a file gets. A step's summary stays within 1 MiB, or GitHub would drop all of it."""
    text = render(report, format)
    if not is_step_summary(path):
        return text
    room = MIB - (path.stat().st_size if path.exists() else 0)
    outcome = f"\nBudget check: {report.outcome}. This summary has no room for the report.\n"
    return next(each for each in (text, outcome, "") if len(each.encode(errors="replace")) <= max(room, 0))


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
