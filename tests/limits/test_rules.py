from dataclasses import replace

import pytest

from budget.config import load_config
from budget.firmware import Link
from budget.firmware.load import load_firmware
from budget.footprint.result import Footprint, LinkedArray
from budget.linkmap.image import Image
from budget.workflows.assess import assess
from tests.support import ROOT

CONFIG = load_config(ROOT / "budget.yaml").without_limits()


@pytest.fixture(scope="module")
def model():
    return load_firmware(CONFIG).models[0]


def report_on(config=CONFIG, **facts):
    footprint, firmware = Footprint("GNU ld", 0, 0, (), (), **facts), load_firmware(config)
    link = Link(Image(ROOT / "app.map", "GNU ld", (), ()), footprint, ())
    arenas = tuple(arena.found_among(footprint.arenas) for arena in firmware.arenas)
    return assess(firmware._replace(link=link, arenas=arenas), advise=False)


def buffer(size, address=0, model="kws"):
    return LinkedArray("arena", 0x2000_0000 + address, size, "RAM", "sram", model, guessed=model is None)


@pytest.mark.parametrize(
    ("address", "spare", "ok"), [(0, 0, True), (0, -1, False), (4, 11, False), (4, 12, True)]
)
def test_only_the_aligned_part_of_an_arena_counts(model, address, spare, ok):
    assert report_on(arenas=(buffer(model.arena.minimum + spare, address),)).ok is ok


def test_a_models_own_arena_counts_before_a_larger_one(model):
    assert not report_on(arenas=(buffer(2**20, model=None), buffer(16))).ok
    assert report_on(arenas=(buffer(2**20, model=None), buffer(16, model=None))).ok


def test_an_arena_that_cannot_be_found_is_noted(model):
    report = report_on(arenas=(buffer(16, model="other"),))
    assert report.ok and "no arena array" in report.unverified[-1].fault


def test_cmsis_nn_for_another_core_fails(model):
    assert report_on(kernels="cmsis-nn", simd="dsp").ok
    assert "mve code" in report_on(kernels="cmsis-nn", simd="mve").failures[0]


def test_a_linked_model_of_another_size_is_noted(model):
    size = len(model.graph.data)
    same, other = (report_on(models=(buffer(n),), arenas=(buffer(2**20),)) for n in (size, size + 16))
    assert not same.unverified
    assert other.ok and "its arena is not checked" in other.unverified[0].fix


def test_one_guessed_arena_for_two_models_is_noted(model):
    config = replace(CONFIG, models=(model.settings, replace(model.settings, name="wake")))
    (note,) = report_on(config, arenas=(buffer(2**20, model=None), buffer(128, model=None))).unverified
    assert note.fault.startswith("kws, wake: each is compared with 'arena'")
