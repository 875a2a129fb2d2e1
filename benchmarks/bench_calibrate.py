"""`budget calibrate` on the whole TFLM library that TFLM_LIB names."""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import CannotRun, Command, Figure, program, run


def measure(scratch: Path) -> Iterator[Figure]:
    if not os.environ.get("TFLM_LIB"):
        raise CannotRun("set TFLM_LIB to a libtensorflow-microlite.a.")
    library = Path(os.environ["TFLM_LIB"]).absolute()
    costs = [run(Command([program("budget"), "calibrate", library], scratch)) for _ in range(3)]
    detail = f"a library of {library.stat().st_size / 2**20:.1f} MiB"
    yield Figure("budget calibrate", statistics.median(cost.seconds for cost in costs), 15, " s", detail)
    yield Figure("budget calibrate, peak memory", max(cost.peak_mib for cost in costs), 500, " MiB", detail)
