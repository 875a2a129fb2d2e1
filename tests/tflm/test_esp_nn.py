"""The arena on ESP32 chips: what is computed, what is refused, and what a fixed size gets."""

import pytest

from budget import api
from budget.arena import compute_arena
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.model import read_model
from budget.target import Target
from budget.tflm import UnknownNeeds
from tests.graphs import Model
from tests.support import EXAMPLE_MODEL


def config(**settings):
    return load_config(None, Overrides(**{"models": (EXAMPLE_MODEL,), **settings}))


def esp(chip, version):
    return Target("esp-nn", short_enums=False, chip=chip, esp_nn=version)


# What ESP-NN's own sizing functions return for the example's first three layers.
@pytest.mark.parametrize(
    ("chip", "version", "sizes"),
    [
        ("esp32s3", "1.1.2~1", [41932, 12688, 5152]),
        ("esp32s3", "1.2.3", [3472, 12688, 5184]),
        ("esp32p4", "1.2.3", [328, 5152]),
        ("esp32p4", "1.0.2", []),
        ("esp32s3", "ansi", []),
        ("esp32c6", "", []),
    ],
)
def test_scratch_follows_the_chip_and_the_version(chip, version, sizes):
    buffers = compute_arena(read_model(EXAMPLE_MODEL), esp(chip, version)).buffers
    assert [buffer.size for buffer in buffers if buffer.kind == "scratch" and buffer.index < 3] == sizes


def test_a_board_and_a_version_each_imply_the_kernels():
    assert config(board="esp32s2").target == Target("esp-nn", "plain", short_enums=False, chip="esp32s2")
    assert config(esp_nn="ANSI").target == esp("", "ansi")
    assert config(board="esp32", kernels="reference").target.kernels == "reference"
    with pytest.raises(BudgetError, match="'latest' is not a version of ESP-NN"):
        config(esp_nn="latest")


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"board": "esp32s3"}, "depend on ESP-NN's version.*--esp-nn"),
        ({"board": "esp32p4", "esp_nn": "1.10.0"}, r"yours is 1\.10\.0.*Pin"),
        ({"esp_nn": "1.2.3"}, "for each chip.*Name an ESP32 board"),
    ],
)
def test_without_a_known_version_there_is_no_figure_but_a_fixed_size(settings, reason):
    with pytest.raises(UnknownNeeds, match=f"{reason}.*--arena-size"):
        api.arena(config(**settings))
    fixed = config(**settings, arena_size="64K")
    report = api.arena(fixed)
    assert [item.kind for item in report.unverified] == ["arena-not-computed"]
    assert (report.models[0].arena.source, report.models[0].arena.used) == ("declared", 0)
    assert "Not computed" in api.render_sources(fixed)["kws_arena.h"]
    assert [cause.kind for cause in api.arena(config(**settings, arena_size="8K")).causes] == [
        "arena-too-small"
    ]


def test_a_later_version_on_a_generic_chip_is_unverified():
    assert api.arena(config(board="esp32", esp_nn="1.2.3")).outcome == "passed"
    assert {item.kind for item in api.arena(config(board="esp32", esp_nn="1.5.0")).unverified} == {
        "rule-unchecked"
    }


def test_a_softmax_that_overruns_its_scratch_is_refused():
    m = Model()
    m.op("SOFTMAX", [m.input([1, 4, 64], "int8")], [m.output([1, 4, 64], "int8", 1 / 256, -128)], beta=1.0)
    with pytest.raises(BudgetError, match="overruns its scratch"):
        compute_arena(m.graph(), esp("esp32", ""))
    assert compute_arena(m.graph(), esp("esp32", "ansi")).head == 512


def test_a_separate_table_of_variables_takes_no_room(tmp_path):
    m = Model()
    handle = m.tensor([], "resource")
    m.op("VAR_HANDLE", [], [handle], shared_name="v")
    m.op("ASSIGN_VARIABLE", [handle, m.input([4])], [])
    m.op("READ_VARIABLE", [handle], [m.output([4])])
    models = (m.save(tmp_path / "net.tflite"),)
    inside, separate = (config(models=models, variables=where) for where in ("inside", "separate"))
    tails = [api.arena(each).models[0].arena.tail for each in (inside, separate)]
    assert 32 <= tails[0] - tails[1] <= 48
    assert "on another allocator" in api.render_sources(separate)["net_arena.h"]
