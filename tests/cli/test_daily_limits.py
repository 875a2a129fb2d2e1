"""Limits on TFLM and on one op, warning levels, the culprits of a failure, and a pass in a few lines."""

from pathlib import Path

import pytest

from tests.maps import FLASH, gnu_map, kws_map, section

MODEL = "--model kws.tflite"


@pytest.mark.parametrize(
    ("name", "used"), [("tflm.flash", 14_000), ("CONV_2D.flash", 5700), ("SOFTMAX.flash", 2000)]
)
def test_a_limit_on_tflm_or_an_op_holds_to_the_byte(budget, name, used):
    line = f"check {kws_map()} {MODEL} --format json --limit {name}="
    assert [budget(f"{line}{limit}").json["limits"][0]["headroom"] for limit in (used, used - 1)] == [0, -1]


def test_their_sram_is_their_share_of_the_arena(budget):
    report = budget(
        f"check {kws_map()} {MODEL} --format json --limit tflm.sram=1M --limit SOFTMAX.sram=1K"
    ).json
    tflm, softmax = (verdict["used"] for verdict in report["limits"])
    assert tflm == report["models"][0]["arena"]["used"] and 0 < softmax < 200
    assert budget("check app.map --format json --limit tflm.sram=1M").json["limits"][0]["ok"] is None


def test_they_can_limit_growth_and_a_forecast(budget):
    kws_map("old.map", kernels="reference")
    Path("old.map").write_text(
        Path("old.map")
        .read_text()
        .replace("Register_SOFTMAX", "Register_SOFTMAY")
        .replace("softmax.o", "other.o")
    )
    line = f"diff old.map {kws_map()} --format json --growth tflm.flash=0 --growth SOFTMAX.flash=1K"
    assert [(verdict["used"], verdict["ok"]) for verdict in budget(line).json["limits"]] == [
        (0, True),
        (2000, False),
    ]
    report = budget(
        "plan kws.tflite --board stm32f411 --format json --limit tflm.flash=1K --limit CONV_2D.flash=1K"
    ).json
    assert report["limits"][0]["used"] > report["limits"][1]["used"] > 1024


def test_a_misspelt_op_is_an_error_and_a_component_called_tflm_stays_the_users(budget):
    assert "Did you mean 'CONV_2D'" in budget(f"check {kws_map()} --limit CONV2D.flash=1K").err
    config = "components: {tflm: {symbols: main}}\nlimits: {tflm: {flash: 1K}}"
    assert budget("check app.map --format json", config=config).json["limits"][0]["used"] == 1000


@pytest.mark.parametrize(
    ("level", "over"),
    [("90%", 2144), ("99%", None), ("{total: {flash: 65000}}", 144), ("{kernels: {flash: 7K}}", 832)],
)
def test_a_warning_level_warns_and_does_not_fail(budget, level, over):
    config = f"strict: true\naccept: model-not-listed\nlimits: {{total: {{flash: 70000}}}}\nwarn: {level}\n"
    result = budget(f"check {kws_map()} --no-run", config=config)
    assert result.status == 0 and ("WARNING" in result.out) == bool(over)
    assert not over or f"Flash is {over:,} B over its warning level" in result.out


def test_a_broken_limit_is_not_a_warning_too(budget):
    result = budget(f"check {kws_map()} --limit total.flash=1K --warn total.flash=512")
    assert result.status == 1 and "WARNING" not in result.out
    assert "Write 90%" in budget("check app.map --warn 1K").err


def test_a_failure_names_the_symbols_that_are_largest_and_that_grew(budget):
    line = (
        f"check {kws_map(printf=6000)} --baseline {kws_map('old.map')} --limit total.flash=64K --format json"
    )
    (failure,) = budget(line).json["failures"]
    assert "Largest: model 49,144 B, " in failure and failure.endswith(
        "Grew: _vfprintf_r in vfprintf.o +6,000 B."
    )
    (failure,) = budget("check app.map --limit total.flash=64K --format json").json["failures"]
    assert "Largest symbols: g_model in model.o 49,144 B, " in failure


def test_a_symbol_stands_without_a_file_that_is_only_named_after_it(budget):
    (failure,) = budget(f"check {kws_map()} --limit total.flash=64 --format json").json["failures"]
    assert "g_model in model.o 49,144 B, arm_convolve_s8 5,000 B" in failure


def test_the_application_is_broken_down_by_folder_and_library(budget):
    top = "/home/someone/build/CMakeFiles/app.dir"
    files = [f"{top}/sdk/{folder}/{n}.o" for folder in ("usb", "radio") for n in range(20)]
    files += [f"{top}/main.o", f"{top}/ui/menu.o", "/opt/lib/libfreertos.a(tasks.o)"]
    rows = [(f".text.f{index}", 100, file) for index, file in enumerate(files)]
    Path("app.map").write_text(gnu_map(section(".text", FLASH, *rows)))
    lines = [line.split()[1:3] for line in budget("check app.map").out.splitlines() if line.startswith("- ")]
    assert lines == [
        ["sdk/radio/", "2,000"],
        ["sdk/usb/", "2,000"],
        ["libfreertos.a", "100"],
        ["main.o", "100"],
        ["ui/menu.o", "100"],
    ]
    assert "someone" not in budget("check app.map --format json").out


def test_a_brief_pass_is_a_few_lines_and_so_is_a_failure(budget):
    line = f"check {kws_map()} --accept model-not-listed --brief --format json=r.json --limit total.flash="
    assert budget(f"{line}64K").out.splitlines()[:3] == [
        "The firmware needs 65,144 B of Flash and 25,088 B of SRAM.",
        "The tightest limit is on total Flash, with 392 B to spare.",
        "For the full table, run: budget report r.json",
    ]
    assert "- SOFTMAX" in budget("report r.json").out
    failure = budget(f"{line}63K").out
    assert failure.startswith("FAILED: total Flash") and failure.endswith("run: budget report r.json\n")


def test_a_report_carries_its_label(budget):
    assert budget("arena kws.tflite --label v1.2 --format json").json["label"] == "v1.2"
