"""Where in budget.yaml a remedy's settings go."""

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.remedy.settings import yaml_lines
from tests.remedy.pasting import assert_kept, merged, written
from tests.shrink.networks import separable

BASE = {"kernels": "cmsis-nn", "models": {"net": "net.tflite"}, "limits": {"arena": {"sram": "12K"}}}
OVERLAP = {"shrink": {"overlap": True}}
KEYS, WITH_PATH = {"models": {"net": OVERLAP}}, {"models": {"net": {"path": "net.tflite", **OVERLAP}}}
UNSHRUNK = {"models": {"net": {"shrink": False}}}


@pytest.fixture(autouse=True)
def model(tmp_path):
    return separable().save(tmp_path / "net.tflite")


@pytest.mark.parametrize(
    ("more", "flags", "expected"),
    [
        ({}, {}, WITH_PATH),
        ({"models": {"net": {"path": "net.tflite"}}}, {}, KEYS),
        ({"boards": {"stm32f411": {"clock": "84 MHz"}}}, {}, WITH_PATH),
        ({"boards": {"STM32F411": UNSHRUNK}}, {}, {"boards": {"STM32F411": KEYS}}),
        (
            {"boards": {"stm32f411": {"models": {"net": "net.tflite"}}}},
            {},
            {"boards": {"stm32f411": WITH_PATH}},
        ),
        (
            {"boards": {"stm32f411": {}, "rp2040": {}}},
            {"board": "stm32f411"},
            {"boards": {"stm32f411": KEYS}},
        ),
        (
            {"boards": {"stm32f411": UNSHRUNK, "mine": {"base": "stm32f411"}}},
            {"board": "mine"},
            {"boards": {"mine": KEYS}},
        ),
        ({"variants": {"Debug": UNSHRUNK}}, {"variant": "debug"}, {"variants": {"Debug": KEYS}}),
        ({"variants": {"debug": UNSHRUNK}}, {}, WITH_PATH),
        (
            {"variants": {"debug": {}}, "boards": {"stm32f411": {"variants": {"debug": UNSHRUNK}}}},
            {"variant": "debug"},
            {"boards": {"stm32f411": {"variants": {"debug": KEYS}}}},
        ),
    ],
)
def test_they_go_where_nothing_overrides_them(tmp_path, more, flags, expected):
    settings, overrides = merged(BASE, more), Overrides(**flags)
    remedy = api.arena(written(tmp_path, settings, overrides)).remedy
    assert remedy.settings == expected
    assert_kept(remedy, api.arena(written(tmp_path, merged(settings, remedy.settings), overrides)))


def test_a_model_from_the_command_line_gets_its_path(tmp_path, model):
    flags = Overrides(models=(model,), kernels="cmsis-nn", limits=("arena.sram=12K",))
    remedy = api.arena(load_config(None, flags)).remedy
    (tmp_path / "budget.yaml").write_text("\n".join(remedy.lines))
    assert_kept(remedy, api.arena(load_config(tmp_path / "budget.yaml", flags)))


def test_the_lines_quote_what_yaml_would_misread():
    settings = {"boards": {"nrf52840dk/nrf52840": {"models": {"null": {"path": "a, b: c", "bake": True}}}}}
    assert list(yaml_lines(settings)) == [
        "boards:",
        "  nrf52840dk/nrf52840:",
        "    models:",
        '      "null": {path: "a, b: c", bake: true}',
    ]


def test_a_flag_that_would_override_the_remedy_is_named(tmp_path):
    config = written(tmp_path, merged(BASE, WITH_PATH), Overrides(margin="90%"))
    assert [step.also for step in api.arena(config).remedy.steps] == [
        "Leave out the flag that overrides this setting."
    ]
