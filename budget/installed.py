"""The files of this package that other programs read."""

from pathlib import Path

FOLDER = Path(__file__).absolute().parent

FILES = {
    "cmake": FOLDER / "cmake" / "Budget.cmake",
    "schema": FOLDER / "config" / "budget.schema.json",
    "keep": FOLDER / "emulate" / "keep.rsp",
}
