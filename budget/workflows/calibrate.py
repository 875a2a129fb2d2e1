"""The `calibrate` workflow: a forecast table from the user's TFLM library."""

from collections.abc import Sequence
from pathlib import Path

from budget.cores import Core
from budget.errors import BudgetError
from budget.files import peek, write_files
from budget.forecast import calibration
from budget.forecast.shipped import table_gaps
from budget.forecast.table import ForecastTable, op_of, total
from budget.forecast.table_file import FORMAT, table_text
from budget.records.forecast import EVERY_OP, RUNTIME, CostRow
from budget.records.report import FileRow
from budget.report import Report


def calibrate(
    library: Path | str,
    out: Path | str,
    *,
    core: Core | None = None,
    tflm_version: str = "",
    with_libraries: Sequence[Path | str] = (),
) -> Report:
    """Write the table for a library. Without `core`, it is the usual one for the library's architecture."""
    out = Path(out)
    _check_replaceable(out)
    others = [Path(path) for path in with_libraries]
    table = calibration.calibrate(Path(library), core=core, version=tflm_version, libraries=others)
    written = write_files({out: table_text(table)})
    return Report(
        forecast=table.build,
        costs=_costs(table),
        files=(FileRow(out.as_posix(), "written" if written else "current"),),
        notes=tuple(table_gaps(table)),
    )


def _check_replaceable(out: Path) -> None:
    start = peek(out, 4096)
    if start and FORMAT.encode() not in start:
        raise BudgetError(
            "this file exists, and is not a forecast table", file=out, fix="Choose another --out."
        )


def _costs(table: ForecastTable) -> tuple[CostRow, ...]:
    general = [name for name in table.registrations if name == op_of(name)]
    each = [CostRow(name, *total(table.charges([name], linked=()))) for name in table.registrations]
    return (
        CostRow(RUNTIME, *total(table.charges(()))),
        CostRow(EVERY_OP, *total(table.charges(general, linked=()))),
        *sorted(each, key=lambda row: -row.flash),
    )
