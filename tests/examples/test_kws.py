"""This repository's own build, without TFLM."""

import re
import sys

import pytest

from budget.config import load_config
from tests.examples.emulator import NO_INFERENCE_CODE, run_firmware
from tests.projects import DOUBLE, Project, chain, run
from tests.support import EXAMPLE_MODEL, ROOT, needs_cross_compiler

pytestmark = needs_cross_compiler

CONFIG = load_config(ROOT / "budget.yaml")
ONE_BOARD_PER_CORE = {board.core.name: board for board in CONFIG.boards if board.core.is_arm}


@pytest.fixture
def project(tmp_path):
    return Project.example(tmp_path)


def test_the_main_job(project):
    output = project.scons("BOARD=stm32f411")
    assert "NOT CHECKED" not in output
    assert re.search(r"The forecast assumes TFLM .* cortex-m4f, CMSIS-NN .* scons TFLM=", output)
    report = project.report("build/stm32f411/report.json")
    parts = {component["name"]: component for component in report["components"]}
    (model,) = report["models"]
    assert report["ok"] is True
    assert parts["model"]["flash"] == EXAMPLE_MODEL.stat().st_size
    assert parts["arena"]["sram"] == model["arena"]["size"] > model["arena"]["minimum"]
    assert {parts[name]["source"] for name in ("application", "model", "arena")} == {"map"}
    assert {parts[name]["source"] for name in ("interpreter", "allocator", "kernels")} == {"forecast"}
    assert parts["reserved"]["sram"] == 4096
    assert (project / "build/stm32f411/firmware.map").exists()
    assert run_firmware(project / "build/stm32f411/firmware.elf", CONFIG.board).status == NO_INFERENCE_CODE
    assert project.steps() == set()


@pytest.mark.parametrize("core", ONE_BOARD_PER_CORE)
def test_it_links_for_every_core_into_the_boards_memory(project, core):
    board = ONE_BOARD_PER_CORE[core]
    chain("RELU").save(project / "small.tflite")
    project.scons(f"BOARD={board.name}", "MODEL=small.tflite")
    regions = {
        region["name"]: region for region in project.report(f"build/{board.name}/report.json")["regions"]
    }
    for bank in (board.bank("flash"), board.bank("sram")):
        assert (regions[bank.name]["origin"], regions[bank.name]["length"]) == (bank.origin, bank.length)
        assert regions[bank.name]["used"] > 0


def test_a_board_of_the_users_own_that_is_too_small(project):
    project.write("own.yaml", "board: mine\nboards: {mine: {core: cortex-m3, flash: 32K, sram: 64K}}\n")
    output = project.scons("CONFIG=own.yaml", status=2)
    assert re.search(r"region FLASH is [\d,]+ B over .*kws::kModelData", output, re.DOTALL)


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("BORAD=stm32f411", "Did you mean 'BOARD'?"),
        ("BOARD=stm32f41l", "Did you mean 'stm32f411'?"),
        ("KERNELS=cmsis", "Did you mean 'cmsis-nn'?"),
        ("BOARD=esp32", "no Cortex-M core"),
        ("MODEL=gone.tflite", "gone.tflite: cannot find the model"),
        ("TFLM=examples", "not a TFLM tree"),
        (f"TFLM={DOUBLE}", "holds no libtensorflow-microlite.a"),
        ("TFLM_LIB=lib.a", "Give their tree with TFLM="),
    ],
)
def test_a_mistake_gets_its_fix(project, argument, message):
    (line,) = project.scons(argument, status=2).splitlines()
    assert message in line


@pytest.mark.parametrize(("library", "message"), [("gone.a", "cannot read"), ("SConstruct", "not a static")])
def test_a_library_that_is_none_is_named(project, library, message):
    assert message in project.scons(f"TFLM={DOUBLE}", f"TFLM_LIB={library}", status=2)


def test_a_missing_compiler_is_named(project):
    done = run(sys.executable, "-m", "SCons", cwd=project.folder, PATH=str(project.folder))
    assert done.returncode == 2
    assert "arm-none-eabi-g++ is not on PATH" in done.stdout


def test_help_lists_the_variables(project):
    assert "TFLM_LIB=" in project.scons("-h")


def test_the_library_that_budget_yaml_names_is_the_one_that_is_linked(project):
    project.write("other.a", "not an archive")
    project.write("own.yaml", f"board: stm32f411\ntflm: {{path: '{DOUBLE}', library: other.a}}\n")
    assert "other.a: this is not a static library" in project.scons("CONFIG=own.yaml", status=2)
