"""`budget shrink`, and `shrink: true` in the other commands."""

import re
import shutil
from pathlib import Path

import pytest

from budget.config import load_config
from budget.firmware.load import load_firmware
from budget.model.reader import read_model
from budget.report import read_report
from tests.shrink.models import fan
from tests.support import CORPUS, corpus_model, needs_corpus

CONFIG = "models: {kws: {path: kws.tflite, shrink: true}}"


def test_the_steps_lead_from_the_model_to_the_file(budget):
    original = fan().save(Path("fan.tflite")).read_bytes()
    result = budget("shrink fan.tflite --out new/small.tflite --format json")
    first, *_, last = result.json["shrink"]["steps"]
    assert (result.status, Path("fan.tflite").read_bytes()) == (0, original)
    assert (first["bytes"], last["bytes"]) == (len(original), Path("new/small.tflite").stat().st_size)
    for step, path in ((first, "fan.tflite"), (last, "new/small.tflite")):
        assert step["minimum"] == budget(f"arena {path} --format json").json["models"][0]["arena"]["minimum"]
    Path("report.json").write_text(result.out)
    assert read_report("report.json").shrink.reached is True
    text = budget("shrink fan.tflite --out new/small.tflite").out
    assert re.search(r"order of ops .* -3,\d\d\d", text) and "at its lower bound" in text
    assert "current  new/small.tflite" in text and "for TFLM with reference kernels only" in text


def test_an_unknown_arena_is_shown_as_unknown(budget):
    fan(middle="Mine").save(Path("fan.tflite"))
    result = budget("shrink fan.tflite --out small.tflite --op Mine.registration=f")
    assert result.status == 0 and re.search(r"saved .*% +unknown +unknown", result.out)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("kws.tflite --out kws.tflite", "the model itself"),
        ("kws.tflite --out ./link.tflite", "the model itself"),
        ("link.tflite --out kws.tflite", "the model itself"),
        ("kws.tflite --out small.cc", "generate --shrink"),
        ("kws.tflite --out .", "not a regular file"),
        ("kws.tflite link.tflite --out small.tflite", "2 models"),
        ("missing.tflite --out small.tflite", "cannot read the model"),
        ("--out small.tflite", "no model is given"),
        ("kws.tflite", "--out"),
    ],
)
def test_bad_input_writes_nothing(budget, line, words):
    Path("link.tflite").hardlink_to("kws.tflite")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = budget(f"shrink {line}")
    assert result.status == 2 and words in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_every_generator_gets_the_shrunk_model(budget):
    budget("shrink --out small.tflite", config=CONFIG)
    budget("generate --out set")
    budget("generate small.tflite --name kws --no-config --out file")
    budget("generate kws.tflite --no-config --shrink --out flag")
    budget("generate --no-shrink --out off")
    texts = {d: {p.name: p.read_text() for p in Path(d).iterdir()} for d in ("set", "file", "flag", "off")}
    assert texts["set"] == texts["file"] == texts["flag"] != texts["off"]
    assert read_model("set/kws_model.cc").data == Path("small.tflite").read_bytes()


def test_reports_keep_the_tensors_names(budget):
    fan().save(Path("kws.tflite"))
    assert "shrunk model only" in budget("arena", config=CONFIG).out
    config = load_config(Path("budget.yaml"))
    assert sum(b.name.startswith("wide/") for b in load_firmware(config).models[0].arena.buffers) == 3


@needs_corpus
@pytest.mark.parametrize("command", ["plan --board stm32f411", "check firmware.map"])
def test_the_advice_says_what_shrinking_would_save(budget, command):
    shutil.copy(CORPUS / "kws-links" / "kws_cmsis_int8.map", "firmware.map")
    shutil.copy(corpus_model("mlperf_vww_int8"), "kws.tflite")

    def advice(shrink):
        config = f"kernels: cmsis-nn\n{CONFIG.replace('true', shrink)}"
        report = budget(f"{command} --format json", config=config).json
        return [item for item in report.get("advice", ()) if item["kind"] == "shrink"]

    (item,) = advice("false")
    first, *_, last = budget("shrink --out small.tflite --format json").json["shrink"]["steps"]
    assert item["flash"] == pytest.approx(first["bytes"] - last["bytes"], rel=0.01)
    assert item["sram"] == pytest.approx(first["minimum"] - last["minimum"], rel=0.01)
    assert advice("true") == []
