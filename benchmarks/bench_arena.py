"""`budget arena` against `mcufit check`, the nearest other tool, on TFLM's person detector."""

import os
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import CannotRun, Command, Figure, in_corpus, program, side_by_side, time_ratio


def measure(scratch: Path) -> Iterator[Figure]:
    model = Path(os.environ.get("PERSON_DETECT") or in_corpus("models/tflm_person_detect.tflite")).absolute()
    if not model.is_file():
        raise CannotRun(f"{model} is missing. Set PERSON_DETECT to TFLM's person_detect.tflite.")
    peer = program("mcufit", "Run 'pip install mcufit' in an environment of its own, and set MCUFIT to it.")
    ours, theirs = side_by_side(
        Command([program("budget"), "arena", model], scratch),
        Command([peer, "check", model, "-b", "esp32-s3"], scratch),
        rounds=15,
    )
    yield time_ratio("budget arena / mcufit check", ours, theirs, most=0.5)
    peak, peer_peak = (max(cost.peak_mib for cost in costs) for costs in (ours, theirs))
    yield Figure("budget arena, peak memory", peak, 100, " MiB", f"mcufit: {peer_peak:.0f} MiB")
