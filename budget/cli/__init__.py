"""The `budget` command.

Each command is a module with `SUMMARY`, `configure(parser)` and `run(arguments)`, which returns a Report, a
path or nothing. Its docstring is its --help text. Only the module of the command that is given is imported.

Start with `main`, and then `check`. `options` has the shared flags, `output` writes the report, and `parser`
words the mistakes. `signals` and `stale` see to it that a run which ends early leaves nothing wrong behind.
"""

import argparse
import contextlib
import gc
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from budget import __version__, progress
from budget.cli import output, signals
from budget.cli.parser import Parser
from budget.errors import FAULTS, explained
from budget.files import STDOUT, write_files
from budget.shell import use_utf8_in_pipes

_COMMANDS = (
    "init",
    "arena",
    "generate",
    "check",
    "plan",
    "calibrate",
    "diff",
    "why",
    "report",
    "measure",
    "shrink",
    "boards",
    "locate",
)

WITHIN_BUDGET, OVER_BUDGET, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if argv is None:
        _set_up_process()
    try:
        with signals.as_exceptions() if argv is None else contextlib.nullcontext():
            return _run_leaving_no_pass(sys.argv[1:] if argv is None else argv)
    except FAULTS as error:
        print(f"budget: error: {explained(error)}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt as stop:
        return stop.status if isinstance(stop, signals.Stopped) else INTERRUPTED
    finally:
        if argv is None:
            gc.freeze()  # or Python would search every object for cycles, several times, on its way out


def _set_up_process() -> None:
    use_utf8_in_pipes()
    # Or numpy would start a thread on every core, for linear algebra that is never done.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _run_leaving_no_pass(argv: Sequence[str]) -> int:
    arguments = None
    try:
        arguments = _parse(argv)
        return _run(arguments)
    except (Exception, KeyboardInterrupt):  # but not the SystemExit of --help
        from budget.cli.stale import remove_reports

        remove_reports(argv, getattr(arguments, "files_read", None))
        raise


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    if not argv or argv[0] not in _COMMANDS:
        _top_parser().refuse(argv, _COMMANDS)
    module = import_module(f"{__name__}.{argv[0]}")
    command = Parser(prog=f"budget {argv[0]}", description=module.__doc__)
    module.configure(command)
    command.set_defaults(command=module.run)
    return command.parse_command(argv[1:])


def _top_parser() -> Parser:
    parser = Parser(
        prog="budget",
        description="Op resolver, exact arena size and Flash/SRAM budgets for TensorFlow Lite Micro.",
        epilog="Exit status: 0 passed or unverified, 1 failed (with --strict, unverified too), 2 input that "
        "cannot be used. 'budget COMMAND --help' lists a command's flags.",
    )
    parser.add_argument("--version", action="version", version=f"budget {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in _COMMANDS:
        commands.add_parser(name, help=import_module(f"{__name__}.{name}").SUMMARY)
    return parser


def _run(arguments: argparse.Namespace) -> int:
    # First, so that a misspelt format stops before any file is written.
    outputs = output.read_outputs(arguments)
    with progress.shown(progress.to_stderr):
        result = arguments.command(arguments)
    if result is None:
        return WITHIN_BUDGET
    if isinstance(result, Path):
        write_files({STDOUT: os.fsencode(f"{result.as_posix()}\n")})  # the name's own bytes, in any locale
        return WITHIN_BUDGET
    is_brief, kept = getattr(arguments, "brief", False), getattr(arguments, "failure_report", None)
    output.write_outputs(result, outputs, is_brief=is_brief, kept=kept)
    if finish := getattr(arguments, "finish", None):  # what a command does once its reports are written
        finish()
    return WITHIN_BUDGET if result.ok else OVER_BUDGET
