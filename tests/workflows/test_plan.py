"""Plans, against real links."""

import pytest
from msgspec.structs import replace

from budget import api
from budget.config import Overrides, load_board_configs, load_config
from budget.errors import BudgetError
from budget.report import FORMATS, read_report, render
from tests.libraries import build_library, link, uses
from tests.projects import chain
from tests.support import CORPUS, EXAMPLE_MODEL, corpus_model, needs_corpus, needs_cross_compiler

KWS = corpus_model("mlperf_kws_int8")
TFLM = ("interpreter", "allocator", "kernels", "resolver", "logging")


def settings(*models, **overrides):
    return load_config(
        None, Overrides(models=models or (EXAMPLE_MODEL,), **{"board": "stm32f411", **overrides})
    )


def rows(report):
    return {row.name: row for row in report.components}


def results(report):
    return {f"{verdict.name}.{verdict.memory}": verdict.ok for verdict in report.limits}


@needs_corpus
@pytest.mark.parametrize(
    ("name", "overrides"),
    [
        ("cmsis_int8", {"kernels": "cmsis-nn"}),
        ("cmsis_release_int8", {"kernels": "cmsis-nn", "logging": False}),
        ("cmsis_min", {"kernels": "cmsis-nn", "specialise": False}),
        ("ref_min", {}),
    ],
)
def test_the_forecast_is_close_to_the_link(name, overrides):
    config = settings(KWS, optimize="size", **overrides)
    plan, real = rows(api.plan(config)), rows(api.check(config, CORPUS / f"kws-links/kws_{name}.map"))
    for names in (TFLM, (*TFLM, "libraries"), ["interpreter"], ["allocator"], ["kernels"]):
        assert sum(plan[n].flash for n in names) == pytest.approx(sum(real[n].flash for n in names), rel=0.02)
    assert {plan[n].source for n in TFLM} == {"forecast"}
    assert [plan[n].arena_share for n in TFLM] == [real[n].arena_share for n in TFLM]


def test_the_parts_sum_and_every_format_draws_them(tmp_path):
    report = api.plan(settings(limits=("regions.FLASH=1K", "application.flash=1K", "total.sram=50%")))
    assert sum(row.flash for row in report.components) == report.total.flash
    assert all(sum(part.flash for part in row.parts) == row.flash for row in report.components)
    assert results(report) == {"FLASH.flash": None, "application.flash": None, "total.sram": True}
    assert all(render(report, name) for name in FORMATS)
    (tmp_path / "report.json").write_text(render(report, "json"))
    assert read_report(tmp_path / "report.json") == report


@pytest.mark.parametrize("name", ["total", "kernels", "interpreter", "libraries", "model"])
def test_a_limit_is_met_exactly_and_missed_by_a_byte(name):
    (verdict,) = api.plan(settings(limits=(f"{name}.flash=1M",))).limits
    assert api.plan(settings(limits=(f"{name}.flash={verdict.used}",))).ok
    (failure,) = api.plan(settings(limits=(f"{name}.flash={verdict.used - 1}",))).failures
    assert failure.startswith(f"{name} Flash is 1 B over")


@pytest.mark.parametrize(
    ("overrides", "lacking"),
    [
        ({"board": "apollo510"}, "cortex-m55"),
        ({"board": "rp2040", "optimize": "size"}, "there is one for 'default'"),
        ({"compiler": "armclang"}, "armclang"),
        ({"kernels": "cmsis-nn", "simd": "plain"}, "plain code"),
    ],
)
def test_without_a_table_flash_can_fail_but_not_pass(overrides, lacking):
    report = api.plan(settings(limits=("total.flash=1M", "kernels.flash=1M", "arena.sram=1M"), **overrides))
    assert results(report) == {"total.flash": None, "kernels.flash": None, "arena.sram": True}
    assert set(rows(report)) == {"model", "arena"}
    assert any(lacking in item.fault and "budget calibrate" in item.fault for item in report.unverified)
    assert not api.plan(settings(limits=("total.flash=1K",), **overrides)).ok


def test_an_arena_must_fit_one_bank():
    (failure,) = api.plan(settings(board="stm32f407", arena_size="150K")).failures
    assert "largest bank" in failure


def test_the_advice_is_what_the_next_plan_saves():
    wasteful = settings(kernels="cmsis-nn", specialise=False, arena_size="64K")
    before, after = api.plan(wasteful), api.plan(settings(kernels="cmsis-nn", logging=False))
    advice = [item for item in before.advice if not item.kind.startswith("shrink")]
    assert {item.kind for item in advice} == {"general-registrations", "logging", "oversized-arena"}
    assert sum(item.flash for item in advice) == before.total.flash - after.total.flash
    assert sum(item.sram for item in advice) == before.total.sram - after.total.sram
    assert all(item.kind.startswith("shrink") for item in after.advice or ())


@needs_corpus
def test_a_firmware_that_has_it_all_gains_nothing():
    config, path = settings(KWS, kernels="cmsis-nn"), CORPUS / "kws-links/kws_cmsis_min.map"
    plan, real = api.plan(config, path), api.check(config, path)
    assert (plan.total, plan.components, plan.forecast) == (real.total, real.components, None)


@needs_corpus
def test_a_second_model_adds_only_its_own():
    model = corpus_model("mlperf_ad_int8_floatio")  # QUANTIZE, FULLY_CONNECTED and DEQUANTIZE
    config, path = settings(model, optimize="size"), CORPUS / "kws-links/kws_ref_min.map"
    report = api.plan(config, path)
    plan, real = rows(report), rows(api.check(replace(config, models=()), path))
    assert (plan["allocator"].flash, plan["allocator"].source) == (real["allocator"].flash, "map")
    added = {part.name for part in plan["kernels"].parts if "forecast" in part.name}
    assert added <= {"QUANTIZE (forecast)", "DEQUANTIZE (forecast)", "(shared) (forecast)"}
    assert len(added) >= 2
    assert plan["model"].flash == real["model"].flash + model.stat().st_size
    assert plan["arena"].sram == real["arena"].sram + report.models[0].arena.size
    assert [region.used for region in report.regions] == [report.total.flash, report.total.sram]
    assert "unused-kernels" not in {advice.kind for advice in report.advice}


@needs_corpus
def test_the_core_is_guessed_from_a_map_and_a_full_region_fails():
    config = settings(corpus_model("mlperf_vww_fp32"), board=None)
    report = api.plan(config, CORPUS / "kws-links/kws_ref_min.map")
    assert report.forecast.core == "cortex-m4f"
    assert any("guessed to be cortex-m4f" in item.fault for item in report.unverified)
    assert "region FLASH is" in report.failures[0]
    assert "Largest: model" in report.failures[0]


@needs_cross_compiler
def test_the_users_library_is_added_to_their_firmware_without_its_c_library(tmp_path):
    library = build_library(tmp_path / "library")
    config = settings(chain("SOFTMAX").save(tmp_path / "net.tflite"), table=library)
    own = "sink = expf(sink);"
    report = api.plan(config, link(tmp_path, own))
    plan, alone = rows(report), rows(api.plan(config))
    real = rows(api.check(config, link(tmp_path, own + uses("SOFTMAX"), library)))
    assert report.forecast.tflm.startswith("sha256:")
    assert plan["kernels"].flash == real["kernels"].flash
    assert plan["application"].source == "map"
    assert 0 <= plan["libraries"].flash - real["libraries"].flash < 120
    assert plan["libraries"].flash <= alone["libraries"].flash  # expf is counted once

    with pytest.raises(BudgetError, match=r"has no LOGISTIC, which other uses"):
        api.plan(settings(chain("LOGISTIC").save(tmp_path / "other.tflite"), table=library))
    with pytest.raises(BudgetError, match="Set 'kernels: reference'"):
        api.plan(settings(table=library, kernels="cmsis-nn"))


def test_the_boards_that_fit(tmp_path):
    (tmp_path / "budget.yaml").write_text(
        "boards:\n"
        "  tiny: {core: cortex-m4f, flash: 64K, sram: 64K}\n"
        "  nrf52840: {kernels: cmsis-nn, limits: {total: {flash: 20%}}}\n"
    )
    configs = load_board_configs(tmp_path / "budget.yaml", Overrides(models=(EXAMPLE_MODEL,)))
    report = api.plan_boards(configs)
    fits = {row.board: row for row in report.fits}
    assert report.ok
    assert (fits["tiny"].fits, fits["esp32"].fits, fits["esp32"].flash) == (False, None, None)
    for config in (each for each in configs if each.board.name in ("nrf52840", "rp2040")):
        row, total = fits[config.board.name], api.plan(config).total
        assert (row.fits, row.flash, row.sram) == (True, total.flash, total.sram)
    assert fits["nrf52840"].flash_headroom == (1024 - 64) * 1024 // 5 - fits["nrf52840"].flash
    sizes = [(row.sram_size, row.flash_size) for row in report.fits]
    assert sizes == sorted(sizes) and sizes[0] == (64 * 1024, 64 * 1024)
    assert (fits["stm32f411"].differs, fits["rp2040"].differs) == ("", "")
    assert fits["nrf52840"].differs.startswith("Its TFLM differs: CMSIS-NN (DSP). The arena takes 25,")
    assert fits["nrf52840"].differs.endswith("A boot loader takes 64 KiB of the Flash.")
    assert "imxrt1062: Code and constants are copied to SRAM" in render(report)
    assert "Does not fit: tiny: total Flash is" in render(report)
    assert not api.plan_boards([config for config in configs if config.board.name == "tiny"]).ok


def test_a_model_is_baked_for_the_core_of_each_board(tmp_path):
    (tmp_path / "budget.yaml").write_text(
        f"kernels: reference\nmodels: {{kws: {{path: '{EXAMPLE_MODEL}', bake: on}}}}\n"
        "boards: {stm32f411: {models: {kws: {bake: off}}}}"
    )
    boards = ("stm32f411", "esp32", "esp32c3")
    configs = [each for each in load_board_configs(tmp_path / "budget.yaml") if each.board.name in boards]
    notes = {row.board: row.note for row in api.plan_boards(configs).fits}
    assert notes["esp32"].startswith("xtensa") and notes["esp32c3"].startswith("riscv32")


@pytest.mark.parametrize(("accept", "fits"), [((), None), (("forecast-differs",), True)])
def test_no_board_is_said_to_fit_while_its_plan_is_unverified(accept, fits):
    configs = load_board_configs(None, Overrides(models=(EXAMPLE_MODEL,), static_memory=False, accept=accept))
    (row,) = api.plan_boards([config for config in configs if config.board.name == "stm32f411"]).fits
    assert (row.fits, "TF_LITE_STATIC_MEMORY" in row.note) == (fits, not fits)
