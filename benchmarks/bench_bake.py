"""A clean build and a null build of the example, with MLPerf Tiny's keyword spotter baked and not."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import (
    ROOT,
    Command,
    Cost,
    Figure,
    in_corpus,
    program,
    real_tflm,
    run,
    side_by_side,
    time_ratio,
)

ROUNDS = 3


def measure(scratch: Path) -> Iterator[Figure]:
    model, (tree, library) = in_corpus("models/mlperf_kws_int8.tflite"), real_tflm()
    builds = []
    for side, setting in (("with", "bake: true"), ("without", "bake: false")):
        folder = scratch / side
        for name in ("site_scons", "examples/kws"):
            shutil.copytree(ROOT / name, folder / name)
        shutil.copy(ROOT / "SConstruct", folder)
        settings = f"{{path: '{model}', shrink: {{overlap: true}}, {setting}}}"
        (folder / "budget.yaml").write_text(
            f"version: 1\nboard: stm32f411\nkernels: cmsis-nn\nmodels: {{kws: {settings}}}"
        )
        builds.append(Command([program("scons"), f"TFLM={tree}", f"TFLM_LIB={library}"], folder))

    def clean(build: Command) -> Cost:
        assert build.folder
        shutil.rmtree(build.folder / "build", ignore_errors=True)
        return run(build, has_cache=False)

    costs, plain = ([clean(build) for _ in range(ROUNDS)] for build in builds)
    baked, other = (statistics.median(cost.seconds for cost in each) for each in (costs, plain))
    yield Figure("what baking adds to a clean build", baked - other, 15, " s", f"{baked:.1f} / {other:.1f} s")
    yield Figure("the same, peak memory", max(cost.peak_mib for cost in costs), 500, " MiB")
    yield time_ratio("a null build, with / without baking", *side_by_side(*builds, rounds=21), most=1.05)

    # Without the run that an earlier check has kept, and with the library at hand for the advice.
    gate = [program("budget"), "check", "build/stm32f411/firmware.map", "--brief"]
    check = Command([*gate, f"--tflm={tree}", f"--tflm-lib={library}"], scratch / "without")
    seconds = []
    for _ in range(ROUNDS):
        for kept in scratch.glob("without/build/*/*.run.json"):
            kept.unlink()
        seconds.append(run(check, has_cache=False).seconds)
    yield Figure("a build's gate on a model that could be baked", statistics.median(seconds), 3, " s")
