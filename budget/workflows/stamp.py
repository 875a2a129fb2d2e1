"""The file that only a passing `check` leaves, with a rule that lists all that the check read.

A build that depends on it runs the gate again only when one of those files changes.
"""

import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from budget.config import Config
from budget.errors import BudgetError
from budget.files import discard, is_stream, peek, write_files
from budget.runs.record import KEPT_SUFFIX
from budget.workflows.guard import input_files
from budget.workflows.make_rule import check_replaceable, is_for_cmake, rule_beside, rule_text, with_package

_TEXT = b"budget check passed.\n"


class Stamp(NamedTuple):
    """A stamp whose check has started."""

    path: Path
    reports: list[Path]
    started: float

    @classmethod
    def begin(cls, path: Path, reports: Sequence[Path]) -> "Stamp":
        """Remove the stamp of an earlier pass. `reports` are the files that the check will write."""
        if peek(path, len(_TEXT) + 1) not in (b"", _TEXT) or path.is_dir() or is_stream(path):
            raise BudgetError("this exists, and is not a stamp", file=path, fix="Choose another for --stamp.")
        check_replaceable(rule_beside(path), "--stamp")
        if not discard(path):
            raise BudgetError("cannot remove the stamp", file=path, fix="Close any program that has it open.")
        return cls(path, [file for file in reports if not is_stream(file)], time.time())

    def write(self, config: Config, reads: Iterable[Path], map_path: Path | None, image: Path | None) -> None:
        """Write the rule, and then the stamp, unless an input has changed since the check started.

        `reads` has every path that the check has read or looked for.
        """
        rule = rule_beside(self.path)
        # An SDK makes its image from the ELF, after the gate. That is no reason for another check.
        later = map_path.with_suffix(".bin") if map_path and not image else None
        read = (file for file in reads if file != later and not file.name.endswith(KEPT_SUFFIX))
        known = dict.fromkeys((*input_files(config), *config.watched, *read))
        inputs = [file for file in known if file not in (rule, *self.reports) and file.is_file()]
        # A report is listed so that it comes back once it is deleted. Budget.cmake does that by itself, from
        # a spare of the same name that it asks for later on the command line.
        spares = {file.name: file for file in self.reports}.values()
        reports = spares if is_for_cmake(self.path) else self.reports
        write_files({rule: rule_text(self.path, with_package((*inputs, *reports)))})
        if not any(self.started < file.stat().st_mtime <= time.time() for file in inputs):
            write_files({self.path: _TEXT})
