"""The gate, `diff` and `why` on real maps, against what their linkers counted."""

import itertools

import pytest

from budget import api
from budget.config import load_config
from budget.report.changes import compare
from tests.support import CORPUS, corpus_model, corpus_rows, needs_corpus

pytestmark = needs_corpus

LINKS = CORPUS / "kws-links"
MAP = LINKS / "kws_cmsis_int8.map"
MODEL = ("--model", corpus_model("mlperf_kws_int8"))


def test_the_report_sums_to_the_linkers_totals(budget):
    result = budget("check --kernels cmsis-nn --format json", MAP, *MODEL)
    report = result.json
    sizes = next(row for row in corpus_rows("kws-links/sizes.csv") if MAP.name in row.values())
    assert (result.status, report["models"][0]["arena"]["linked"]) == (0, 24_576)
    for memory in ("flash", "sram"):
        assert (
            sum(row[memory] for row in report["components"]) == report["total"][memory] == int(sizes[memory])
        )


@pytest.mark.parametrize(
    ("link", "flags", "fault"),
    [
        ("cmsis_min", "--kernels reference", "the link holds CMSIS-NN kernels"),
        ("ref_min", "--kernels cmsis-nn", "the link holds reference kernels"),
        ("ref_min", "--kernels reference", ""),
        ("cmsis_int8", "--kernels cmsis-nn --no-static-memory", "static_memory: on"),
        ("cmsis_int8_lld", "--kernels cmsis-nn --static-memory", ""),
        ("cmsis_int8_lld", "--kernels cmsis-nn --no-static-memory", ""),
        ("cmsis_lto_int8", "--kernels cmsis-nn --static-memory", ""),
        ("cmsis_lto_int8", "--kernels cmsis-nn --no-static-memory", ""),
    ],
)
def test_a_link_is_held_to_as_much_of_its_build_as_the_map_shows(budget, link, flags, fault):
    status, out, _ = budget(f"check {flags}", LINKS / f"kws_{link}.map", *MODEL)
    assert status == bool(fault) and fault in out


def test_a_full_region_is_explained_by_what_lies_in_it(budget):
    status, out, _ = budget("check --limit regions.ram=10%", MAP)
    assert status == 1 and "30,224 of 13,107 B.\nWhy:\n  region RAM  Largest: tensor_arena 24,576 B" in out


def test_a_link_that_overflowed_fails_with_no_limit(budget):
    status, out, _ = budget("check", CORPUS / "maps" / "espidf_esp32c6_overflow.map")
    assert status == 1 and "region iram0_0_seg is 158,624 B over its size" in out


def test_every_level_of_a_change_sums_to_what_the_linker_counted():
    sizes = {next(iter(row.values())): row for row in corpus_rows("kws-links/sizes.csv")}
    names = ["kws_ref_min.map", "kws_cmsis_int8.map", "kws_cmsis_lto_int8.map", "kws_cmsis_int8_objs.map"]
    checked = {name: api.check(load_config(None), LINKS / name) for name in names}
    for (old, new), memory in itertools.product(itertools.pairwise(names), ("flash", "sram")):
        change = compare(checked[old], checked[new], old)
        parts = [part for row in change.components for part in row.parts]
        for rows in ([change.total], change.components, parts, change.symbols):
            found = sum(getattr(row, memory).change for row in rows)
            assert found == int(sizes[new][memory]) - int(sizes[old][memory])


def test_logging_brings_printf_with_it(budget):
    text = budget("diff", LINKS / "kws_cmsis_release_int8.map", MAP).out
    assert "Flash +25,892 B (+25.8%), SRAM +24 B" in text
    assert any("new  libraries" in line and "_vfprintf_r" in line for line in text.splitlines())


def test_why_follows_printf_through_the_c_library(budget):
    path = LINKS / "kws_cmsis_int8_cref.map"
    lines = budget("why _vfprintf_r", path).out.splitlines()
    steps = [line for line in lines if line.startswith("  ")]
    assert lines[0].startswith("_vfprintf_r (") and steps[0].endswith(".o")
    assert all(step.startswith("  -> needs ") for step in steps[1:]) and "vfprintf" in steps[-1]
    variants = budget("why printf", path).out
    assert variants.startswith("printf itself is not linked") and "vsnprintf" in variants
    assert "Register_CONV_2D_INT8" in budget("why CONV_2D", path).out
