"""What a build that stops before its gate leaves behind: a failing report, and no sign of a pass."""

import atexit
import contextlib
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import SCons.Node
import SCons.Script.Main
from SCons.Script import GetBuildFailures, GetOption
from SCons.Util import flatten

from budget.errors import FAULTS
from budget.files import discard, write_files
from budget.scons.actions import work
from budget.scons.cache import UNTIL_FAILURE, Cache
from budget.scons.settings import Settings

_MARK = ".unfinished"  # beside a report that SCons did not write, and so must not take for current


class Gate(NamedTuple):
    """The files of one gate: the node that a pass writes, and the reports, with their settings."""

    passed: Any
    reports: Mapping[str, Any]  # by format, with the JSON one first
    settings: Settings


_gates: list[Gate] = []


@cache
def watch(top: str) -> None:
    """Have the build in this folder looked at when it ends, however it does."""
    atexit.register(_tidy, Path(top))


def guard(env: Any, gate: Gate) -> None:
    """Have a gate looked at when the build ends, and rebuild its reports if a stopped build wrote them."""
    _gates.append(gate)
    if _mark(gate.reports["json"].abspath).exists():
        env.AlwaysBuild(list(gate.reports.values()))


def has_gates() -> bool:
    """Whether this build holds any program to the budget."""
    return bool(_gates)


def finish(report: Path) -> None:
    """Remove the mark which says that a stopped build wrote this report."""
    _mark(report).unlink(missing_ok=True)


def _mark(report: Path | str) -> Path:
    return Path(report).with_name(f".{Path(report).name}{_MARK}")


def _tidy(top: Path) -> None:
    if GetOption("no_exec") or GetOption("question") or GetOption("help"):
        return
    cache = Cache(top, "gates", is_lasting=True)
    known = cache.recall() or []
    is_unread = SCons.Script.Main.num_jobs is None
    has_failed = is_unread or GetBuildFailures() or SCons.Script.Main.exit_status
    for doubtful in UNTIL_FAILURE if has_failed else ():
        doubtful.keep(None)
    if is_unread:
        # The scripts could not be read, so the gates are known only from earlier builds.
        for file in known:
            discard(top / file)
        return
    files = [node.path for gate in _gates for node in (gate.passed, *gate.reports.values())]
    if not set(files) <= set(known):
        cache.keep(sorted({*known, *files}))
    if not has_failed or GetOption("clean"):
        return
    for gate in _gates:
        with contextlib.suppress(*FAULTS), contextlib.chdir(top):
            _after_failure(gate)


def _after_failure(gate: Gate) -> None:
    done, report = (SCons.Node.up_to_date, SCons.Node.executed), gate.reports["json"]
    if gate.passed.get_state() in done:
        return
    discard(Path(gate.passed.path))
    if any(gate.passed in flatten([failure.node]) for failure in GetBuildFailures()):
        return  # the gate itself failed, and its report says why
    files = {name: Path(node.path) for name, node in gate.reports.items()}
    try:
        work().keep_last_link(files["json"])
    finally:
        for file in files.values():
            discard(file)
    failed = flatten([failure.node for failure in GetBuildFailures()])
    if gate.passed.get_state() != SCons.Node.no_state or not _sources_of(gate.passed).isdisjoint(failed):
        write_files({_mark(report.path): ""})
        work().write_unfinished(gate.settings.config(), files, list(map(str, failed)))


def _sources_of(target: Any) -> set[Any]:
    """Return all that a target is made from, as far as SCons has looked."""
    found, waiting = set[Any](), [target]
    while waiting:
        node = waiting.pop()
        new = {*node.all_children(scan=0), *(node.prerequisites or ())} - found
        found |= new
        waiting += new
    return found
