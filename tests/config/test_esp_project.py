"""What an ESP-IDF project, its link and its compiler show of esp-tflite-micro and ESP-NN."""

import re
import subprocess
from pathlib import Path

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.firmware.build import as_in_program
from budget.target import DECEMBER_2024, OCTOBER_2026, OLDER, Quirk
from tests import trees
from tests.config.test_reading import kinds, link
from tests.maps import FLASH, gnu_map, section
from tests.support import EXAMPLE_MODEL, needs_programs

OPTION = "CONFIG_ESP_TFLITE_MICRO_USE_ESP_NN"
ON, OFF = f"{OPTION}=y", f"# {OPTION} is not set"
TFLM = "managed_components/espressif__esp-tflite-micro"
INTERPRETER = (
    "_ZN6tflite16MicroInterpreter6InvokeEv",
    "_ZN6tflite23MicroInterpreterContext20SetAlternateProfilerEv",
)
CONV = "esp_nn_get_conv_scratch_size_"


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config(**settings):
    return load_config(None, Overrides(**{"models": (EXAMPLE_MODEL,), **settings}))


def locked(tflm, *options, chip="esp32s3"):
    """A project as it is committed: with its settings and its lock, and without its components."""
    versions = {"esp-nn": "1.5.0", "esp-tflite-micro": tflm}
    lock = "dependencies:\n" + "".join(f"  espressif/{n}:\n    version: {v}\n" for n, v in versions.items())
    settings = "\n".join((f'CONFIG_IDF_TARGET="{chip}"', *options, ""))
    trees.write(Path(), {"sdkconfig": settings, "dependencies.lock": lock})


def with_tree(files=trees.ESP_1_4_3, cmake=f"if({OPTION})", version="1.4.3"):
    trees.write(
        trees.tree(Path(TFLM), files), {"CMakeLists.txt": cmake, "idf_component.yml": f"version: {version}"}
    )


@pytest.mark.parametrize(
    ("version", "release", "has_more", "is_short"),
    [
        ("1.3.1", OLDER, False, True),
        ("1.3.3~1", DECEMBER_2024, False, True),
        ("1.4.0", DECEMBER_2024, False, False),
        ("1.4.1", DECEMBER_2024, None, False),
        ("1.4.2", "", True, False),
        ("1.4.3", OCTOBER_2026, True, False),
    ],
)
def test_the_components_version_gives_the_release(version, release, has_more, is_short):
    locked(version)
    target = config().target
    assert (target.release, target.has_more_esp_kernels) == (release, has_more)
    assert (Quirk.SHORT_CONV_DATA in target.quirks, Quirk.NO_PER_CHANNEL in target.quirks) == (is_short,) * 2


@pytest.mark.parametrize("has_tree", [False, True])
@pytest.mark.parametrize(("version", "doubts"), [("1.4.3", []), ("1.5.0", ["tflm-version"])])
def test_a_component_that_is_later_than_the_rules_is_a_doubt(has_tree, version, doubts):
    locked(version, ON)
    if has_tree:
        with_tree(version=version)
    assert config().target.has_more_esp_kernels
    assert [item.kind for item in api.arena(config()).unverified] == doubts


@pytest.mark.parametrize("has_tree", [False, True])
@pytest.mark.parametrize("line", [OFF, f"{OPTION}=n"])
def test_with_the_option_off_the_kernels_are_the_reference_ones(has_tree, line):
    locked("1.4.3", line, "CONFIG_NN_OPTIMIZED=y")
    if has_tree:
        with_tree()
    target = config(board="esp32s3").target
    assert (target.kernels, target.short_enums, target.release) == ("reference", False, OCTOBER_2026)
    assert api.arena(config(board="esp32s3")).outcome == "passed"
    assert kinds(api.arena(config(kernels="esp-nn"))) == ["other-tflm"]


def test_a_component_without_the_option_ignores_it():
    locked("1.4.0", OFF)
    assert config().target.kernels == "esp-nn"
    with_tree(trees.ESP, cmake="#", version="")
    assert config().target.kernels == "esp-nn"


def test_only_the_option_contradicts_reference_kernels_on_a_tree_that_has_it():
    with_tree()
    assert config().target.kernels == "esp-nn" and not config(kernels="reference").contradictions
    locked("1.4.3", ON)
    assert kinds(api.arena(config(kernels="reference"))) == ["other-tflm"]


def test_a_link_without_esp_nn_has_reference_kernels():
    with_tree()
    files = {
        "_ZN6tflite5micro16MicroInterpreter6InvokeEv": "micro_interpreter",
        "_ZN6tflite5micro16Register_CONV_2DEv": "conv",
    }
    rows = [
        (f".text.{name}", 100, f"libespressif__esp-tflite-micro.a({file}.cc.obj)", name)
        for name, file in files.items()
    ]
    Path("app.map").write_text(gnu_map(section(".text", FLASH, *rows)))
    report = api.check(config(board="esp32s3"), "app.map")
    assert report.setup.target.kernels == "reference" and "other-tflm" not in kinds(report)


def test_the_original_esp32_pays_for_its_own_kernels_unless_its_esp_nn_lacks_them():
    def minimum(report):
        return report.models[0].arena.minimum

    locked("1.4.0", chip="esp32")
    generic, most = (
        minimum(api.arena(config(board=board, esp_nn="1.5.0"))) for board in ("esp32c3", "esp32")
    )
    assert most > generic + 16_000
    dense = "esp_nn_fully_connected_per_ch_s8_ansi"
    assert minimum(api.check(config(), link(*INTERPRETER, dense, f"{CONV}esp32"))) == most
    assert minimum(api.check(config(), link(*INTERPRETER, dense, f"{CONV}opt"))) == generic
    own = Path("managed_components/espressif__esp-nn")
    trees.write(own, {"idf_component.yml": "version: 1.5.0", "src/convolution/esp_nn_conv_opt.c": ";"})
    assert minimum(api.arena(config())) == generic
    trees.write(own, {"src/convolution/esp_nn_conv_esp32.c": ";"})
    assert minimum(api.arena(config())) == most


@pytest.mark.parametrize(("board", "chip"), [(None, "esp32p4"), ("esp32s31", "esp32s31")])
def test_the_code_that_two_chips_share(board, chip):
    path = link(*INTERPRETER, f"{CONV}riscv_pie")
    report = api.check(config(board=board, esp_nn="1.5.0"), path)
    assert report.setup.target.chip == chip and "other-tflm" not in kinds(report)
    assert "later than 1.2.3" in "".join(api.check(config(board=board, esp_nn="1.2.3"), path).failures)


def test_a_link_shows_dense_layers_without_a_scale_per_channel():
    old = (*INTERPRETER, f"{CONV}esp32s3", "esp_nn_fully_connected_s8_esp32s3")
    with pytest.raises(BudgetError, match="scale per channel"):
        api.check(config(), link(*old))
    assert Quirk.NO_PER_CHANNEL in as_in_program(config(), old).target.quirks
    later = api.check(config(), link(*old, "esp_nn_fully_connected_per_ch_s8_esp32s3"))
    assert Quirk.NO_PER_CHANNEL not in later.setup.target.quirks


@pytest.mark.parametrize(
    ("symbols", "has_more"),
    [
        ([], None),
        (["_ZN6tflite17Register_LOGISTICEv"], False),
        (["_ZN6tflite17Register_LOGISTICEv", "_ZN6tflite12_GLOBAL__N_118LogisticPrepareLutEv"], True),
        (["_ZN6tflite5micro16MicroInterpreter6InvokeEv"], True),
    ],
)
def test_a_link_shows_the_further_kernels(symbols, has_more):
    program = as_in_program(config(), [*INTERPRETER, f"{CONV}opt", *symbols])
    assert program.target.has_more_esp_kernels is has_more


@needs_programs("g++")
@pytest.mark.parametrize(
    ("settings", "chip", "is_later", "is_on", "fault"),
    [
        ({"board": "esp32s31", "esp_nn": "1.5.0"}, "ESP32S31", True, True, None),
        ({"board": "esp32s31", "esp_nn": "1.5.0"}, "ESP32S31", True, False, "USE_ESP_NN is off"),
        ({"board": "esp32c3", "esp_nn": "1.5.0"}, "ESP32S31", True, True, "on the esp32c3"),
        ({"board": "esp32c3", "esp_nn": "1.5.0"}, "ESP32", True, True, "on the esp32c3"),
        ({"board": "esp32c3", "esp_nn": "1.1.2"}, "ESP32", False, False, None),
        ({"board": "esp32c3", "esp_nn": "1.1.2"}, "ESP32C3", True, True, "fewer kernels"),
        ({"board": "esp32s3", "kernels": "reference"}, "ESP32S3", True, False, None),
        ({"board": "esp32s3", "kernels": "reference"}, "ESP32S3", True, True, "with ESP-NN"),
        ({"board": "esp32s3", "kernels": "reference"}, "ESP32S3", False, False, "with ESP-NN"),
    ],
)
def test_the_header_checks_the_chip_and_the_component(settings, chip, is_later, is_on, fault):
    header = api.render_sources(config(**settings))["kws_arena.h"]
    macros = ["CONFIG_IDF_TARGET", f"CONFIG_IDF_TARGET_{chip}", *([OPTION] if is_on else [])]
    trees.write(Path("build"), {"a.h": header, "sdkconfig.h": "".join(f"#define {m} 1\n" for m in macros)})
    trees.tree(
        Path("build"),
        {"kernels/esp_nn/conv.cc": ";", "kernels/esp_nn/logistic.cc": ";" if is_later else None},
    )
    text = subprocess.check_output(["g++", "-E", "-P", "-xc++", "-Ibuild", "build/a.h"], text=True)
    failing = re.findall(r'static_assert\(0,\s*"(.*?)"', text)
    assert [fault in message for message in failing] == ([True] if fault else [])
