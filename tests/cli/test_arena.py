import shutil

import pytest

from tests.graphs import Model
from tests.support import corpus_model, corpus_rows, needs_corpus


def arena(budget, flags="", **config):
    return budget(f"arena kws.tflite --format json {flags}", **config).json["models"][0]["arena"]


@needs_corpus
def test_json_has_the_measured_figures_and_only_the_parts_that_apply(budget):
    row = next(row for row in corpus_rows("arena.csv") if row["model"] == "mlperf_kws_int8")
    kernels = "cmsis-nn" if "cmsis" in row["kernels"] else "reference"
    report = budget(f"arena --kernels {kernels} --format json", corpus_model("mlperf_kws_int8")).json
    (model,) = report["models"]
    assert (report["schema"], report["ok"], model["name"], model["bytes"]) == (1, True, row["model"], 53_936)
    assert all(model["arena"][key] == int(row[key]) for key in ("head", "tail", "used", "minimum"))
    assert model["arena"]["source"] == "computed"
    assert not report.keys() & {"regions", "total", "components", "limits"}


@pytest.mark.parametrize(
    ("flags", "size"),
    [("", 25_136), ("--margin 0", 22_848), ("--margin 1", 22_864), ("--arena-size 22849", 22_849)],
)
def test_margin_and_fixed_size(budget, flags, size):
    figures = arena(budget, f"--kernels cmsis-nn {flags}")
    assert (figures["minimum"], figures["size"]) == (22_848, size)


@pytest.mark.parametrize(
    "flag", ["--no-short-enums", "--no-static-memory", "--simd mve", "--core cortex-m55"]
)
def test_the_targets_flags_reach_the_arena(budget, flag):
    report = budget(f"arena kws.tflite --kernels cmsis-nn --format json {flag}").json
    usual = budget("arena kws.tflite --kernels cmsis-nn --format json").json
    assert report["setup"]["target"] != usual["setup"]["target"]
    if flag != "--no-short-enums":  # which leaves this model's arena as it is
        assert report["models"][0]["arena"]["used"] != usual["models"][0]["arena"]["used"]


def test_a_fixed_size_below_the_minimum_fails(budget):
    status, out, _ = budget("arena kws.tflite --kernels cmsis-nn --arena-size 22847")
    assert status == 1 and "1 B below the minimum: 22,847 of 22,848 B" in out


def test_limits_hold_the_sum_of_the_models(budget):
    shutil.copy("kws.tflite", "twin.tflite")
    line = "arena kws.tflite --kernels cmsis-nn twin.tflite --limit arena.sram="
    assert budget(f"{line}50272").status == 0
    status, _, err = budget(f"{line}50271 --format json")
    assert status == 1 and "1 B over" in err and "twin 25,136 B" in err


def test_a_percentage_with_no_board_is_not_checked(budget):
    assert "NOT CHECKED (a percentage needs a board)" in budget("arena kws.tflite --limit arena.sram=1%").out
    assert budget("arena kws.tflite --limit arena.sram=1% --board rp2040").status == 1


def test_the_files_limits_are_for_the_files_models(budget):
    shutil.copy("kws.tflite", "trial.tflite")
    config = "kernels: cmsis-nn\nmodels: {kws: kws.tflite}\nlimits: {arena: {sram: 1K}}"
    assert "budget.yaml:3" in budget("arena", config=config).out
    assert budget("arena kws.tflite").status == 1
    assert budget("arena kws.tflite --no-config").status == 0
    trial = budget("arena trial.tflite")
    assert trial.status == 0 and "CMSIS-NN" in trial.out
    assert "were not applied" in trial.out and "were not applied" not in budget("arena kws.tflite").out
    assert budget("arena trial.tflite --config budget.yaml").status == 1


def test_declared_figures_are_used_and_marked(budget, tmp_path):
    model = Model()
    model.op("MINE", [model.input([4])], [model.output([4])])
    model.save(tmp_path / "custom.tflite")
    line = "arena custom.tflite --op MINE.registration=Register_MINE"
    assert budget(line).status == 2
    none, some = (budget(f"{line} --op MINE.scratch={n} --format json").json["models"][0] for n in (0, 4096))
    assert some["arena"]["head"] == none["arena"]["head"] + 4096
    assert (some["arena"]["source"], some["arena"]["declared"]) == ("declared", ["MINE"])
    assert "MINE: your figures" in budget(f"{line} --op MINE.scratch=0").out


def test_a_misspelt_declaration_is_pointed_out(budget):
    assert "Did you mean 'CONV_2D'?" in budget("arena kws.tflite --op CONV2D.scratch=1K").out


def test_an_esp_board_has_esp_nn(budget):
    assert "Target: ESP-NN (1.1.2, esp32s3)" in budget("arena kws.tflite --board esp32s3 --esp-nn 1.1.2").out
    assert "usually built with ESP-NN" in budget("arena kws.tflite --board esp32s3 --kernels reference").out


def test_a_limit_that_needs_a_link_never_passes_silently(budget):
    out = budget("arena kws.tflite --limit total.flash=1 --limit stack=1 --limit model.flash=1M").out
    assert "total.flash is NOT CHECKED" in out and "stack is NOT CHECKED" in out and "model.flash" not in out
    assert budget("shrink kws.tflite --out small.tflite --limit model.flash=1").status == 2
