from dataclasses import replace

import pytest

from budget.api.linked_models import compare
from budget.api.models import size_models
from budget.config import load_config
from budget.footprint.result import Buffer, Footprint
from tests.support import ROOT

CONFIG = load_config(ROOT / "budget.yaml")


@pytest.fixture(scope="module")
def model():
    return size_models(CONFIG)[0]


def report_on(model, **facts):
    return compare([model], Footprint("GNU ld", 0, 0, (), (), **facts), CONFIG, tflm_absent=False)


def buffer(size, address=0, model="kws"):
    return Buffer("arena", 0x2000_0000 + address, size, "RAM", "sram", model, guessed=model is None)


@pytest.mark.parametrize(
    ("address", "spare", "ok"), [(0, 0, True), (0, -1, False), (4, 11, False), (4, 12, True)]
)
def test_only_the_aligned_part_of_an_arena_counts(model, address, spare, ok):
    assert report_on(model, arenas=(buffer(model.arena.minimum + spare, address),)).ok is ok


def test_a_models_own_arena_counts_before_a_larger_one(model):
    assert not report_on(model, arenas=(buffer(2**20, model=None), buffer(16))).ok
    assert report_on(model, arenas=(buffer(2**20, model=None), buffer(16, model=None))).ok


def test_an_arena_that_cannot_be_found_is_noted(model):
    report = report_on(model, arenas=(buffer(16, model="other"),))
    assert report.ok and "no arena array" in report.notes[-1]


def test_cmsis_nn_for_another_core_fails(model):
    assert report_on(model, kernels="cmsis-nn", simd="dsp").ok
    assert "mve code" in report_on(model, kernels="cmsis-nn", simd="mve").failures[0]


def test_a_linked_model_of_another_size_is_noted(model):
    size = len(model.graph.data)
    same, other = (report_on(model, models=(buffer(n),), arenas=(buffer(2**20),)) for n in (size, size + 16))
    assert not same.notes
    assert other.ok and "its arena is not checked" in other.notes[0]


def test_one_guessed_arena_for_two_models_is_noted(model):
    second = replace(model, settings=replace(model.settings, name="wake"))
    footprint = Footprint("GNU ld", 0, 0, (), (), arenas=(buffer(2**20, model=None), buffer(128, model=None)))
    (note,) = compare([model, second], footprint, CONFIG, tflm_absent=False).notes
    assert note.startswith("kws, wake: each is compared with 'arena'")
