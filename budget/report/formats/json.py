"""The report as JSON, and back."""

import json
from collections import ChainMap
from collections.abc import Callable
from dataclasses import MISSING, fields, is_dataclass
from functools import cache, partial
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
_LONG_LISTS = ("contributors", "symbols", "buffers")
_FIX = "Write it again with 'budget check MAP --format json', or rebuild."

_Keys = tuple[str, ...]
_Reader = Callable[[Any], Any]


def to_json(report: Report) -> str:
    parts = {key: value for key, value in vars(report).items() if value is not None}
    # With an indent, the standard encoder would take a quarter of a whole check.
    data = {"schema": SCHEMA, "ok": report.ok, "outcome": report.outcome, **parts}
    return ujson.dumps(data, indent=1, default=vars, escape_forward_slashes=False) + "\n"


def read_report(path: Path | str) -> Report:
    """A stored report. Keys that a later release added are ignored."""
    return _report(_parsed(path), path, ())


def skim_report(path: Path | str) -> tuple[Report, Callable[[], Report]]:
    """A stored report without its symbols and buffers, which are most of it; and what gives the whole."""
    data = _parsed(path)
    return _report(data, path, _LONG_LISTS), cache(lambda: _report(data, path, ()))


def _parsed(path: Path | str) -> dict[str, Any]:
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
    return data


def _report(data: dict[str, Any], path: Path | str, skipped: _Keys) -> Report:
    try:
        report: Report = _reader(Report, skipped)(data)
        if report.ok is not data["ok"]:
            raise BudgetError("it disagrees with 'failures'", place="ok")
    except BudgetError as error:
        raise BudgetError(error.fault, file=path, place=error.place.lstrip("."), fix=_FIX) from None
    return report


@cache
def _reader(kind: Any, skipped: _Keys) -> _Reader:
    """What makes a JSON value into the annotated type `kind`. The lists `skipped` are left empty."""
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (Union, UnionType):
        (inner,) = (argument for argument in arguments if argument is not NoneType)
        return lambda value: None if value is None else _reader(inner, skipped)(value)
    if origin is tuple:
        return partial(_items, arguments[0], skipped)
    if is_dataclass(kind):
        return _record_reader(kind, skipped)
    return partial(_plain, str if origin is Literal else kind)  # perhaps a word that a later release added


def _plain(kind: type, value: Any) -> Any:
    if isinstance(value, int) and value.bit_length() > _MOST_BITS:
        raise BudgetError("the number is too large")
    if type(value) is not kind:
        raise BudgetError("the value is of the wrong type")
    return value


def _items(kind: Any, skipped: _Keys, value: object) -> tuple[object, ...]:
    values, read, items = _plain(list, value), _reader(kind, skipped), list[object]()
    try:
        for item in values:
            items.append(read(item))
    except BudgetError as error:
        raise BudgetError(error.fault, place=f"[{len(items)}]{error.place}") from None
    return tuple(items)


def _record_reader(kind: Any, skipped: _Keys) -> _Reader:
    hints = [(field.name, _hints(kind)[field.name], field.default) for field in fields(kind)]

    def read(value: Any) -> object:
        values = value if type(value) is dict else _plain(dict, value)
        record = object.__new__(kind)  # its `__init__` would make a call for each field
        own = record.__dict__
        for key, hint, default in hints:
            own[key] = item = values.get(key, MISSING)
            if type(item) is hint and (hint is not int or item.bit_length() <= _MOST_BITS):
                continue
            if item is MISSING and default is MISSING:
                raise BudgetError(f"'{key}' is missing")
            if key in skipped and type(item) is list:
                item = []
            try:
                own[key] = default if item is MISSING else _reader(hint, skipped)(item)
            except BudgetError as error:
                raise BudgetError(error.fault, place=f".{key}{error.place}") from None
        return record

    return read


@cache
def _hints(kind: type) -> dict[str, Any]:
    parts = (vars(import_module(f"budget.records.{name}")) for name in ("change", "history", "models", "why"))
    return get_type_hints(kind, localns=ChainMap(*parts))
