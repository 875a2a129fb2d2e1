"""A forecast table as a file, and back. Users store these, so every version must stay readable.

A release may add keys, and cells at the end of a row, without a new version: readers pass over them.
"""

import json
from pathlib import Path
from typing import Annotated

import msgspec

from budget.config.settings import TFLM_COMPONENTS
from budget.errors import BudgetError, printable
from budget.files import MIB, read_bytes
from budget.forecast.table import ForecastTable, SharedCode
from budget.records.forecast import Build

FORMAT = "tflm-budget forecast table"
VERSION = 1
MAX_FILE_BYTES = 16 * MIB

_Bytes = Annotated[int, msgspec.Meta(ge=0)]
_COMPONENTS = frozenset((*TFLM_COMPONENTS, "other"))
_FIX = "Make it again with 'budget calibrate LIBRARY --out FILE'."


class _Row(msgspec.Struct, array_like=True):
    """A `SharedCode` as it is stored."""

    users: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-fA-F]+\Z")]
    components: dict[str, Annotated[list[_Bytes], msgspec.Meta(min_length=2, max_length=2)]]
    routines: list[Annotated[list[_Bytes], msgspec.Meta(min_length=3, max_length=3)]]


class _Stored(msgspec.Struct):
    build: Build
    registrations: tuple[str, ...]
    groups: list[_Row]


def table_text(table: ForecastTable) -> str:
    """Return a table as JSON with one group to a line, so that a new table makes a readable diff."""
    head = {
        "format": FORMAT,
        "version": VERSION,
        "build": msgspec.to_builtins(table.build),
        "registrations": table.registrations,
    }
    lines = "".join(f'"{key}": {json.dumps(value)},\n' for key, value in head.items())
    rows = ((f"{users:x}", components, routines) for users, components, routines in table.groups)
    groups = ",\n".join(json.dumps(row, separators=(",", ":")) for row in rows)
    return f'{{\n{lines}"groups": [\n{groups}\n]}}\n'


def read_table(path: Path) -> ForecastTable:
    """Return the table in a file. Raises BudgetError if it is none, is damaged or is of another version."""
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
    try:
        stored = msgspec.convert(data, _Stored)
    except msgspec.ValidationError as error:
        raise BudgetError(
            f"the table is damaged ({printable(str(error), 200)})", file=path, fix=_FIX
        ) from None
    groups = tuple(SharedCode(int(row.users, 16), row.components, row.routines) for row in stored.groups)
    for number, group in enumerate(groups):
        if group.users >> len(stored.registrations) or not group.components.keys() <= _COMPONENTS:
            raise BudgetError("the table is damaged", file=path, place=f"groups[{number}]", fix=_FIX)
    if all(group.users for group in groups):
        raise BudgetError("the table lacks what every firmware links", file=path, place="groups", fix=_FIX)
    return ForecastTable(stored.build, stored.registrations, groups)
