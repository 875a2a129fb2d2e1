"""The files of this package that other programs read."""

from pathlib import Path

_FOLDER = Path(__file__).resolve().parent

FILES = {"cmake": _FOLDER / "cmake" / "Budget.cmake", "schema": _FOLDER / "config" / "budget.schema.json"}
