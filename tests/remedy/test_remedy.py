"""Which moves a remedy chooses, and that pasting them gives what it promised."""

import json

import pytest
import yaml

from budget import api
from budget.config import Overrides, load_config
from budget.firmware.load import load_firmware
from budget.firmware.models import load_model
from budget.records.forecast import large_saving
from budget.records.measurement import Inference, Measurement
from budget.remedy import trial
from budget.report import render
from budget.runs.context import timed
from budget.runs.record import Run
from budget.workflows.assess import assess
from tests import maps
from tests.bake import toy
from tests.projects import chain
from tests.remedy.pasting import assert_kept, kinds, merged, written
from tests.shrink.networks import Network, random_network, separable
from tests.support import CORPUS, ROOT, corpus_model, needs_corpus, needs_cross_compiler

BASE = {"board": "stm32f411", "kernels": "cmsis-nn", "models": {"net": "net.tflite"}}
KWS = {"models": {"kws": str(ROOT / "examples/kws/kws.tflite")}, "kernels": "cmsis-nn"}


def model(**keys):
    return {"models": {"net": {"path": "net.tflite", **keys}}}


@pytest.fixture
def cure(tmp_path):
    """A function that gives the remedy for some settings, once it has seen that pasting it keeps its word."""
    separable().save(tmp_path / "net.tflite")

    def run(limits, more=None, workflow=api.plan):
        settings = {**merged(BASE, more or {}), "limits": limits}
        before = workflow(written(tmp_path, settings))
        remedy = before.remedy
        assert (yaml.load("\n".join(remedy.lines), yaml.BaseLoader) or {}).keys() == remedy.settings.keys()
        assert sum(step.flash for step in remedy.steps) == remedy.flash
        assert sum(step.sram for step in remedy.steps) == remedy.sram
        after = workflow(written(tmp_path, merged(settings, remedy.settings)))
        if remedy.is_enough:
            assert_kept(remedy, after, within=0.01)
            assert after.remedy is None
        else:
            assert not after.ok and not after.remedy.steps
        return remedy

    return run


@pytest.fixture
def plain(tmp_path, cure):
    return api.plan(written(tmp_path, BASE))


def test_a_pass_has_no_remedy_and_names_its_largest_saving(plain):
    assert plain.ok and plain.remedy is None
    assert large_saving(plain.advice, plain.need).action == "set 'shrink: {overlap: true}' under net"
    assert large_saving([item for item in plain.advice if item.kind == "shrink-abort"], plain.need) is None


@pytest.mark.parametrize(
    ("over", "expected"),
    [(100, ["shrink"]), (4000, ["shapes"]), (15_000, ["logging"])],
)
def test_flash_gets_no_more_than_it_needs(cure, plain, over, expected):
    remedy = cure({"total": {"flash": plain.need.flash - over}})
    assert remedy.is_enough and kinds(remedy) == expected


def test_sram_gets_an_overlap_with_its_price_in_time(cure):
    remedy = cure({"arena": {"sram": "12K"}}, workflow=api.arena)
    assert remedy.settings == model(shrink={"overlap": True}) and 0.05 < remedy.time < 0.3


def test_the_margin_is_the_largest_that_fits(cure, tmp_path):
    settings = model(shrink={"overlap": True})
    minimum = api.arena(written(tmp_path, merged(BASE, settings))).models[0].arena.minimum
    remedy = cure({"arena": {"sram": minimum * 1045 // 1000}}, settings)
    assert remedy.settings == {"models": {"net": {"arena": {"margin": "4%"}}}}


def test_a_fixed_size_is_replaced_by_a_smaller_one(cure, plain):
    remedy = cure({"arena": {"sram": "30K"}}, model(arena={"size": "64K"}))
    assert remedy.settings == {"models": {"net": {"arena": {"size": plain.arena_size}}}}


def test_typed_kernels_are_offered_where_they_are_off(cure, plain):
    remedy = cure({"total": {"flash": plain.need.flash}}, {"specialise": "off"})
    assert remedy.settings == {"specialise": "on"}


def test_two_limits_are_met_at_once(cure, plain):
    remedy = cure({"total": {"flash": plain.need.flash - 4000, "sram": "13K"}})
    assert kinds(remedy) == ["shrink", "shapes", "overlap"] and len(remedy.limits) == 2


def test_a_remedy_breaks_no_other_limit(cure, tmp_path):
    """An overlap would be the first choice, but its plan makes the model larger."""
    settings = model(shrink=True)
    shrunk = api.arena(written(tmp_path, merged(BASE, settings)))
    limits = {"arena": {"sram": shrunk.arena_size - 500}}
    assert kinds(cure(limits, settings, api.arena)) == ["overlap"]
    assert kinds(cure({**limits, "model": {"flash": shrunk.models[0].bytes}}, settings, api.arena)) == [
        "margin"
    ]


@pytest.mark.parametrize("limit", ["time", "instructions"])
def test_a_remedy_breaks_no_limit_on_speed(tmp_path, limit):
    def remedy(room):
        found = Measurement("cortex-m4f", 0, 0, 0, 0, 0, 0, Inference(0, 10**6, (), (), "same"))
        found = timed(found, written(tmp_path, BASE))
        amount = f"{int(room * found.figures[limit])}{' us' * (limit == 'time')}"
        config = written(tmp_path, {**BASE, "limits": {"arena": {"sram": "12K"}, limit: amount}})
        runs = (Run("library", "net", measurement=found),)
        return assess(load_firmware(config)._replace(runs=runs, judges_runs=True)).remedy

    separable().save(tmp_path / "net.tflite")
    roomy = remedy(10)
    assert roomy.is_enough and roomy.time > 0.05
    tight = remedy(1.02)
    assert not tight.is_enough and tight.time <= 0


def test_models_share_an_arena_and_then_take_turns(cure, tmp_path):
    two = {
        "models": {name: {"path": "net.tflite", "shrink": {"overlap": True}} for name in ("net", "shared")}
    }
    arena = api.arena(written(tmp_path, merged(BASE, two))).models[0].arena
    together = cure({"arena": {"sram": arena.size * 3 // 2}}, two)
    assert together.settings == {"groups": {"shared2": {"models": ["net", "shared"], "share": ["arena"]}}}
    assert "MicroAllocator" in together.steps[0].also
    assert kinds(cure({"arena": {"sram": arena.size}}, two)) == ["in-turn"]
    grouped = cure({"arena": {"sram": arena.size - 200}}, merged(two, {"groups": {"both": {}}}))
    assert grouped.settings == {"groups": {"both": {"loaded": "one-at-a-time", "arena": {"margin": "8%"}}}}


def test_models_with_arena_settings_of_their_own_join_no_group(cure):
    two = {"models": {"net": {"path": "net.tflite", "arena": {"section": ".fast"}}, "two": "net.tflite"}}
    assert not {"shared-arena", "in-turn"} & {*kinds(cure({"arena": {"sram": "1K"}}, two))}


def test_what_is_missing_is_said_with_where_it_is(cure):
    remedy = cure({"total": {"sram": "4K"}})
    (promise,) = remedy.limits
    assert not remedy.is_enough and promise.missing == promise.after - 4096 > 0
    assert promise.largest[0].name == "arena" and sum(s.bytes for s in promise.largest) <= promise.after


@pytest.mark.parametrize(
    ("more", "absent"),
    [
        ({"board": "rp2040"}, {"overlap", "shapes"}),
        ({"kernels": "reference"}, {"shapes", "typed-kernels"}),
        ({"run": False}, {"overlap", "shapes"}),
        (model(reserve_ops=["ADD"]), {"shapes", "margin"}),
        (model(linked=False), {"shrink", "overlap", "margin"}),
        ({"logging": "off", "specialise": "shapes"}, {"logging", "shapes"}),
    ],
)
def test_only_what_the_build_can_take_is_offered(cure, more, absent):
    limits = {"total": {"flash": "1K", "sram": "1K"}}
    assert absent - {"typed-kernels"} <= {*kinds(cure(limits))} and not absent & {*kinds(cure(limits, more))}


def test_a_sketch_is_offered_no_compiler_options(cure, tmp_path):
    (tmp_path / "sketch.ino").write_text("")
    assert kinds(cure({"total": {"flash": "1K"}})) == ["shrink"]


@pytest.mark.parametrize("workflow", [api.plan, api.arena])
def test_a_board_that_is_too_small_needs_no_limit(tmp_path, workflow):
    separable().save(tmp_path / "net.tflite")
    settings = merged(BASE, {"boards": {"stm32f411": {"sram": "13K"}}})
    remedy = workflow(written(tmp_path, settings)).remedy
    assert remedy.is_enough and {promise.limit for promise in remedy.limits} == {13 * 1024}
    assert workflow(written(tmp_path, merged(settings, remedy.settings))).ok


def test_generate_has_a_remedy_for_its_arena(cure, tmp_path):
    assert cure({"arena": {"sram": "12K"}}, workflow=lambda c: api.generate(c, tmp_path / "gen")).is_enough


def test_growth_is_taken_back(tmp_path):
    m = Network()
    m.finish(m.depthwise(m.start(1, 12, 12, 32))).save(tmp_path / "net.tflite")
    (tmp_path / "old.json").write_text(render(api.arena(written(tmp_path, BASE)), "json"))
    separable().save(tmp_path / "net.tflite")
    settings, flags = {**BASE, "growth": {"arena": {"sram": "2K"}}}, Overrides(baseline=tmp_path / "old.json")
    remedy = api.arena(written(tmp_path, settings, flags)).remedy
    assert_kept(remedy, api.arena(written(tmp_path, merged(settings, remedy.settings), flags)))


def test_a_baseline_lets_generate_meet_the_totals_too(tmp_path):
    separable().save(tmp_path / "net.tflite")
    small = merged(BASE, model(shrink={"overlap": True}))
    baseline = api.plan(written(tmp_path, small))
    (tmp_path / "old.json").write_text(render(baseline, "json"))
    settings = {**BASE, "limits": {"arena": {"sram": "12K"}, "total": {"flash": baseline.need.flash - 3000}}}
    config = written(tmp_path, settings, Overrides(baseline=tmp_path / "old.json"))
    remedy = api.generate(config, tmp_path / "gen").remedy
    assert kinds(remedy) == ["shrink", "shapes", "overlap"]
    assert_kept(remedy, api.plan(written(tmp_path, merged(settings, remedy.settings))), within=0.03)


def test_a_link_with_arrays_of_its_own_is_told_to_use_the_generated_ones(tmp_path):
    maps.kws_map(tmp_path / "app.map", flash=50_000)
    report = api.check(written(tmp_path, {**KWS, "limits": {"total": {"sram": "20K"}}}), tmp_path / "app.map")
    remedy = report.remedy
    assert remedy.is_enough and [promise.name for promise in remedy.limits] == ["total", "FLASH"]
    assert [step.also for step in remedy.steps if step.also] == [
        "Link the generated kws::kModelData in place of 'g_model'.",
        "Size 'tensor_arena' with kws::kArenaSize.",
    ]
    assert json.loads(render(report, "json"))["remedy"]["settings"] == remedy.settings


def test_an_array_that_the_settings_name_is_not_shrunk(tmp_path):
    maps.kws_map(tmp_path / "app.map", flash=50_000)
    own = {"models": {"kws": {"path": KWS["models"]["kws"], "symbols": {"model": "g_model"}}}}
    assert not api.check(written(tmp_path, merged(KWS, own)), tmp_path / "app.map").remedy.is_enough


@pytest.mark.parametrize("seed", range(8))
def test_random_networks(cure, tmp_path, seed):
    random_network(seed).save(tmp_path / "net.tflite")
    need = api.plan(written(tmp_path, BASE)).need
    cure({"total": {"flash": need.flash * (99 - 5 * seed) // 100, "sram": need.sram * 95 // 100}})


def test_trying_margins_loads_no_model_again(tmp_path, monkeypatch):
    separable().save(tmp_path / "net.tflite")
    settings = merged(BASE, model(shrink={"overlap": True}))
    size, loads = api.arena(written(tmp_path, settings)).arena_size, []
    monkeypatch.setattr(trial, "load_model", lambda *given: loads.append(given) or load_model(*given))
    remedy = api.arena(
        written(tmp_path, {**settings, "limits": {"arena": {"sram": size * 95 // 100}}})
    ).remedy
    assert kinds(remedy) == ["margin"] and len(loads) == 1


@needs_cross_compiler
def test_baking_is_the_last_resort(tmp_path):
    toy.project(tmp_path, {"net": (toy.network(), "shrink: {overlap: true}, arena: {margin: 0}")})
    settings = yaml.safe_load((tmp_path / "budget.yaml").read_text())
    settings["limits"] = {"arena": {"sram": api.arena(written(tmp_path, settings)).arena_size - 16}}
    remedy = api.arena(written(tmp_path, settings)).remedy
    assert remedy.settings == {"models": {"net": {"bake": True}}}
    assert_kept(remedy, api.arena(written(tmp_path, merged(settings, remedy.settings))))


@needs_corpus
@pytest.mark.parametrize("link", ["kws_cmsis_all", "kws_cmsis_min", "kws_cmsis_int8"])
def test_the_resolver_and_logging_cost_what_a_real_release_link_shows(link):
    def least(name):
        flags = Overrides(models=(corpus_model("mlperf_kws_int8"),), limits=("total.flash=1K",))
        return api.check(load_config(None, flags), CORPUS / f"kws-links/{name}.map").remedy.limits[0].after

    assert least(link) == pytest.approx(least("kws_cmsis_release_int8"), rel=0.03)


@pytest.mark.parametrize(("old", "new"), [(["RELU"], ["RELU", "TANH"]), (["RELU", "LOGISTIC"], ["RELU"])])
def test_without_a_link_the_totals_follow_the_kernels_too(tmp_path, old, new):
    chain(*old, width=16).save(tmp_path / "net.tflite")
    (tmp_path / "old.json").write_text(render(api.plan(written(tmp_path, BASE)), "json"))
    chain(*new, width=4096).save(tmp_path / "net.tflite")
    settings = {**BASE, "limits": {"arena": {"sram": 1024}, "total": {"flash": 1024}}}
    remedy = api.arena(written(tmp_path, settings, Overrides(baseline=tmp_path / "old.json"))).remedy
    (flash,) = (each for each in remedy.limits if each.name == "total")
    assert flash.before == pytest.approx(api.plan(written(tmp_path, BASE)).need.flash, abs=64)


def test_code_that_runs_from_ram_counts_in_both_memories(cure, tmp_path):
    teensy = {"board": "imxrt1062", "specialise": "off"}
    need = api.plan(written(tmp_path, merged(BASE, teensy))).need
    remedy = cure({"total": {"sram": need.sram - 20_000}}, teensy)
    assert remedy.is_enough and "typed-kernels" in kinds(remedy)


def test_a_group_keeps_its_margin_if_a_member_is_for_a_later_model(cure, tmp_path):
    chain("RELU", width=1024).save(tmp_path / "later.tflite")
    chain("RELU", width=512).save(tmp_path / "net.tflite")
    more = {"models": {"later": {"path": "later.tflite", "linked": False}}}
    size = api.arena(written(tmp_path, {**BASE, **more})).arena_size
    assert not cure({"arena": {"sram": size // 4}}, more, api.arena).is_enough
    for share in (60, 97):
        cure({"arena": {"sram": size * share // 100}}, more, api.arena)


@needs_corpus
def test_a_typed_signal_kernel_is_priced_as_a_plan_counts_it(cure, tmp_path):
    more = {"specialise": "off", **model(path=str(corpus_model("tflm_audio_preprocessor_int8")))}
    need = api.plan(written(tmp_path, merged(BASE, more))).need
    assert kinds(cure({"total": {"flash": need.flash - 8000}}, more)) == ["typed-kernels"]
