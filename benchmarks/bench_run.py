"""`budget measure --arena-only` on the two finished firmwares that KWS_ELF and ESP32S3_IMAGE name."""

import os
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import CannotRun, Command, Figure, program, run

ROUNDS = 5


def measure(scratch: Path) -> Iterator[Figure]:
    if not (os.environ.get("KWS_ELF") and os.environ.get("ESP32S3_IMAGE")):
        raise CannotRun("it needs KWS_ELF, and ESP32S3_IMAGE with its map beside it.")
    elf, image = (Path(os.environ[name]).absolute() for name in ("KWS_ELF", "ESP32S3_IMAGE"))
    cases = (
        ("keyword spotter", ["--elf", elf], 1.5),
        ("ESP32-S3", ["--image", image, "--map", image.with_suffix(".map")], 5),
    )
    peak = 0.0
    for name, words, target in cases:
        command = Command([program("budget"), "measure", "--no-config", "--arena-only", *words], scratch)
        costs = [run(command) for _ in range(ROUNDS)]
        cpu, peak = statistics.median(c.cpu_seconds for c in costs), max(peak, *(c.peak_mib for c in costs))
        seconds = statistics.median(cost.seconds for cost in costs)
        yield Figure(f"budget measure, {name}", seconds, target, " s", f"CPU {cpu:.2f} s")
    yield Figure("budget measure, firmware, peak memory", peak, 300, " MiB", "the larger of the two")
