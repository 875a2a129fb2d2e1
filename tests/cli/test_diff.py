"""`budget diff`, `check --baseline` and the limits on growth."""

from pathlib import Path

import pytest

from budget.report import render
from tests.maps import kws_map
from tests.projects import chain
from tests.reports import link

OLD, NEW = "old.map", "new.map"


@pytest.fixture
def maps(budget):
    """OLD and NEW: printf appears, with 6,000 B of Flash."""
    kws_map(OLD)
    kws_map(NEW, printf=6000)


@pytest.fixture
def reports(budget):
    """old.json and new.json: the kernels grow by 100 B of 1,000, and logging appears with 8 B of SRAM."""
    conv = ("kernels", "CONV_2D", "Eval", "conv.o")
    Path("old.json").write_text(render(link((*conv, 1000, 0)), "json"))
    Path("new.json").write_text(
        render(link((*conv, 1100, 0), ("logging", "log.o", "Log", "log.o", 0, 8)), "json")
    )


def test_every_level_of_a_change_sums_to_the_total(budget, maps):
    change = budget("diff --format json", kws_map(OLD, kernels="reference"), NEW).json["change"]
    parts = [part for row in change["components"] for part in row["parts"]]
    for rows in ([change["total"]], change["components"], parts, change["symbols"]):
        assert sum(row["flash"]["change"] for row in rows) == 6000


def test_a_map_and_its_report_are_the_same_baseline(budget, maps):
    assert budget("check --format json=old.json", OLD).status == 0
    by_report, by_map = (budget("check --format json --baseline", old, NEW).json for old in ("old.json", OLD))
    assert by_report["change"] | {"baseline": ""} == by_map["change"] | {"baseline": ""}
    text = budget("diff old.json", NEW).out
    assert "Against old.json: Flash +6,000 B (+9.2%)" in text
    assert any("new  libraries" in line and "_vfprintf_r" in line for line in text.splitlines())
    assert budget("diff old.json", OLD).out.endswith("No change against old.json.\n")


def test_sram_growth_counts_the_share_of_the_arena_only_where_both_sides_know_it(budget, maps):
    chain("RELU").save(Path("small.tflite"))
    small, large = ("--model", "small.tflite"), ("--model", "kws.tflite")
    line = "check --kernels cmsis-nn --growth allocator.sram=1K --format json"
    Path("old.json").write_text(budget(line, NEW, *small).out)
    (verdict,) = budget(f"{line} --baseline old.json", NEW, *large).json["limits"]
    assert (verdict["ok"], verdict["largest"][0]["name"]) == (False, "its share of the arena")
    # Nothing says which model a bare map was linked with, so it must not be given today's.
    report = budget(f"{line} --baseline", NEW, NEW, *large).json
    assert report["change"]["models"] == [] and "needs the model in both" in report["limits"][0]["note"]


@pytest.mark.parametrize(
    ("limit", "met", "missed"),
    [
        ("total.flash", "100", "99"),
        ("total.flash", "10%", "9.9%"),
        ("kernels.flash", "100", "99"),
        ("logging.sram", "8", "200%"),
        ("regions.ram", "8", "7"),
    ],
)
def test_a_limit_on_growth_is_exact(budget, reports, limit, met, missed):
    assert budget(f"diff old.json new.json --growth {limit}={met}").status == 0
    assert budget(f"diff old.json new.json --growth {limit}={missed}").status == 1
    assert budget(f"diff new.json old.json --growth {limit}=0").status == 0


def test_a_failure_names_its_line_and_what_grew(budget, reports):
    config = "growth:\n  kernels: {flash: 64}\nboards:\n  nrf52840: {growth: {kernels: {flash: 1K}}}\n"
    config += "board: rp2040\n"
    assert budget("diff old.json new.json", config=config).out.endswith(
        "FAILED: kernels Flash growth is 36 B over its limit (budget.yaml:2): 100 of 64 B.\n"
        "Why:\n"
        "  change         Against old.json: Flash +100 B (+10.0%), SRAM +8 B.\n"
        "  kernels Flash  Grew: CONV_2D +100 B.\n"
        "  kernels Flash  Symbols that grew: Eval in conv.o +100 B.\n"
        "What to do:\n"
        "  No settings help. Make what is over smaller, or give it more room.\n"
    )
    assert budget("diff old.json new.json --board nrf52840").status == 0
    assert budget("diff old.json new.json --growth kernels.flash=none").status == 0


def test_two_models_differ_in_ops_and_arena(budget):
    chain("RELU").save(Path("a.tflite"))
    chain("TANH", "SOFTMAX", width=512).save(Path("b.tflite"))
    old, new = (row["arena"] for row in budget("arena a.tflite b.tflite --format json").json["models"])
    result = budget("diff a.tflite b.tflite --growth arena.sram=1K --growth total.flash=0 --format json")
    (model,), (verdict,) = result.json["change"]["models"], result.json["limits"]
    assert (model["added_ops"], model["removed_ops"]) == (["SOFTMAX", "TANH"], ["RELU"])
    assert (model["arena"]["minimum"]["old"], model["arena"]["minimum"]["new"]) == (
        old["minimum"],
        new["minimum"],
    )
    assert (result.status, verdict["used"]) == (1, new["size"] - old["size"])


@pytest.mark.parametrize(
    ("line", "fault"),
    [
        ("diff old.json kws.tflite", "old.json: this holds a link, which cannot be compared with a model"),
        ("diff gone.json new.json", "gone.json: cannot read the report"),
        ("diff . new.json", "cannot read"),
        ("diff old.json new.json --growth regions.CCM=0", "growth.regions.CCM: the map has no memory region"),
        ("diff old.json new.json --growth kernel.flash=0", "Did you mean 'kernels'?"),
        ("diff old.json new.json --limit total.flash=0", "has no flag --limit"),
    ],
)
def test_bad_input_is_refused(budget, reports, line, fault):
    result = budget(line)
    assert (result.status, result.out) == (2, "") and fault in result.err


def test_a_limit_on_the_stack_does_not_make_a_diff_measure(budget, maps):
    result = budget("diff", OLD, NEW, config="models: {kws: kws.tflite}\nlimits: {stack: 2K}")
    assert result.status == 0 and "Flash +6,000 B" in result.out


def test_an_explained_arena_is_compared_with_its_baseline_too(budget):
    chain("RELU", width=256).save(Path("old.tflite"))
    chain("RELU", width=512).save(Path("new.tflite"))
    result = budget("arena new.tflite --explain --baseline old.tflite --format json")
    assert result.json["change"]["arenas"]["change"] > 0
