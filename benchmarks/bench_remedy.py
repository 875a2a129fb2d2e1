"""A failed `budget plan` on every corpus model that runs, with limits that make its remedy try every move."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.bench_shrink import running_models
from benchmarks.timing import Command, Figure, in_corpus, program, run

_LIMITS = ("--limit", "total.flash=1K", "--limit", "total.sram=1K")


def measure(scratch: Path) -> Iterator[Figure]:
    kernels = running_models()

    def command(name: str) -> Command:
        words = "plan", in_corpus(f"models/{name}.tflite"), "--board", "stm32f411", "--kernels", kernels[name]
        return Command([program("budget"), *words, *_LIMITS], scratch, statuses=(1,))

    costs = {name: run(command(name)) for name in kernels}
    slowest = max(costs, key=lambda name: costs[name].cpu_seconds)
    detail = f"{slowest}, of {len(costs)} models ({costs[slowest].seconds:.2f} s on the clock)"
    yield Figure(
        "A failed plan with its remedy, slowest model, CPU", costs[slowest].cpu_seconds, 3, " s", detail
    )
