"""`budget measure` on the keyword spotter, with the CMSIS-NN library that TFLM and TFLM_LIB name."""

import statistics
import time
from collections.abc import Iterator
from pathlib import Path
from unittest import mock

from benchmarks.timing import CannotRun, Command, Figure, in_corpus, program, real_tflm, run
from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError

ROUNDS = 3


def measure(scratch: Path) -> Iterator[Figure]:
    model = in_corpus("models/mlperf_kws_int8.tflite")
    tree, library = real_tflm()
    words = [program("budget"), "measure", model, "--kernels=cmsis-nn", "--tflm", tree, "--tflm-lib", library]
    full = [run(Command(words, scratch), has_cache=False) for _ in range(ROUNDS)]
    seconds, cpu = (
        statistics.median(getattr(cost, key) for cost in full) for key in ("seconds", "cpu_seconds")
    )
    yield Figure("budget measure, with compiling", seconds, 15, " s", f"CPU {cpu:.1f} s")
    again = [run(Command(words, scratch)).seconds for _ in range(ROUNDS + 1)][1:]
    yield Figure("budget measure, with the probe kept", statistics.median(again), 3, " s")

    overrides = Overrides(kernels="cmsis-nn", models=(model,), tflm=tree, tflm_lib=library)
    rest, compiling = map(
        statistics.median, zip(*(_arena_only(overrides) for _ in range(ROUNDS)), strict=True)
    )
    start_up = run(Command([program("budget"), "arena", model], scratch)).seconds
    detail = f"compiling: {compiling:.1f} s, so {(rest + start_up) / compiling:.2f}x that"
    yield Figure("budget measure, arena, no compiling", rest + start_up, 2, " s", detail)


def _arena_only(overrides: Overrides) -> tuple[float, float]:
    """The seconds outside the building of the probe, and inside it."""
    from budget.emulate.library import run as running

    real, compiling = running.build_probe, 0.0

    def timed(*arguments):
        nonlocal compiling
        compiling -= time.perf_counter()
        probe = real(*arguments)
        compiling += time.perf_counter()
        return probe

    start = time.perf_counter()
    uncached = mock.patch("budget.emulate.library.build.kept", lambda key, make: make())
    with mock.patch.object(running, "build_probe", timed), uncached:
        try:
            api.measure(load_config(None, overrides), arena_only=True)
        except BudgetError as error:
            raise CannotRun(str(error)) from None
    return time.perf_counter() - start - compiling, compiling
