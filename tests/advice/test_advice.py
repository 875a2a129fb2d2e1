"""Advice on real links, against what taking it really saves."""

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.report import read_report, render
from tests.libraries import build_library, link, uses
from tests.projects import chain
from tests.support import CORPUS, corpus_model, corpus_rows, needs_corpus, needs_cross_compiler

KWS = (corpus_model("mlperf_kws_int8"),)
FLASH = {row["map"][4:-4]: int(row["flash"] or 0) for row in corpus_rows("kws-links/sizes.csv")}


def by_kind(report):
    return {advice.kind: advice for advice in report.advice or () if not advice.kind.startswith("shrink")}


def advice_on(name, **overrides):
    settings = {"models": KWS, "kernels": "cmsis-nn" if "cmsis" in name else "reference"} | overrides
    return by_kind(api.check(load_config(None, Overrides(**settings)), CORPUS / f"kws-links/kws_{name}.map"))


@needs_corpus
@pytest.mark.parametrize(
    ("before", "kind", "after"),
    [
        ("cmsis_all", "unused-kernels", "cmsis_min"),
        ("ref_all", "unused-kernels", "ref_min"),
        ("cmsis_min", "general-registrations", "cmsis_int8"),
        ("cmsis_release_min", "general-registrations", "cmsis_release_int8"),
        ("cmsis_int8", "logging", "cmsis_release_int8"),
    ],
)
def test_a_step_saves_what_it_is_said_to(before, kind, after):
    assert advice_on(before)[kind].flash == pytest.approx(FLASH[before] - FLASH[after], rel=0.02)
    assert kind not in advice_on(after)


@needs_corpus
def test_the_steps_add_up_and_come_largest_first():
    advice = advice_on("cmsis_all", board="stm32f411")
    assert list(advice) == ["unused-kernels", "general-registrations", "logging"]
    saved = FLASH["cmsis_all"] - FLASH["cmsis_release_int8"]
    assert sum(item.flash for item in advice.values()) == pytest.approx(saved, rel=0.01)
    assert "-DCMSIS_NN" in advice["general-registrations"].change


@needs_corpus
def test_nothing_is_said_when_there_is_nothing_to_gain():
    assert advice_on("cmsis_release_int8") == {}


@needs_corpus
def test_without_the_model_no_kernel_is_called_unused():
    assert list(advice_on("cmsis_all", models=())) == ["logging"]


@needs_corpus
def test_stripped_strings_leave_the_assertions():
    (advice,) = advice_on("ref_strip_min").values()
    assert (advice.kind, advice.at_least) == ("assertions", True)
    assert (
        6000
        < advice.flash
        < advice_on("ref_min")["logging"].flash - FLASH["ref_min"] + FLASH["ref_strip_min"]
    )


@needs_corpus
def test_lld_and_lto_maps():
    assert advice_on("cmsis_int8_lld")["logging"] == advice_on("cmsis_int8")["logging"]
    (advice,) = advice_on("cmsis_lto_int8").values()
    assert (advice.kind, advice.flash) == ("logging", None)


@needs_corpus
def test_without_a_table_the_map_gives_a_floor():
    advice = advice_on("cmsis_all", core="cortex-m55")
    unused = advice["unused-kernels"]
    assert (unused.source, unused.at_least) == ("map", True)
    assert 0.7 < unused.flash / (FLASH["cmsis_all"] - FLASH["cmsis_min"]) < 1
    assert advice["general-registrations"].flash is None


@needs_corpus
def test_advice_survives_json(tmp_path):
    report = api.check(load_config(None, Overrides(models=KWS)), CORPUS / "kws-links/kws_ref_all.map")
    (tmp_path / "report.json").write_text(render(report, "json"))
    assert read_report(tmp_path / "report.json").advice == report.advice
    assert f"Advice: Save {report.advice[0].flash:,} B of Flash and" in render(report)


@needs_cross_compiler
def test_the_arrays_and_garbage_collection(tmp_path):
    library = build_library(tmp_path / "library")
    model = chain("RELU").save(tmp_path / "net.tflite")
    size = model.stat().st_size
    table = tmp_path / "table.json"
    api.calibrate(library, table)
    config = load_config(None, Overrides(models=(model,), table=table))
    body = uses("RELU") + "sink = g_model[sink] + tensor_arena[sink]++;"

    def check(section, offset, arena, gc):
        array = f".section {section}; .balign 16; .space {offset}; .global g_model; g_model: .space {size}"
        arrays = f'asm("{array}; .text"); extern char g_model[]; alignas(16) char tensor_arena[{arena}];'
        return api.check(config, link(tmp_path, body, library, declarations=arrays, gc=gc))

    bad = check(".data.a", 20, 20000, gc=False)
    advice = by_kind(bad)
    good = check(".rodata.a", 16, bad.models[0].arena.size + 1000, gc=True)
    assert set(by_kind(good)) == {"logging"}
    assert advice["model-in-ram"].sram == size
    assert advice["oversized-arena"].sram == 20000 - bad.models[0].arena.size
    assert "alignas(16)" in advice["model-misaligned"].change
    assert 9000 <= advice["no-gc-sections"].flash <= bad.total.flash - good.total.flash
