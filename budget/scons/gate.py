"""BudgetedProgram and BudgetCheck: a link, then its report, then the gate.

Writing the report succeeds whatever it says, and a step of its own fails on it. With one step for both,
going back to firmware that fits would leave the failing report on disk, and SCons would call it current.
"""

import atexit
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import SCons.Node
import SCons.Script
from SCons.Errors import StopError
from SCons.Util import adjustixes, flatten

from budget.scons.actions import action, work
from budget.scons.failed_build import Gate, finish, guard
from budget.scons.link import declared_map, keep_for_run, link_library, request_map, watch_link
from budget.scons.measurement import measurement_nodes, with_measurement
from budget.scons.reports import baseline_files, format_files
from budget.scons.settings import Settings
from budget.scons.sources import HEADER_SUFFIXES, generated_models

ALIAS = "budget"


def budgeted_program(
    env: Any,
    target: Any,
    source: Any,
    *,
    report: Any = None,
    formats: Any = (),
    tflm_absent: bool = False,
    **variables: object,
) -> Any:
    """Link a program and hold it to the budget. Returns the program alone, as `env.Program` does.

    The linker writes under another name, and the gate copies that to `target`. So whatever asks for the
    program, be it Default(), objcopy or the command line, passes through the gate.
    """
    own = env.Override(variables)
    program = flatten([target])[0]
    if not isinstance(program, SCons.Node.Node):
        affixes = own.subst("$PROGPREFIX"), own.subst("$PROGSUFFIX")
        program = env.fs.File(adjustixes(own.subst(str(program)), *affixes))
    program = program.disambiguate()
    linked = _beside(program, f".unchecked{program.suffix}")
    map_file = _beside(program, ".map")
    # The compiler finds headers through CPPPATH. A linker would try to read them as scripts.
    sources: list[Any] = []
    headers: list[Any] = []
    for item in flatten([source]):
        (headers if str(item).endswith(HEADER_SUFFIXES) else sources).append(item)
    # As a second target, the map is cleaned, cached and made anew along with the program.
    own.Program([linked, map_file], sources)
    own.Requires(linked, headers)
    request_map(linked, map_file)
    check = _Check(own, linked, map_file, _report_file(env, program, report), tflm_absent, formats)
    if check.needs_interpreter:
        keep_for_run(linked)
    if not tflm_absent:
        link_library(linked)
    watch_link(linked, check.explain_failed_link, stands_for=program)
    check.declare([_beside(program, ".passed"), program])
    return SCons.Node.NodeList([program])


def budget_check(
    env: Any,
    program: Any,
    map: Any = None,
    *,
    report: Any = None,
    formats: Any = (),
    tflm_absent: bool = False,
    **variables: object,
) -> Any:
    """Hold a program that is declared elsewhere to the budget. Returns the file that a pass writes."""
    program = env.arg2nodes(flatten([program])[0], env.fs.File)[0].disambiguate()
    is_linked_here = program.has_builder() and program.builder.get_name(program.get_env()) == "Program"
    if map is not None:
        map_file = env.arg2nodes(map, env.fs.File)[0]
    elif is_linked_here:
        map_file = declared_map(program)
        if map_file is None:
            map_file = _beside(program, ".map")
            request_map(program, map_file)
    else:
        raise StopError(
            f"{program}: no env.Program has declared this yet, so it has no map that is known. "
            "Call BudgetCheck after that, or name the map: env.BudgetCheck(program, map=...)."
        )
    if program.has_builder() and not map_file.has_builder():
        _make_side_effect(env, map_file, program)
    own = env.Override(variables)
    check = _Check(own, program, map_file, _report_file(env, program, report), tflm_absent, formats)
    if is_linked_here:
        if check.needs_interpreter:
            keep_for_run(program)
        if not tflm_absent:
            link_library(program)
        watch_link(program, check.explain_failed_link)
    passed = _beside(program, ".passed")
    check.declare([passed])
    if program in SCons.Script.DEFAULT_TARGETS:
        SCons.Script.Default(passed)
    atexit.register(_warn_if_skipped, program, passed)
    return SCons.Node.NodeList([passed])


def _beside(program: Any, suffix: str) -> Any:
    return program.dir.File(f"{Path(program.name).stem}{suffix}")


def _report_file(env: Any, program: Any, chosen: Any) -> Any:
    if chosen is not None:
        return env.arg2nodes(chosen, env.fs.File)[0]
    usual = program.dir.File("report.json")
    return _beside(program, ".report.json") if usual.has_builder() else usual


def _make_side_effect(env: Any, map_file: Any, program: Any) -> None:
    """Declare the map as a side effect of the link.

    SCons neither caches a side effect nor notices that it is gone.
    """
    env.SideEffect(map_file, program)
    env.NoCache(program)
    if not Path(map_file.abspath).exists():
        env.AlwaysBuild(program)


def _warn_if_skipped(program: Any, passed: Any) -> None:
    was_built = program.get_state() in (SCons.Node.executed, SCons.Node.up_to_date)
    if was_built and passed.get_state() == SCons.Node.no_state and not SCons.Script.GetOption("clean"):
        print(
            f"scons: warning: {program} was not checked against the budget. "
            f"Build the target '{ALIAS}', or pass what BudgetCheck returns to Default().",
            file=sys.stderr,
        )


class _Check:
    """The report and the gate of one program."""

    def __init__(
        self, env: Any, program: Any, map_file: Any, report: Any, tflm_absent: bool, formats: Any
    ) -> None:
        self._settings = Settings(env)
        self._env, self._program, self._map, self._report = env, program, map_file, report
        self._tflm_absent = tflm_absent
        self._link_hint = str(env["TFLMLINKHINT"]) if tflm_absent else None
        self._files = format_files(report, formats)
        # A model that was named only in the call to TflmSources is this program's all the same.
        linked = dict(generated_models([program]))
        if not linked.keys() <= {model["name"] for model in self._settings.facts["config"]["models"]}:
            models = {"BUDGET_NAMES": list(linked), "BUDGET_MODELS": list(linked.values())}
            env = env.Override(models)
            self._settings = Settings(env)
        config = self._settings.facts["config"]
        self.runs = config["run"] and not tflm_absent
        self.needs_interpreter = self._settings.facts["runs_interpreter"] and not tflm_absent
        for_limits = self._settings.facts["has_run_limits"] and not (tflm_absent or self.runs)
        is_wanted = for_limits or any(model["measured"] for model in config["models"])
        self._settings = with_measurement(env, self._settings, program.dir, is_wanted=is_wanted)

    def declare(self, gate_targets: list[Any]) -> None:
        """Declare the reports and the gate.

        The first of `gate_targets` is the file that a pass writes. Any others are copies of the program.
        """
        env, settings = self._env, self._settings
        config = settings.facts["config"]
        reports = list(self._files.values())
        env.Command(reports, [self._program, self._map], action(self._write_report, "$BUDGETREPORTCOMSTR"))
        models = [settings.file(model["path"]) for model in config["models"]]
        env.Depends(self._report, [settings.signature([config, self._link_hint]), *models])
        if table := config["table"] or (self._tflm_absent and config["measure"]["library"]):
            env.Depends(self._report, settings.file(table))
        env.Depends(self._report, baseline_files(settings, [*reports, self._map]))
        env.Depends(self._report, measurement_nodes(settings))
        if self.runs:
            env.Depends(self._report, [settings.file(path) for m in config["models"] for path in m["inputs"]])
        env.Command(gate_targets, [self._report, self._program], action(self._enforce, "$BUDGETGATECOMSTR"))
        env.NoCache(gate_targets)  # a pass from the cache would print no table
        env.Alias(ALIAS, gate_targets)
        guard(env, Gate(gate_targets[0], self._files, settings))

    def explain_failed_link(self) -> None:
        """Show what the map of a failed link adds, such as what filled a region that overflowed."""
        work().explain_failed_link(
            self._settings.config(), Path(self._map.path), self._link_hint, self._report.path
        )

    def _write_report(self, targets: Sequence[Path], sources: Sequence[Path]) -> None:
        files = dict(zip(self._files, targets, strict=True))
        work().write_report(self._settings.config(), sources[0], Path(self._map.path), self._link_hint, files)

    def _enforce(self, targets: Sequence[Path], sources: Sequence[Path]) -> None:
        (passed, *copies), (report_file, program) = targets, sources
        # Also on a failure: firmware that is over its budget still has to be looked into.
        for copy in copies:
            shutil.copy2(program, copy)
        finish(report_file)
        work().enforce(report_file, passed)
