"""The report as JSON, and back."""

import json
import re
from pathlib import Path

import msgspec

from budget.errors import BudgetError, printable
from budget.files import MIB, read_bytes
from budget.records.report import Report

SCHEMA = 1
MAX_FILE_BYTES = 256 * MIB

_MOST_DIGITS = 24  # more than any sum of 64-bit sizes has, and few enough to divide
# An escaped backslash or a whole pair, which stay; or else half of a pair.
_LONE_SURROGATE = re.compile(r"\\(?:\\|ud[89ab]..\\ud[c-f]..|(ud[89a-f]..))")
_FIX = "Write it again with 'budget check MAP --format json', or rebuild."


def to_json(report: Report) -> str:
    """Return the text of report.json, which is ASCII. A part that does not apply is left out."""
    parts = {key: value for key, value in msgspec.to_builtins(report).items() if value is not None}
    data = {"schema": SCHEMA, "ok": report.ok, "outcome": report.outcome, **parts}
    # The formatter refuses the lone surrogates that stand for a path's bytes which are not UTF-8.
    text = _LONE_SURROGATE.sub(lambda found: "\\ufffd" if found[1] else found[0], json.dumps(data))
    # With an indent of its own, the standard encoder would take a quarter of a whole check.
    return msgspec.json.format(text, indent=1) + "\n"


def read_report(path: Path | str) -> Report:
    """Read a stored report. Keys that a later release added are ignored."""
    try:
        data = json.loads(read_bytes(Path(path), "report", MAX_FILE_BYTES), parse_int=_bounded)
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
        report = msgspec.convert(data, Report)
    except msgspec.ValidationError as error:
        raise BudgetError(
            f"the report is damaged ({printable(str(error), 200)})", file=path, fix=_FIX
        ) from None
    if report.ok is not data["ok"]:
        raise BudgetError("it disagrees with 'failures'", file=path, place="ok", fix=_FIX)
    return report


def _bounded(digits: str) -> int:
    if len(digits) > _MOST_DIGITS:
        raise ValueError("a number is too large")
    return int(digits)
