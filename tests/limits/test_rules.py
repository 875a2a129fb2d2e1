import pytest
from msgspec.structs import replace

from budget.config import load_config
from budget.firmware.load import load_firmware
from budget.firmware.matching import arrays_of_models, with_arrays
from budget.firmware.state import Link
from budget.footprint.regions import lay_out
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
    image = Image(ROOT / "app.map", "GNU ld", (), ())
    arrays = arrays_of_models(firmware.models, footprint.models)
    link = Link(image, footprint, (), lay_out(image, ()), arrays, set())
    arenas = tuple(with_arrays(firmware.arenas, footprint.arenas, arrays))
    return assess(firmware._replace(link=link, arenas=arenas), advise=False)


def doubts(report):
    return {item.kind: item for item in report.unverified}


def buffer(size, address=0, model="kws"):
    return LinkedArray("arena", 0x2000_0000 + address, size, "RAM", "sram", model, guessed=model is None)


@pytest.mark.parametrize(
    ("address", "spare", "ok"), [(0, 0, True), (0, -1, False), (4, 11, False), (4, 12, True)]
)
def test_only_the_aligned_part_of_an_arena_counts(model, address, spare, ok):
    assert report_on(arenas=(buffer(model.arena.minimum + spare, address),)).ok is ok


def test_a_models_own_arena_counts_before_a_larger_one():
    assert not report_on(arenas=(buffer(2**20, model=None), buffer(16))).ok
    assert report_on(arenas=(buffer(2**20, model=None), buffer(16, model=None))).ok


def test_an_arena_that_cannot_be_found_is_unverified():
    report = report_on(arenas=(buffer(16, model="other"),))
    assert report.ok and "arena-not-found" in doubts(report)


def test_cmsis_nn_for_another_core_fails():
    assert report_on(kernels="cmsis-nn", simd="dsp").ok
    assert "mve code" in report_on(kernels="cmsis-nn", simd="mve").failures[0]


def test_a_linked_model_of_another_size_is_unverified(model):
    size = len(model.graph.data)
    same, other = (report_on(models=(buffer(n),), arenas=(buffer(2**20),)) for n in (size, size + 16))
    assert "model-differs" not in doubts(same)
    assert other.ok and "model-differs" in doubts(other)


def test_one_guessed_arena_for_two_models_is_unverified(model):
    config = replace(CONFIG, models=(model.settings, replace(model.settings, name="wake")))
    report = report_on(config, arenas=(buffer(2**20, model=None), buffer(128, model=None)))
    assert doubts(report)["arena-guessed"].fault.startswith(
        "kws, wake: the minimum was compared with 'arena'"
    )
