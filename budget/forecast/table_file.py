"""A forecast table as a file, and back. Users store these, so every version must stay readable.

A release may add keys, and cells at the end of a row, without a new version: readers pass over them.
"""

import json
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any

from budget.config.settings import TFLM_COMPONENTS
from budget.errors import BudgetError, printable
from budget.files import MIB, read_bytes
from budget.forecast.table import ForecastTable, SharedCode
from budget.records.forecast import Build

FORMAT = "tflm-budget forecast table"
VERSION = 1
MAX_FILE_BYTES = 16 * MIB

_COMPONENTS = frozenset((*TFLM_COMPONENTS, "other"))
_FIX = "Make it again with 'budget calibrate LIBRARY --out FILE'."


def table_text(table: ForecastTable) -> str:
    """JSON with one group to a line, so that a new table makes a readable diff."""
    head = {
        "format": FORMAT,
        "version": VERSION,
        "build": asdict(table.build),
        "registrations": table.registrations,
    }
    lines = "".join(f'"{key}": {json.dumps(value)},\n' for key, value in head.items())
    rows = ((f"{users:x}", components, routines) for users, components, routines in table.groups)
    groups = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    return f'{{\n{lines}"groups": [\n{groups}\n]}}\n'


def read_table(path: Path) -> ForecastTable:
    try:
        data = json.loads(read_bytes(path, "forecast table", MAX_FILE_BYTES))
    except (ValueError, RecursionError):
        raise BudgetError("this is not a forecast table: it is not JSON", file=path, fix=_FIX) from None
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        raise BudgetError("this is not a forecast table", file=path, fix=_FIX)
    if data.get("version") != VERSION:
        raise BudgetError(
            f"this release reads tables of version {VERSION}, not {printable(str(data.get('version')))}",
            file=path,
            fix="Upgrade tflm-budget.",
        )
    place = "build"
    try:
        build = _build(data["build"])
        place, names = "registrations", data["registrations"]
        _require(isinstance(names, list) and all(isinstance(name, str) for name in names))
        place, groups = "groups", []
        for number, row in enumerate(data["groups"]):
            place = f"groups[{number}]"
            groups.append(_group(row, len(names)))
        _require(any(not group.users for group in groups))
    except (ValueError, LookupError, TypeError, AttributeError):
        raise BudgetError("the table is damaged", file=path, place=place, fix=_FIX) from None
    return ForecastTable(build, tuple(names), tuple(groups))


def _build(data: Any) -> Build:
    given = [field for field in fields(Build) if field.name in data or field.default is MISSING]
    _require(all(type(data[field.name]) is field.type for field in given))
    return Build(**{field.name: data[field.name] for field in given})


def _group(row: Any, count: int) -> SharedCode:
    users, components, routines = int(row[0], 16), row[1], row[2]
    _require(users >> count == 0 and components.keys() <= _COMPONENTS)
    for flash, sram in components.values():
        _require(type(flash) is type(sram) is int and flash >= 0 and sram >= 0)
    for routine, flash, sram in routines:
        _require(type(routine) is type(flash) is type(sram) is int and flash >= 0 and sram >= 0)
    return SharedCode(users, components, routines)


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError
