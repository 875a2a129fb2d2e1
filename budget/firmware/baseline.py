"""Read what a firmware is compared with: a stored report, a map or a model."""

import stat
from pathlib import Path

from msgspec.structs import replace

from budget.config import Config
from budget.config.settings import Model
from budget.errors import BudgetError
from budget.files import decode_text, is_same_file, peek
from budget.firmware.load import load_firmware
from budget.firmware.state import Comparison
from budget.firmware.to_report import figures
from budget.model.foreign import is_tflite
from budget.model.reader import SOURCE_SUFFIXES
from budget.names import name_from
from budget.records.report import Report
from budget.report.changes import compare
from budget.report.formats.json import read_report

_HEAD = 256  # bytes that tell a report from a model or a map


def compared(baseline: Path, new: Report, config: Config) -> Comparison:
    """Read a baseline, and compare a report with it. Raises if the two have nothing to compare."""
    old = read_figures(baseline, config)
    change = compare(old, new, baseline.as_posix())
    if not change.total and not change.models:
        raise BudgetError(
            f"this holds {_content(old)}, which cannot be compared with {_content(new)}",
            file=baseline,
            fix="Compare two links, or two models.",
        )
    return Comparison(new, old, change)


def read_figures(path: Path, config: Config) -> Report:
    """Return the figures of a stored report, a map or a model, whichever the file holds."""
    head = peek(path, _HEAD)
    text = decode_text(head)
    if is_tflite(head) or path.suffix.lower() in (".tflite", *SOURCE_SUFFIXES):
        return figures(load_firmware(replace(config, models=(_model(path, config),))))
    # A pipe cannot be looked into first, and is most likely `git show` of a stored report.
    if text.lstrip().startswith("{") or path.suffix.lower() == ".json" or _is_pipe(path):
        return read_report(path)
    # The configured models help to find the arrays, but nothing says that this map was linked with them.
    return figures(load_firmware(config, path)._replace(arenas=()))


def _is_pipe(path: Path) -> bool:
    try:
        return stat.S_ISFIFO(path.stat().st_mode)
    except OSError:
        return False


def _model(path: Path, config: Config) -> Model:
    """Return the file as a model. Both versions get the margin of the listed model that they stand for."""
    name = name_from(path.stem)
    listed = [model for model in config.models if model.name == name or is_same_file(model.path, path)]
    if len(config.models) == 1:
        listed = list(config.models)
    return replace(listed[0], name=name, path=path, model_symbol=None) if listed else Model(name, path)


def _content(report: Report) -> str:
    if report.total:
        return "a link"
    return "a model" if report.models else "neither a link nor a model"
