"""A rule for Make that says when `generate` has to run again.

The file is the target of its own rule. The generated files cannot be: one that would not change keeps its
time, and so would look out of date for ever.
"""

import os
import re
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from budget import installed
from budget.config import Config
from budget.errors import BudgetError
from budget.files import peek, write_files
from budget.report import Report
from budget.tflm.tree import TflmTree
from budget.workflows.guard import check_output, input_files
from budget.workflows.outputs import measured_files, outputs

_RULE = re.compile(rb"[^\n]+: \\\r?\n  [^\n]*__init__\.py")  # how every one that is written here starts
_LONG_AGO = 400_000_000  # 1982, which every file system can hold


def check_depfile(path: Path, config: Config, generated: Iterable[Path]) -> None:
    """Raise BudgetError if a depfile at this path would replace anything but an earlier one."""
    check_output(path, (*generated, *_inputs(config), *input_files(config)), "--depfile")
    if (start := peek(path, 4096)) and not _RULE.match(start):
        raise BudgetError(
            "this file exists, and is not a depfile", file=path, fix="Choose another for --depfile."
        )


def write_depfile(path: Path, config: Config, report: Report) -> None:
    """Write the rule that lists all that `generate` read and wrote.

    After a failure the file is made to look old, so that Make runs the command, and fails, again.
    """
    rows = report.files or ()
    # The generated files are listed so that one which is deleted or edited comes back.
    files = list(dict.fromkeys((*_inputs(config), *(Path(row.path) for row in rows))))
    rule = " \\\n  ".join((f"{_escaped(path)}:", *map(_escaped, files)))
    # With a rule of its own, a file that has gone does not stop Make.
    write_files({path: "".join((f"{rule}\n\n", *(f"{_escaped(file)}:\n" for file in files)))})
    try:
        if not report.ok:
            os.utime(path, (_LONG_AGO, _LONG_AGO))
        elif any(row.status == "written" for row in rows) or not any(map(_is_from_the_future, files)):
            path.touch()
    except OSError as error:
        raise BudgetError(
            f"cannot set the file's time ({error.strerror})", file=path, fix="Check the output folder."
        ) from None


def _inputs(config: Config) -> Iterator[Path]:
    tree, measure = TflmTree.open(config.tflm) if config.tflm else None, config.measure
    yield installed.FOLDER / "__init__.py"  # an upgrade replaces it
    yield from filter(None, (config.path, *(model.path for model in config.models)))
    yield from (file for output in outputs(config, tree) for file in output.reads)
    yield from (file for file in config.watched if file.is_file())
    if any(model.measured for model in config.models):
        library = measure.library or (tree.find_library() if tree and not measure.results else None)
        files = measure.results, library, *measured_files(config)
        yield from (file for file in files if file and file.exists())


def _is_from_the_future(file: Path) -> bool:
    """Whether a file's time lies ahead of the clock.

    Make starts again whenever a file that it includes is touched. With such an input it would not end.
    """
    return file.stat().st_mtime > time.time()


def _escaped(path: Path) -> str:
    """Return a path as Make has to read it. A drive's colon is left alone: Make on Windows knows it."""
    rest = path.as_posix()[len(path.drive) :]
    return path.drive.replace("\\", "/") + re.sub(r"[ #:]", r"\\\g<0>", rest).replace("$", "$$")
