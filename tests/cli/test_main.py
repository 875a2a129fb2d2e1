import subprocess
import sys
from pathlib import Path

import pytest

from tests.maps import kws_map
from tests.support import ROOT

HEAVY = {"numpy", "tflite", "elftools", "chardet", "tabulate", "yaml", "SCons"}


def imports_of(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "budget", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_help_loads_no_library():
    assert not imports_of("check", "--help") & HEAVY


def test_arena_loads_only_the_model_reader():
    loaded = imports_of("arena", "examples/kws/kws.tflite", "--no-config", "--board", "stm32f411")
    assert "budget.arena" in loaded
    assert not loaded & (HEAVY - {"numpy", "tflite", "tabulate"} | {"budget.linkmap"})


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("", "Choose from: init, arena, generate,"),
        ("chek a.map", "Did you mean 'check'?"),
        ("--board rp2040 arena", "the command must come before --board"),
        ("arena kws.tflite --kernel=cmsis-nn", "Did you mean '--kernels'?"),
        ("arena kws.tflite --board nrf5284O", "Did you mean 'nrf52840'?"),
        ("arena kws.tflite --margin much", "'much' is not a size"),
        ("arena kws.tflite --config none.yaml", "none.yaml: cannot read the configuration"),
        ("arena", "no model is given"),
        ("arena gone.tflite", "gone.tflite: cannot read the model"),
        ("generate kws.tflite", "--out"),
        ("generate kws.tflite --out gen --format jsno", "Did you mean 'json'?"),
        ("generate kws.tflite gone.tflite --out gen", "gone.tflite"),
        ("generate kws.tflite --out gen --only resolve", "Did you mean 'resolver'?"),
        ("generate kws.tflite --out gen --tflm nowhere", "nowhere"),
        ("generate kws.tflite --out kws.tflite", "cannot write"),
        ("check kws.tflite", "kws.tflite"),
        (f"arena kws.tflite --config {'x' * 300}", "x" * 100),
        (f"generate kws.tflite --out gen --tflm {'x' * 300}", "x" * 100),
        (f"arena kws.tflite --format json={'x' * 250}", "cannot write"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_nothing(budget, line, words):
    status, out, err = budget(line)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err
    assert [path.name for path in Path().iterdir()] == ["kws.tflite"]


def test_boards(budget):
    listing = budget("boards --format json", config="boards: {mine: {core: cortex-m33}}").json
    boards = {board["name"]: board for board in listing["boards"]}
    assert (boards["stm32f411"]["flash"], boards["stm32f411"]["sram"]) == (524_288, 131_072)
    assert "ESP-NN" in boards["esp32s3"]["note"]
    assert "from the map" in budget("boards").out.partition("mine")[2]
    one = budget("boards --board STM32F407").out
    assert "0x10000000" in one and "modm-devices" in one and "stm32f411" not in one


def test_a_check_with_no_model_loads_no_op_table(tmp_path):
    loaded = imports_of("check", str(kws_map(tmp_path / "app.map")), "--no-config", "--format=json")
    assert "budget.footprint" in loaded
    assert not loaded & (HEAVY | {"budget.tflm"})
