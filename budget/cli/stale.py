"""After an error, remove the reports in the files that the command was to write. They may show a pass."""

import contextlib
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from budget.cli import options
from budget.cli.parser import Parser, matching_files
from budget.errors import FAULTS, printable
from budget.files import MIB, discard, expand_home, is_same_file, is_stream, peek
from budget.report import FORMATS
from budget.workflows.guard import input_files

# What only a report of ours holds, in any format.
_REPORT = (
    rb'"schema": \d+,\s+"ok"|<testsuites [^>]*name="budget"|^board,kind,'
    rb"|Within budget|Budget (unverified|report)|Unverified: |held to a budget"
)


def remove_reports(argv: Sequence[str], inputs: Iterable[Path] | None) -> None:
    """Remove the reports that a command line names as outputs, but none that it also reads.

    The line may be one that cannot be parsed. `inputs` is None if the command did not get to list its own.
    """
    outputs, others = _split(argv)
    reports = [path for path in outputs if _is_report(path)]
    if not reports:
        return
    spared = [*others, *(_likely_inputs(argv, others) if inputs is None else inputs)]
    for path in reports:
        if not any(is_same_file(path, other) for other in spared) and not discard(path):
            warning = "cannot be removed, and does not show the result of this run"
            print(f"budget: {printable(str(path), 400)} {warning}.", file=sys.stderr)


def _is_report(path: Path) -> bool:
    with contextlib.suppress(OSError):  # such as a name that is too long
        return not is_stream(path) and bool(re.search(_REPORT, peek(path, MIB)))
    return False


def _split(argv: Sequence[str]) -> tuple[list[Path], list[Path]]:
    """Return the files of FORMAT=FILE, even if the flag or the format is misspelt, and the other words."""
    outputs: list[Path] = []
    others: list[Path] = []
    words = [part for word in argv for part in (word.split("=", 1) if word.startswith("--") else [word])]
    for before, word in zip(["", *words], words, strict=False):
        name, _, file = word.partition("=")
        if file and (before == "--format" or name.lower() in FORMATS):
            outputs.append(expand_home(file))
        else:
            others += map(Path, matching_files(word))
    return outputs, others


def _likely_inputs(argv: Sequence[str], named: Iterable[Path]) -> Iterator[Path]:
    """Yield what the command would have read besides the files that it names, as far as that can be told."""
    with contextlib.suppress(*FAULTS):
        if argv[0] == "report":
            from budget.workflows.history import report_files

            yield from report_files([path for path in named if path.is_dir()])
        else:
            parser = Parser(add_help=False)
            options.add_common(parser)
            yield from input_files(options.load_settings(parser.parse_known_args(argv)[0]))
