"""Limits on an inference's time and on its growth. The stored run has 2,741 instructions on a Cortex-M4F."""

import json
import math
from pathlib import Path

import pytest

from budget.config import Overrides, load_config
from budget.firmware.state import Firmware
from budget.records.measurement import Startup
from budget.records.models import ModelRow
from budget.report import read_report
from budget.runs.record import Run
from budget.workflows.assess import assess
from tests.maps import kws_map
from tests.support import ROOT

STORED = ROOT / "tests/public/stored/measurement"
COUNT = 2741
TIME = math.ceil(COUNT * 1.8)  # in microseconds, at 1 MHz
SETTINGS = f"""kernels: cmsis-nn
models: {{net: '{STORED}/net.tflite'}}
measure: {{results: '{STORED}/cmsis-nn.json'}}
board: slow
boards: {{slow: {{core: cortex-m4f, flash: 512K, sram: 128K, clock: 1 MHz}}}}
"""


@pytest.fixture
def check(budget):
    kws_map()
    return lambda more="", flags="": budget(f"check app.map {flags}", config=f"{SETTINGS}{more}")


def verdicts(check, more="", flags=""):
    return {each["name"]: each for each in check(more, f"{flags} --format json").json["limits"]}


def store_faster(check, name="old.json"):
    """A baseline whose first layer took 200 instructions fewer, and whose Invoke took less stack."""
    report = check(flags="--format json").json
    (model,) = report["models"]
    found = model["measurement"]
    found["inference"]["instructions"] -= 200
    found["estimated_seconds"] -= 200e-6
    found["allocate_stack"] -= 16
    found["inference"]["stack"] -= 16
    model["layers"][0]["instructions"] -= 200
    Path(name).write_text(json.dumps(report))


def test_time_is_the_slower_end_of_the_estimate(check):
    assert verdicts(check, f"limits: {{time: {TIME} us}}")["time"]["headroom"] == 0
    verdict = verdicts(check, flags="--limit time=4.9ms")["time"]
    assert (verdict["ok"], verdict["used"], verdict["limit"], verdict["unit"]) == (False, TIME, 4900, "us")
    assert verdict["largest"][0]["name"].startswith("node ")
    assert "time is 0.034 ms over its limit" in check("limits: {time: 4.9 ms}").out


def test_time_needs_a_clock_and_a_unit(check, budget):
    result = budget("check app.map", config=SETTINGS.replace(", clock: 1 MHz", "") + "limits: {time: 1 s}")
    assert result.status == 1 and "the clock is not known" in result.out
    for text in ("100", "5%", "0 ms", "3 weeks"):
        assert "limits.time" in check(f"limits: {{time: {text}}}").err


def test_time_is_re_based(check, budget):
    budget("init --update --map app.map", config=f"{SETTINGS}limits: {{time: 1 s}}")
    assert "time: 5.43 ms}" in Path("budget.yaml").read_text()


def test_growth_of_a_run(check):
    store_faster(check)
    growth = "growth: {instructions: 5%, stack: 16, time: 0}"
    found = verdicts(check, growth, "--baseline old.json")
    assert {name: (v["used"], v["limit"], v["ok"], v["growth"]) for name, v in found.items()} == {
        "instructions": (200, (COUNT - 200) * 5 // 100, False, True),
        "stack": (16, 16, True, True),
        "time": (360, 0, False, True),
    }
    assert [share["bytes"] for share in found["instructions"]["largest"]] == [200]
    text = " ".join(check(growth, "--baseline old.json").out.split())
    assert "instructions growth is 73 over" in text and "4.574 -> 4.934 ms, +0.36 ms" in text
    assert verdicts(check, flags="--baseline old.json --growth instructions=200")["instructions"]["ok"]


def test_growth_of_a_run_is_not_met_by_a_baseline_that_had_none(check):
    report = check(flags="--format json").json
    report["models"][0]["measurement"] = None
    Path("old.json").write_text(json.dumps(report))
    result = check("growth: {instructions: 5%}", "--baseline old.json --format json").json
    assert result["limits"][0]["ok"] is None and "limit-not-checked" in [c["kind"] for c in result["causes"]]
    doubts = check("growth: {instructions: 5%}", "--format json").json["unverified"]
    assert "no-baseline" in [each["kind"] for each in doubts]


def test_a_diff_of_models_is_not_held_to_the_growth_of_a_run(budget):
    assert budget("diff kws.tflite kws.tflite", config="growth: {instructions: 0}").status == 0


def test_diffs_and_history_show_the_change(check, budget):
    store_faster(check)
    check("limits: {time: 1 ms}", "--format json=new.json")
    assert budget("diff old.json new.json --growth instructions=100").status == 1
    old, new = budget("report --history old.json new.json --format json").json["history"]
    assert [new[key]["change"] for key in ("instructions", "time", "stack")] == [200, 360, 16]
    assert (old["time"]["change"], new["time"]["limit"]) == (None, 1000)
    assert "limit" in [cause["kind"] for cause in new["causes"]]
    assert new["models"][0]["layers"][0]["instructions"]["change"] == 200
    assert "4.934 ms +0.36 ms" in " ".join(budget("report --history old.json new.json").out.split())


def test_a_table_of_builds_gives_the_headroom_of_a_time_its_unit(check, budget):
    for name in "ab":
        check("limits: {time: 5 ms}", f"--format json={name}.json")
    assert " time 0.066 ms " in " ".join(budget("report a.json b.json").out.split())


def test_a_model_that_was_not_run_does_not_hide_one_that_breaks_the_limit():
    found = read_report(STORED / "cmsis-nn.json").models[0].measurement
    startup = Startup("cortex-m4f", followed=True)
    runs = tuple(
        Run("firmware", name, measurement=measurement, startup=startup, described=ModelRow(name, 0, ()))
        for name, measurement in (("idle", None), ("net", found))
    )
    for most, outcome in ((COUNT - 1, False), (COUNT, None)):
        config = load_config(None, Overrides(limits=(f"instructions={most}",), accept=("limit-not-checked",)))
        report = assess(Firmware(config, runs=runs), advise=False)
        assert (report.limits[0].ok, report.ok) == (outcome, outcome is None)
