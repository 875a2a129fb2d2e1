"""`budget init` in an Arduino sketch, in a Zephyr application, and in a large tree."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from budget.evidence.tree import MICRO, RESOLVER_HEADER
from tests.maps import kws_map
from tests.support import ROOT, needs_programs


def write(files):
    for name, text in files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def settings():
    return yaml.safe_load(Path("budget.yaml").read_text())


def notes(budget, line="init"):
    return " ".join(budget(f"{line} --format json").json["notes"])


def library(folder, header="TensorFlowLite.h"):
    names = ("library.properties", f"src/{header}", f"src/{RESOLVER_HEADER}")
    write({f"{folder}/{name}": "//" for name in (*names, f"src/{MICRO}/kernels/cmsis_nn/conv.cpp")})


@pytest.fixture
def sketch(budget, tmp_path, monkeypatch):
    """Goes to a sketch in the home folder's work/ears, which includes TensorFlowLite.h."""
    write({"work/ears/ears.ino": "#include <TensorFlowLite.h>\n// #include <Other.h>\n"})
    Path("kws.tflite").rename("work/ears/kws.tflite")
    monkeypatch.chdir("work/ears")
    monkeypatch.delenv("ARDUINO_DIRECTORIES_USER", raising=False)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path))


@pytest.mark.parametrize(
    ("folder", "path"),
    [
        ("../libraries", "../libraries"),
        ("../../Documents/Arduino/libraries", "~/Documents/Arduino/libraries"),
        ("../../book/libraries", "~/book/libraries"),
        ("../vendor", "../vendor"),
    ],
)
def test_a_sketchs_library_gives_the_settings(budget, sketch, tmp_path, folder, path):
    library(f"{folder}/TFLite")
    library(f"{folder}/Other", "Other.h")
    write(
        {
            "../../.arduinoIDE/arduino-cli.yaml": f"directories:\n  user: {tmp_path / 'book'}\n",
            "sketch.yaml": "profiles:\n  a:\n    fqbn: arduino:mbed_nano:nano33ble\n"
            "    libraries:\n      - dir: ../vendor/TFLite\n",
        }
    )
    said, found = notes(budget), settings()
    assert found["tflm"] == {"path": f"{path}/TFLite", "static_memory": False}
    assert (found["board"], found["kernels"]) == ("nrf52840", "cmsis-nn")
    assert "budget generate --out src/budget" in said and "Export Compiled Binary" in said


def test_a_sketch_without_a_library_has_no_static_memory(budget, sketch):
    assert "No TFLM library was found" in notes(budget) and settings()["tflm"] == {"static_memory": False}


def test_an_exported_build_gives_the_board_the_library_and_the_limits(budget, sketch):
    library("../libraries/New")
    library("../libraries/Old")
    exported = "build/arduino.mbed_portenta.envie_m7/ears.ino.map"
    text = Path(kws_map("linked.txt", static_memory=False)).read_text()
    write({exported: text.replace("lib/libtensorflow", "/cache/libraries/Old/libtensorflow")})
    assert f"budget check {exported}" in notes(budget)
    found = settings()
    assert (found["board"], found["tflm"]["path"]) == ("stm32h747", "../libraries/Old")
    assert found["limits"]["total"]["flash"] == "70K"


@needs_programs("sh")
def test_the_manuals_hooks_gate_a_sketch_and_leave_others_alone(budget, sketch):
    lines = re.findall(r"(?m)^((?:budget|recipe)\.[\w.]+)=(.*)", (ROOT / "docs/arduino.md").read_text())
    Path("my build").mkdir()
    kws_map("my build/ears.ino.map")
    known = {"build.source.path": ".", "build.path": "my build", "build.project_name": "ears.ino"}
    for key, value in lines:
        known[key] = re.sub(r"\{([\w.]+)\}", lambda name: known[name[1]], value)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"

    def hook(name):
        words = shlex.split(known[f"recipe.hooks.{name}.90.pattern"])
        return subprocess.run(words, env=os.environ | {"PATH": path}, capture_output=True, text=True)

    assert hook("prebuild").returncode == 0 and not Path("src").exists()
    write({"budget.yaml": "models: {kws: kws.tflite}\nlimits: {total: {flash: 1K}}"})
    assert hook("prebuild").returncode == 0 and Path("src/budget/kws_model.cpp").exists()
    gate = hook("linking.postlink")
    assert gate.returncode == 1 and "total Flash is 64,120 B over its limit" in gate.stderr


KCONFIG = """CONFIG_BOARD_TARGET="nucleo_f411re/stm32f411xe"
CONFIG_ARM=y
CONFIG_CPU_CORTEX_M=y
CONFIG_CPU_CORTEX_M4=y
CONFIG_XIP=y
CONFIG_FLASH_SIZE=512
CONFIG_FLASH_BASE_ADDRESS=0x8000000
CONFIG_SRAM_SIZE=128
CONFIG_SRAM_BASE_ADDRESS=0x20000000
CONFIG_TENSORFLOW_LITE_MICRO=y
CONFIG_TENSORFLOW_LITE_MICRO_CMSIS_NN_KERNELS=y
"""


def zephyr_build(folder, kconfig=KCONFIG, printf=0):
    write({f"{folder}/zephyr/.config": kconfig})
    for name, more in (("zephyr", 0), ("zephyr_pre0", 30_000)):
        kws_map(f"{folder}/zephyr/{name}.map", static_memory=False, printf=printf + more)


def test_in_zephyr_the_file_holds_only_the_model_and_the_limits(budget):
    zephyr_build("build")
    zephyr_build("build_host", "CONFIG_ARCH_POSIX=y\n", printf=50_000)
    report = budget("init --format json").json
    assert report["ok"] and report["setup"]["board"] == "nucleo_f411re/stm32f411xe"
    assert list(settings()) == ["version", "models", "limits"]
    assert settings()["limits"]["total"]["flash"] == "70K" and "CONFIG_BUDGET=y" in report["notes"][-1]
    assert budget("check build/zephyr/zephyr.map").status == 0


def test_update_takes_the_board_and_the_variant_from_zephyrs_build(budget):
    zephyr_build("one", KCONFIG + "CONFIG_DEBUG_OPTIMIZATIONS=y\n", printf=40_000)
    zephyr_build("two")
    for flags in ("--variant debug", "--build one", "--map one/zephyr/zephyr.map"):
        text = "limits: {total: {flash: 70K}}\nvariants: {debug: {}}"
        report = budget(f"init --update {flags} --format json", config=text).json
        assert (report["setup"]["board"], report["ok"]) == ("nucleo_f411re/stm32f411xe", True)
        assert settings()["variants"] == {"debug": {"limits": {"total": {"flash": "113K"}}}}


def test_a_zephyr_application_that_was_never_built(budget):
    write({"CMakeLists.txt": "find_package(Zephyr REQUIRED HINTS $ENV{ZEPHYR_BASE})"})
    assert "does not go with a Zephyr application" in budget("init --board stm32f411").err
    assert budget("init").status == 0 and list(settings()) == ["version", "models", "limits"]


def test_what_is_named_is_not_searched_for(budget, monkeypatch):
    write({f"third_party/tflm/{RESOLVER_HEADER}": "//", "sdk/deep/down/a.c": ""})
    listed, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listed.append(Path(path).name) or scandir(path))
    budget(f"init --model kws.tflite --map {kws_map()}")
    assert settings()["tflm"]["path"] == "third_party/tflm" and "sdk" in listed and "deep" not in listed
