"""Measurements on the real Cortex-M4F library that TFLM_LIB names.

For a library that is optimised for size, TFLM_OPTIMIZE=size also compares stacks and instruction counts.
"""

import os
from pathlib import Path

import pytest
from msgspec.structs import replace

from budget import api
from budget.config import Overrides, load_config
from budget.config.settings import Model as Settings
from budget.errors import BudgetError
from tests.graphs import Model
from tests.support import corpus_model, corpus_rows, library_kernels, needs_corpus, needs_tflm

pytestmark = [needs_tflm, pytest.mark.skipif("TFLM_BUILD" in os.environ, reason="not built as the corpus's")]


def measure(paths, arena_only=False, **flags):
    tflm = {"tflm": Path(os.environ["TFLM"]), "tflm_lib": Path(os.environ["TFLM_LIB"])}
    config = load_config(None, Overrides(kernels=library_kernels(), **tflm, **flags))
    models = tuple(Settings(f"m{number}", path) for number, path in enumerate(paths))
    return api.measure(replace(config, models=models), arena_only=arena_only)


def rows():
    wanted = (library_kernels(), "ok")
    return [row for row in corpus_rows("arena.csv") if (row["kernels"], row["status"]) == wanted]


@needs_corpus
def test_every_arena_of_the_corpus():
    report = measure([corpus_model(row["model"]) for row in rows()], arena_only=True)
    found = [(m.arena.head, m.arena.tail, m.arena.minimum, m.arena.source) for m in report.models]
    assert found == [(int(r["head"]), int(r["tail"]), int(r["minimum"]), "measured") for r in rows()]


@needs_corpus
def test_the_quicker_inferences_of_the_corpus():
    quick = [row for row in rows() if 0 < int(row["instructions"] or 0) < 10_000_000]
    report = measure([corpus_model(row["model"]) for row in quick])
    assert report.ok
    for row, model in zip(quick, report.models, strict=True):
        found = model.measurement
        assert not found.inference.overruns
        if os.environ.get("TFLM_OPTIMIZE") == "size":  # as the corpus's library was built
            expected = [int(row[key]) for key in ("stack_allocate", "stack_invoke", "instructions")]
            figures = [found.allocate_stack, found.inference.stack, found.inference.instructions]
            assert figures == pytest.approx(expected, rel=0.1), row["model"]


def test_a_kernel_of_the_users_own(tmp_path):
    def copier(excess):
        model = Model()
        model.op("COPY", [model.input([256], "int8")], [model.output([256], "int8")], custom=[excess])
        return model.save(tmp_path / f"{excess}.tflite")

    own = {
        "ops": ("COPY.registration=Register_COPY",),
        "measure_sources": (Path(__file__).with_name("own_kernel.cc"),),
    }
    report = measure([copier(0), copier(5)], **own)
    sound, faulty = (model.measurement for model in report.models)
    assert (sound.head, sound.computed, sound.inference.overruns) == (2000 + 2 * 256, None, ())
    assert 1000 <= sound.kernel_bytes < 1016
    (overrun,) = faulty.inference.overruns
    assert (overrun.after, overrun.into, overrun.end - overrun.start) == ("tensor 1 't1'", "tensor 0 't0'", 5)
    assert "CopyEval" in overrun.function and not report.ok


def test_a_prepare_peak_is_measured_as_it_is_computed(tmp_path):
    model, channels = Model(), 512
    scales = [0.01] * channels
    weights = model.weights([channels, 4], "int8", scale=scales)
    bias = model.weights([channels], "int32", scale=[0.0005] * channels)
    model.op(
        "FULLY_CONNECTED", [model.input([1, 4], "int8"), weights, bias], [model.output([1, channels], "int8")]
    )
    (row,) = measure([model.save(tmp_path / "wide.tflite")], arena_only=True).models
    assert (row.arena.phase, row.measurement.minimum) == ("prepare", row.measurement.computed)
    assert row.measurement.overwrites_below


def test_an_endless_while_is_blamed_on_the_while(tmp_path):
    model = Model()
    model.op("WHILE", [model.input([4])], [model.output([4])], cond_subgraph_index=1, body_subgraph_index=2)
    condition, body = model.subgraph(), model.subgraph()
    condition.input([4])
    condition.op("LESS", [condition.const([n], "float32") for n in (0, 1)], [condition.output([1], "bool")])
    body.op("RELU", [body.input([4])], [body.output([4])])
    with pytest.raises(BudgetError, match=r"node 0 \(WHILE\): Invoke failed .* no return after"):
        measure([model.save(tmp_path / "loop.tflite")], max_instructions="2M")


@needs_corpus
def test_other_structures_than_the_librarys_are_refused():
    with pytest.raises(BudgetError, match="TF_LITE_STATIC_MEMORY"):
        measure([corpus_model("tflm_hello_world_int8")], static_memory=False)
