"""TflmMeasurement: the run on the emulated core as a target, for the arena header and the gate to read."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from SCons.Errors import StopError
from SCons.Node import NodeList
from SCons.Tool import SourceFileScanner
from SCons.Util import flatten

from budget.scons.actions import action, one_line_errors, work
from budget.scons.settings import Settings

VARIABLE = "BUDGET_MEASUREMENT"

_USUAL_NAME = "measurement.json"


def tflm_measurement(env: Any, target: Any = _USUAL_NAME, source: Any = None, **variables: object) -> Any:
    """Measure the models. Builders that are called on `env` after this read the result."""
    if source is not None:
        variables["BUDGET_MODELS"] = env.arg2nodes(source, env.fs.File)
    env[VARIABLE] = _declare(env.Override(variables), env.arg2nodes(flatten([target])[0], env.fs.File)[0])
    return NodeList([env[VARIABLE]])


def with_measurement(env: Any, settings: Settings, folder: Any, *, is_wanted: bool) -> Settings:
    """Return `settings`, with a measurement in `folder` if one is wanted and they name none."""
    if not is_wanted or settings.facts["config"]["measure"]["results"]:
        return settings
    # The header's and the gate's are one and the same as a rule, and it should be made once.
    known = vars(env.fs.Top.attributes).setdefault("budget_measurements", {})
    key = json.dumps(settings.facts["measurement"])
    if key not in known:
        target = folder.File(_USUAL_NAME)
        known[key] = _declare(
            env, folder.File(f"{len(known)}.{_USUAL_NAME}") if target.has_builder() else target
        )
    return Settings(env.Override({VARIABLE: known[key]}))


def measurement_nodes(settings: Settings) -> list[Any]:
    """Return the stored measurement as a dependency, if the settings name one."""
    path = settings.facts["config"]["measure"]["results"]
    return [settings.file(path)] if path else []


def _declare(env: Any, target: Any) -> Any:
    settings = Settings(env.Override({VARIABLE: None}))
    config = settings.facts["config"]
    measure, models = config["measure"], config["models"]
    if not models or not config["tflm"]:
        raise StopError(
            f"{target}: measuring needs a model, your TFLM tree and its library. "
            "Set BUDGET_TFLM and BUDGET_TFLM_LIB, or 'tflm: {path: DIR, library: FILE}' in budget.yaml."
        )
    library = measure["library"] or _only_library(env, config["tflm"])
    files = [*(model["path"] for model in models), library, *settings.facts["measured_files"]]
    # The scanner finds the headers of the user's kernels. TFLM's own change along with its library.
    folders = [settings.folder(path) for path in measure["include"]]
    env.Command(
        target,
        [settings.file(path) for path in files],
        action(partial(_write, settings), "$TFLMMEASUREMENTCOMSTR"),
        source_scanner=SourceFileScanner,
        CPPPATH=folders,
    )
    headers = map(settings.file, settings.facts["tflm_headers"])
    env.Depends(target, [settings.signature(settings.facts["measurement"]), *headers])
    return target


def _only_library(env: Any, tree: str) -> str:
    from budget.tflm.tree import LIBRARY, TflmTree

    with one_line_errors():
        library = TflmTree.open(Path(env.Dir("#").abspath, tree)).find_library()
    if library is None:
        raise StopError(f"{tree}: it holds no {LIBRARY} to measure on. Build TFLM, or set BUDGET_TFLM_LIB.")
    return str(library)


def _write(settings: Settings, targets: Sequence[Path], _: Sequence[Path]) -> None:
    work().write_measurement(settings.config(), targets[0])
