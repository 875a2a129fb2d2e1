"""What is read from the tree, the ESP-IDF project and the link, and what contradicts a setting."""

import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.report import render
from budget.target import Target
from budget.tflm.tree import TflmTree
from tests import trees
from tests.maps import FLASH, TFLM, gnu_map, kws_map, section
from tests.projects import chain, run
from tests.support import EXAMPLE_MODEL, needs_cross_compiler

LOCK = "dependencies:\n  espressif/esp-nn:\n    dependencies:\n    - version: 4.2.0\n    version: 1.2.1\n"


@pytest.fixture(autouse=True)
def in_a_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def config(**settings):
    return load_config(None, Overrides(**{"models": (EXAMPLE_MODEL,), **settings}))


def kinds(report):
    return [cause.kind for cause in report.causes or ()]


def link(*symbols):
    files = (
        "libesp-nn.a(esp_nn_conv.o)" if "esp_nn" in s else f"{TFLM}(micro_interpreter.o)" for s in symbols
    )
    rows = [(f".text.{name}", 100, file, name) for name, file in zip(symbols, files, strict=True)]
    Path("app.map").write_text(gnu_map(section(".text", FLASH, *rows)))
    return "app.map"


def test_an_esp_idf_project_needs_no_setting(tmp_path):
    trees.esp_project(tmp_path)
    found = config()
    assert found.target == Target(
        "esp-nn", "plain", "speed", False, True, "gcc", "esp32s3", "1.1.2", "2024-12"
    )
    text = render(api.arena(found), "text")
    assert "From sdkconfig: chip esp32s3" in text and "idf_component.yml: esp_nn 1.1.2" in text
    assert config(board="stm32f411").target == Target()


def test_the_lock_the_plain_variant_and_platformios_settings_are_read(tmp_path):
    trees.write(tmp_path, {"sdkconfig.defaults": "CONFIG_IDF_TARGET=esp32p4\n", "dependencies.lock": LOCK})
    assert (config().target.chip, config().target.esp_nn, config().core.name) == (
        "esp32p4",
        "1.2.1",
        "riscv32",
    )
    plain = 'CONFIG_IDF_TARGET="esp32"\nCONFIG_NN_ANSI_C=y\n'
    trees.write(tmp_path, {"platformio.ini": ";", "sdkconfig.devkit": plain})
    assert config(board="esp32").target.esp_nn == "ansi"


@pytest.mark.parametrize(
    ("chip", "settings", "fails"),
    [
        ("esp32s3", {"esp_nn": "1.1.2~1", "board": "esp32s3"}, False),
        ("esp32s3", {"esp_nn": "1.2.3"}, True),
        ("esp32s3", {"esp_nn": "ansi"}, True),
        ("esp32s3", {"board": "esp32"}, True),
        ("esp32s3", {"kernels": "reference"}, True),
        ("esp32s3", {"static_memory": False}, True),
        ("esp32", {"esp_nn": "1.2.3", "board": "esp32c3"}, False),
    ],
)
def test_a_contradicted_setting_fails_where_it_changes_the_arena(tmp_path, chip, settings, fails):
    trees.esp_project(tmp_path, chip)
    assert kinds(api.arena(config(**settings))) == ["other-tflm"] * fails


def test_init_and_generate_work_in_an_untouched_project(tmp_path):
    shutil.copy(EXAMPLE_MODEL, trees.esp_project(tmp_path))
    first = api.init(".")
    assert "managed_components" not in Path("budget.yaml").read_text()
    assert first.ok and api.generate(load_config("budget.yaml"), "gen", depfile="gen.d").ok
    assert f"KWS_ARENA_MINIMUM {first.models[0].arena.minimum}" in Path("gen/kws_arena.h").read_text()
    assert "sdkconfig" in Path("gen.d").read_text()


def test_an_arduino_library_gives_its_kernels_and_its_usual_macro(tmp_path):
    library = trees.arduino(tmp_path / "lib")
    target = config(tflm=library, board="nrf52840").target
    assert (target.kernels, target.static_memory, target.release) == ("cmsis-nn", False, "older")
    assert not config(tflm=library, static_memory=True).contradictions
    assert config(tflm=library, kernels="reference").contradictions


def test_a_vendors_layout_and_library_are_found(tmp_path):
    root = trees.tree(tmp_path / "COMPONENT_ML_TFLM" / "include", trees.CURRENT)
    trees.write(
        root, {"flatbuffers/include/f.h": ";", "third_party_static/ruy/r.h": ";", "../cm4/libtflm.a": "!"}
    )
    tree = TflmTree.open(tmp_path)
    assert {root / "flatbuffers/include", root / "third_party_static/ruy"} < set(tree.include_dirs)
    assert tree.find_library().name == "libtflm.a"


def test_the_link_supplies_what_is_absent_and_logging_is_only_noted():
    path = kws_map(static_memory=False)
    report = api.check(config(), path)
    assert (report.setup.target.kernels, report.setup.target.static_memory) == ("cmsis-nn", False)
    assert "other-tflm" not in kinds(report)
    assert "other-tflm" in kinds(api.check(config(kernels="reference"), path))
    assert "other-tflm" in kinds(api.check(replace(config(), target=Target("esp-nn", esp_nn="ansi")), path))
    noted = api.check(config(logging=not report.setup.logging), path)
    assert "other-tflm" not in kinds(noted) and any("shows logging" in note for note in noted.notes)


def test_the_link_shows_an_older_tflm():
    old = "_ZN6tflite10MicroGraph14InvokeSubgraphEi", "_ZN6tflite14MicroAllocator24AllocateTempTfLiteTensorEv"
    with pytest.raises(BudgetError, match="scale per channel"):
        api.check(config(), link(*old))
    new = link(*old, "_ZN6tflite23MicroInterpreterContext20SetAlternateProfilerEv")
    assert api.check(config(), new).setup.target.release == "2024-12"


def test_the_link_shows_the_chip_and_a_bound_on_the_version():
    start = "_ZN6tflite16MicroInterpreter6InvokeEv"
    path = link(start, "esp_nn_get_conv_scratch_size_esp32s3", "esp_nn_get_softmax_scratch_size_opt")
    report = api.check(config(esp_nn="1.1.2"), path)
    assert report.setup.target.chip == "esp32s3" and "other-tflm" not in kinds(report)
    assert "1.2.0 or earlier" in "".join(api.check(config(esp_nn="1.2.3"), path).failures)
    assert api.check(config(), link(start, "esp_nn_get_conv_scratch_size_ansi")).setup.target.esp_nn == "ansi"


@needs_cross_compiler
@pytest.mark.parametrize(("fpu", "fails"), [("fpv5-d16", True), ("fpv5-sp-d16", False)])
def test_a_library_for_a_double_precision_fpu_fails_on_a_single_precision_board(tmp_path, fpu, fails):
    Path("micro_interpreter.cc").write_text("namespace tflite { int MicroInterpreter() { return 1; } }")
    Path("main.cc").write_text('extern "C" void _start() {}')
    compiler = "arm-none-eabi-g++", "-mcpu=cortex-m7", "-mfloat-abi=hard", "-fno-exceptions"
    run(*compiler, f"-mfpu={fpu}", "-c", "micro_interpreter.cc")
    run(
        *compiler,
        "-mfpu=fpv5-sp-d16",
        "-nostdlib",
        "main.cc",
        "micro_interpreter.o",
        "-Wl,-Map=a.map",
        "-oa.elf",
    )
    models = (chain("RELU").save(tmp_path / "net.tflite"),)
    for board, is_single in (("stm32f746", True), ("stm32f767", False)):
        report = api.check(config(models=models, board=board), "a.map", "a.elf")
        assert any("double-precision" in text for text in report.failures) == (fails and is_single)
