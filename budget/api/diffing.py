"""The `diff` workflow, and the baseline of any other: what grew, appeared and went."""

import stat
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from budget import api
from budget.api.growth import growth_verdicts
from budget.config import Config, Model
from budget.config.settings import IN_ARENA
from budget.errors import BudgetError
from budget.files import decode_text, is_same_file, peek
from budget.model import SOURCE_SUFFIXES
from budget.model.foreign import is_tflite
from budget.names import name_from
from budget.report import Report, read_report
from budget.report.changes import compare
from budget.report.wording import basis, broken_limits

_HEAD = 256  # bytes that tell a report from a model or a map


def diff(config: Config, old: Path | str, new: Path | str) -> Report:
    """The change from `old` to `new`, each a stored report, a map or a model. Only growth can fail it."""
    after = _load(Path(new), config)
    setup = after.setup and replace(after.setup, config=config.path.as_posix() if config.path else None)
    return _with_change(Report(setup), after, config, Path(old))


def with_baseline(report: Report, config: Config) -> Report:
    """The report, with its change against `config.baseline` and the verdicts on its growth."""
    return _with_change(report, report, config, config.baseline)


def _with_change(report: Report, new: Report, config: Config, baseline: Path | None) -> Report:
    change, notes = None, []
    if baseline:
        old = _load(baseline, config)
        change = compare(old, new, baseline.as_posix())
        if not change.total and not change.models:
            raise BudgetError(
                f"this holds {_content(old)}, which cannot be compared with {_content(new)}",
                file=baseline,
                fix="Compare two links, or two models.",
            )
        notes = list(_differences(old, new))
    verdicts = tuple(growth_verdicts(config.growth, change, new))
    return replace(
        report,
        change=change,
        limits=(*(report.limits or ()), *verdicts) or report.limits,
        notes=(*report.notes, *notes),
        failures=(*report.failures, *broken_limits(verdicts)),
    )


def _load(path: Path, config: Config) -> Report:
    head = peek(path, _HEAD)
    text = decode_text(head)
    plain = replace(config, limits=(), run_limits=(), growth=(), baseline=None)
    if is_tflite(head) or path.suffix.lower() in (".tflite", *SOURCE_SUFFIXES):
        return api.arena(replace(plain, models=(_model(path, config),)))
    # A pipe cannot be looked into first, and is most likely `git show` of a stored report.
    if text.lstrip().startswith("{") or path.suffix.lower() == ".json" or _is_pipe(path):
        return read_report(path)
    # The configured models help to find the arrays, but nothing says that this map was linked with them.
    report = api.check(plain, path)
    rows = tuple(
        replace(row, arena_share=_share_in_map(row.name, row.sram)) for row in report.components or ()
    )
    return replace(report, models=None, components=rows)


def _share_in_map(name: str, sram: int) -> int | None:
    """What a map alone says about a component's share of the arena."""
    return None if name in IN_ARENA or (name == "arena" and not sram) else 0


def _is_pipe(path: Path) -> bool:
    try:
        return stat.S_ISFIFO(path.stat().st_mode)
    except OSError:
        return False


def _model(path: Path, config: Config) -> Model:
    """Both versions of a model get the same margin: that of the listed model which they stand for."""
    name = name_from(path.stem)
    listed = [model for model in config.models if model.name == name or is_same_file(model.path, path)]
    if len(config.models) == 1:
        listed = list(config.models)
    return replace(listed[0], name=name, path=path, model_symbol=None) if listed else Model(name, path)


def _content(report: Report) -> str:
    return "a link" if report.total else "a model" if report.models else "neither a link nor a model"


def _differences(old: Report, new: Report) -> Iterator[str]:
    """Reasons for a change other than the code."""
    if not (old.setup and new.setup):
        return
    for what in ("board", "linker", *(["target"] if old.models and new.models else [])):
        before, after = getattr(old.setup, what), getattr(new.setup, what)
        if before and after and before != after:
            yield f"The baseline's {what} is {before}, and this one's is {after}."
    before, after = basis(old), basis(new)
    if before != after and old.total and new.total:
        which = "the baseline" if before else "this report"
        yield f"Only {which} holds forecasts, so part of the change is their error."
