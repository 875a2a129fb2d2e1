"""The report as JSON, and back."""

import json
from collections import ChainMap
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from importlib import import_module
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

import ujson

from budget.errors import BudgetError, printable
from budget.files import MIB, read_bytes
from budget.records.report import Report

SCHEMA = 1
MAX_FILE_BYTES = 256 * MIB

_MOST_BITS = 80  # more than any sum of 64-bit sizes, and few enough to divide
_FIX = "Write it again with 'budget check MAP --format json', or rebuild."


def to_json(report: Report) -> str:
    parts = {key: value for key, value in vars(report).items() if value is not None}
    # With an indent, the standard encoder would take a quarter of a whole check.
    data = {"schema": SCHEMA, "ok": report.ok, "outcome": report.outcome, **parts}
    return ujson.dumps(data, indent=1, default=vars, escape_forward_slashes=False) + "\n"


def read_report(path: Path | str) -> Report:
    """A stored report. Keys that a later release added are ignored."""
    try:
        data = json.loads(read_bytes(Path(path), "report", MAX_FILE_BYTES))
    except (ValueError, RecursionError) as error:
        raise BudgetError(f"the report is not valid JSON ({error})", file=path, fix=_FIX) from None
    if not isinstance(data, dict) or not {"schema", "ok"} <= data.keys():
        raise BudgetError("this is not a report of budget's", file=path, fix=_FIX)
    if data["schema"] != SCHEMA:
        raise BudgetError(
            f"this release reads reports of schema {SCHEMA}, not {printable(str(data['schema']))}",
            file=path,
            fix="Upgrade tflm-budget.",
        )
    try:
        report: Report = _build(Report, data, "")
        if report.ok is not data["ok"]:
            raise BudgetError("it disagrees with 'failures'", place="ok")
    except BudgetError as error:
        raise BudgetError(error.fault, file=path, place=error.place.lstrip("."), fix=_FIX) from None
    return report


def _build(kind: Any, value: object, place: str) -> Any:
    """`value` as the annotated type `kind`."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (inner,) = (argument for argument in arguments if argument is not NoneType)
        return None if value is None else _build(inner, value, place)
    if origin is Literal and isinstance(value, str):
        return value  # perhaps a word that a later release added
    if origin is tuple and isinstance(value, list):
        return tuple(_build(arguments[0], item, f"{place}[{index}]") for index, item in enumerate(value))
    if isinstance(kind, type) and is_dataclass(kind) and isinstance(value, dict):
        for field in fields(kind):
            if field.name not in value and field.default is MISSING:
                raise BudgetError(f"'{field.name}' is missing", place=place)
        hints = _hints(kind).items()
        return kind(
            **{key: _build(hint, value[key], f"{place}.{key}") for key, hint in hints if key in value}
        )
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise BudgetError("the number is too large", place=place)
    if type(value) is kind:
        return value
    raise BudgetError("the value is of the wrong type", place=place)


@cache
def _hints(kind: type) -> dict[str, Any]:
    parts = (vars(import_module(f"budget.records.{name}")) for name in ("change", "history", "models", "why"))
    return get_type_hints(kind, localns=ChainMap(*parts))
