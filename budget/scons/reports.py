"""The files around a build's report: its baseline, and its other formats."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from SCons.Errors import StopError
from SCons.Util import Split

from budget.scons.actions import one_line_errors
from budget.scons.settings import Settings


def baseline_files(settings: Settings, outputs: Iterable[Any]) -> list[Any]:
    """Return the baseline as a dependency, if there is one. `outputs` are the files that the build writes."""
    path = settings.facts["config"]["baseline"]
    if not path:
        return []
    baseline = settings.file(path)
    if baseline in outputs:
        raise StopError(f"{path}: this build writes the file, so it cannot be its baseline. Use a copy.")
    return [baseline]


def format_files(report: Any, formats: str | Iterable[str]) -> dict[str, Any]:
    """Return the file for each format. They lie beside the JSON report, which comes first."""
    files = {"json": report}
    if formats:
        from budget.report import FORMATS, check_format

        for name in Split(formats):
            with one_line_errors():
                check_format(name)
            files.setdefault(name, report.dir.File(Path(report.name).stem + FORMATS[name]))
    return files
