"""The generated start-up code. tests/examples/test_kws_with_tflm.py runs it."""

import re
from pathlib import Path

from budget.model.reader import read_model
from budget.target import Target
from tests.support import compute_arena

GROUP = "models: {a: kws.tflite, b: kws.tflite}\ngroups: {both: {models: [a, b], share: [%s]}}"


def test_it_is_written_on_request_with_the_plan_of_the_arena(budget):
    assert "startup" not in budget("generate kws.tflite --out .").out
    assert budget("generate kws.tflite --kernels cmsis-nn --out . --startup").status == 0
    text, arena = (
        Path("kws_startup.h").read_text(),
        compute_arena(read_model("kws.tflite"), Target("cmsis-nn")),
    )
    offsets = re.search(r"offsets\[\] = \{(.*?)\}", text, re.DOTALL)[1].split(",")
    assert list(map(int, offsets)) == [buffer.offset for buffer in arena.buffers]
    assert f"return {arena.head};" in text


def test_a_plan_that_rests_on_a_declaration_is_left_to_tflm(budget):
    assert budget("generate kws.tflite --out . --startup --op SOFTMAX.scratch=64").status == 0
    text = Path("kws_startup.h").read_text()
    assert "CreateInterpreter" in text and "StoredPlan" not in text


def test_a_group_may_share_its_resolver_but_not_its_arena(budget):
    assert budget("generate --out . --startup", config=GROUP % "resolver").status == 0
    assert "::both::RegisterOps" in Path("b_startup.h").read_text()
    assert "shares an allocator" in budget("generate --out . --startup", config=GROUP % "arena").err
