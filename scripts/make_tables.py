"""Make the shipped forecast tables again, each from a TFLM library that you have built."""

import argparse
import sys
from pathlib import Path

from budget.errors import BudgetError
from budget.files import write_files
from budget.forecast.calibration import calibrate
from budget.forecast.shipped import FOLDER, file_name
from budget.forecast.table_file import table_text


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.make_tables", description=__doc__)
    parser.add_argument("libraries", nargs="+", type=Path, metavar="LIBRARY")
    parser.add_argument("--tflm-version", required=True, metavar="COMMIT")
    parser.add_argument("--out", type=Path, default=FOLDER, metavar="DIR", help="(default: the package's)")
    arguments = parser.parse_args()
    tables: dict[Path, str] = {}
    for library in arguments.libraries:
        table = calibrate(library, version=arguments.tflm_version)
        build = table.build
        path = arguments.out / file_name(build.core, build.kernels, build.logging, build.optimize)
        if not build.c_library:
            raise BudgetError("its C library was not found", file=library, fix="Install arm-none-eabi-gcc.")
        if path in tables:
            raise BudgetError(f"another library also gives {path.name}", file=library, fix="Leave one out.")
        tables[path] = table_text(table)
    written = write_files(tables)
    for path in tables:
        print("written" if path in written else "current", path)


if __name__ == "__main__":
    try:
        main()
    except BudgetError as error:
        sys.exit(f"error: {error}")
