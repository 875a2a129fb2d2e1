"""`budget plan` and `budget calibrate`."""

from pathlib import Path

import pytest

from tests.libraries import build_library
from tests.projects import chain
from tests.support import ROOT, needs_cross_compiler


def test_a_plan_needs_no_toolchain(budget, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = budget("plan --config", ROOT / "budget.yaml")
    assert result.status == 0
    assert "NOT CHECKED" not in result.out
    assert "The forecast assumes TFLM" in result.out
    assert budget("plan kws.tflite --board stm32f411 --limit kernels.flash=1K").status == 1


def test_with_no_board_it_lists_them(budget):
    listed = budget("plan kws.tflite --format json").json["fits"]
    assert listed[0]["board"] == "nrf52832"
    assert budget("plan kws.tflite --all-boards --format json", config="board: rp2040").json["fits"] == listed
    assert budget("plan kws.tflite --format json").json["forecast"]["core"] == "cortex-m0plus"


@needs_cross_compiler
def test_a_calibrated_table_takes_precedence(budget, tmp_path):
    chain("RELU").save(Path("net.tflite"))
    result = budget("calibrate --tflm-version mine --out own.json", build_library(tmp_path / "library"))
    assert (result.status, "(runtime)" in result.out) == (0, True)
    report = budget("plan net.tflite --format json", config="board: apollo510\ntflm: {table: own.json}").json
    assert report["forecast"]["tflm"] == "mine"
    assert "The forecast table is for cortex-m4f, but the core is cortex-m55." in [
        u["fault"] for u in report["unverified"]
    ]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("plan", "no model is given"),
        ("plan kws.tflite --elf app.elf", "Give its map with --map"),
        ("plan kws.tflite --all-boards --board rp2040", "--all-boards cannot go with"),
        ("plan kws.tflite --table kws.tflite", "not a forecast table"),
        ("plan kws.tflite --table gone.json", "cannot read the forecast table"),
        ("calibrate kws.tflite", "not a static library"),
        ("calibrate kws.tflite --core m44", "unknown core"),
    ],
)
def test_a_mistake_gets_its_fix(budget, line, message):
    result = budget(line)
    assert result.status == 2
    assert message in result.err
