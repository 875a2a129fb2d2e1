"""The `budget` command.

Each command is a module with `SUMMARY`, `configure(parser)` and `run(arguments) -> Report`. It imports what
it needs inside `run`, so that `--help` and the other commands do not wait for it.
"""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence

from budget import __version__
from budget.cli import arena, boards, check, generate, shrink
from budget.cli.parser import Parser
from budget.errors import BudgetError, printable

_COMMANDS = {"arena": arena, "generate": generate, "check": check, "shrink": shrink, "boards": boards}

WITHIN_BUDGET, OVER_BUDGET, BAD_INPUT, INTERRUPTED = 0, 1, 2, 130


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit status."""
    if argv is None:
        _set_up_process()
    try:
        return _run(_parse(sys.argv[1:] if argv is None else argv))
    except BudgetError as error:
        print(f"budget: error: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED


def _set_up_process() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a symbol's name must not crash an ASCII console
    # Together these are a third of a run of `budget arena`: numpy starts a thread on every core, for linear
    # algebra that is never done, and the collector searches freshly imported modules over and over.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(100_000)


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = Parser(
        prog="budget",
        description="Op resolver, exact arena size and Flash/SRAM budgets for TensorFlow Lite Micro.",
        epilog="Exit status: 0 within budget, 1 over budget or stale, 2 input that cannot be used. "
        "'budget COMMAND --help' lists a command's flags.",
    )
    parser.add_argument("--version", action="version", version=f"budget {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    parsers = {
        name: commands.add_parser(name, help=module.SUMMARY, description=module.__doc__)
        for name, module in _COMMANDS.items()
    }
    if not argv or argv[0] not in parsers:
        parser.refuse(argv, parsers)
    command, module = parsers[argv[0]], _COMMANDS[argv[0]]
    module.configure(command)
    command.set_defaults(run=module.run)
    return command.parse_command(argv[1:])


def _run(arguments: argparse.Namespace) -> int:
    from budget.report import renderer

    render = renderer(arguments.format)  # first, so that a misspelt format stops before any file is written
    report = arguments.run(arguments)
    _write(render(report))
    if arguments.format != "text":
        # The report is likely on its way to a file, and the log should still say why the step failed.
        for failure in report.failures:
            print(f"budget: FAILED: {printable(failure, len(failure))}", file=sys.stderr)
    return WITHIN_BUDGET if report.ok else OVER_BUDGET


def _write(text: str) -> None:
    try:
        print(text, end="", flush=True)
    except OSError as error:
        # Python would flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):  # `budget check | head` keeps its exit status
            raise BudgetError(
                f"cannot write the report ({error.strerror})", fix="Check where it goes."
            ) from None
