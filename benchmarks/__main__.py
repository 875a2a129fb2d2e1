"""Run the benchmarks and print a table. Exits 1 if a target is missed, and 2 if one could not be run."""

import argparse
import compileall
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tabulate import tabulate

from benchmarks.timing import ROOT, CannotRun, figures_of


def main() -> int:
    known = sorted(path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py"))
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{', '.join(known)} (default: all)")
    names = parser.parse_args().names or known
    if not set(names) <= set(known):
        parser.error(f"choose from: {', '.join(known)}")
    # As pip does for the peers. Under PYTHONDONTWRITEBYTECODE, every run would compile our sources anew.
    for folder in ("budget", "site_scons"):
        compileall.compile_dir(ROOT / folder, quiet=1)
    rows, status = [], 0
    for name in names:
        # A child's peak memory starts from its parent's, so no benchmark may inherit another's.
        with ProcessPoolExecutor(1) as process:
            try:
                figures = process.submit(figures_of, name).result()
            except CannotRun as error:
                print(f"{name}: not run: {error}", file=sys.stderr)
                figures, status = [], 2
        for figure in figures:
            met = figure.value <= figure.most
            status = max(status, int(not met))
            value, most = (f"{number:.3g}{figure.unit}" for number in (figure.value, figure.most))
            rows.append((figure.name, value, most, "met" if met else "MISSED", figure.detail))
    print(tabulate(rows, headers=("Figure", "Measured", "At most", "Target", "From")))
    return status


if __name__ == "__main__":
    sys.exit(main())
