"""`budget plan` against `budget arena`, on the keyword spotter and on a very long model."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import Command, Figure, in_corpus, program, side_by_side, time_ratio
from tests.projects import chain


def measure(scratch: Path) -> Iterator[Figure]:
    flags = [in_corpus("models/mlperf_kws_int8.tflite"), "--board", "stm32f411", "--kernels", "cmsis-nn"]
    plan, arena = (Command([program("budget"), name, *flags], scratch) for name in ("plan", "arena"))
    yield time_ratio("budget plan / budget arena", *side_by_side(plan, arena, rounds=21), most=1.25)
    model = chain(*["RELU"] * 5000).save(scratch / "long.tflite")
    plan, arena = (Command([program("budget"), name, str(model)], scratch) for name in ("plan", "arena"))
    yield time_ratio("the same for all boards, 5,000 ops", *side_by_side(plan, arena, rounds=5), most=3)
