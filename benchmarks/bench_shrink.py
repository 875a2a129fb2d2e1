"""`budget shrink --overlap` on every corpus model that runs: the slowest, and the hungriest."""

import csv
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Command, Figure, in_corpus, program, run


def running_models() -> dict[str, str]:
    """Each corpus model that runs, with the kernels to try it on."""
    with in_corpus("arena.csv").open(newline="") as stream:
        # CMSIS-NN has the most scratch buffers to plan around, so a model gets it where it can.
        rows = sorted(csv.DictReader(stream), key=lambda row: row["kernels"] == "cmsis-nn")
    return {row["model"]: row["kernels"] for row in rows if row["status"] == "ok"}


def measure(scratch: Path) -> Iterator[Figure]:
    kernels = running_models()

    def command(name: str, *words: str) -> Command:
        model = in_corpus(f"models/{name}.tflite")
        return Command([program("budget"), *words, model, "--kernels", kernels[name]], scratch)

    costs = {name: run(command(name, "shrink", "--overlap", "--out", "small.tflite")) for name in kernels}
    slowest = max(costs, key=lambda name: costs[name].seconds)
    largest = max(costs, key=lambda name: costs[name].peak_mib)
    detail = f"{slowest}, of {len(costs)} models (CPU {costs[slowest].cpu_seconds:.2f} s)"
    yield Figure("budget shrink, slowest model", costs[slowest].seconds, 10, " s", detail)
    yield Figure("budget shrink, peak memory", costs[largest].peak_mib, 500, " MiB", largest)
