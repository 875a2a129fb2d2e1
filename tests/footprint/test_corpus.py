"""Real maps, against the linker's own figures."""

from functools import cache

import pytest

from budget.config.settings import TFLM_COMPONENTS
from budget.errors import BudgetError
from budget.footprint.why import trace
from budget.linkmap.reader import read_image
from tests.maps import contributors, parts, sizes
from tests.support import CORPUS, attribute, corpus_rows, needs_corpus

pytestmark = needs_corpus

STORED = {
    row["file"]: row for row in corpus_rows("maps.csv") if row["stored"] == "yes" and row["linker"] != "TI"
}
REGIONS = [row for row in corpus_rows("regions.csv") if row["file"] in STORED and row["region"]]
KWS = corpus_rows("kws-links/sizes.csv")
KWS_OPS = ("AVERAGE_POOL_2D", "CONV_2D", "DEPTHWISE_CONV_2D", "FULLY_CONNECTED", "RESHAPE", "SOFTMAX")

# This row leaves out .dram0.heap_start, 8 B that begin beyond the region's end. ld counts such a section:
# see test_an_overflow_is_counted_as_ld_counts_it.
LEFT_OUT = {("espidf_esp32c6_overflow.map", "iram0_0_seg"): 8}


@cache
def footprint(name):
    return attribute(read_image(CORPUS / ("kws-links" if name.startswith("kws") else "maps") / name))


def tflm_flash(name):
    return sum(sizes(footprint(name))[component][0] for component in TFLM_COMPONENTS)


@pytest.mark.parametrize("row", REGIONS, ids=lambda row: f"{row['file']}-{row['region']}")
def test_regions(row):
    (region,) = [region for region in footprint(row["file"]).regions if region.name == row["region"]]
    extra = LEFT_OUT.get((row["file"], row["region"]), 0)
    assert (region.origin, region.length) == (int(row["origin"], 16), int(row["length"] or 0) or None)
    assert (region.used, region.occupied) == (int(row["used"]) + extra, int(row["occupied"]) + extra)


@pytest.mark.parametrize("name", [*STORED, *(row["map"] for row in KWS)])
def test_everything_adds_up(name):
    link = footprint(name)
    for memory in ("flash", "sram"):
        assert getattr(link, memory) == sum(getattr(c, memory) for c in link.components)
        for component in link.components:
            rows = contributors(link, component.name)
            assert getattr(component, memory) == sum(getattr(row, memory) for row in rows)
        if "espidf" not in name:
            assert getattr(link, memory) == sum(r.used for r in link.regions if r.memory == memory)


@pytest.mark.parametrize("name", STORED)
def test_tflm_is_found_only_where_it_is(name):
    found = set(sizes(footprint(name))) & {*TFLM_COMPONENTS, "model"}
    assert found == ({*TFLM_COMPONENTS, "model"} if STORED[name]["has_tflm"] == "yes" else set())


@pytest.mark.parametrize("row", KWS, ids=lambda row: row["map"])
def test_keyword_spotting(row):
    link = footprint(row["map"])
    if row["flash"]:
        assert (link.flash, link.sram) == (int(row["flash"]), int(row["sram"]))
    assert (sizes(link)["model"], sizes(link)["arena"]) == ((53_936, 0), (0, 24_576))
    assert link.kernels == ("reference" if "_ref_" in row["map"] else "cmsis-nn")
    assert link.ops == KWS_OPS or ("_all" in row["map"] and len(link.ops) > 100)
    if "lto" not in row["map"]:
        rows = contributors(link, "application")
        assert {row.object for row in rows} == {"main.o", "startup.o"}
        assert not [row for row in rows if "tflite" in row.symbol or "flatbuffers" in row.symbol]
        assert link.simd == (None if "_ref_" in row["map"] else "dsp")


def test_loose_objects_agree_with_the_archive():
    loose, archived = sizes(footprint("kws_cmsis_int8_objs.map")), sizes(footprint("kws_cmsis_int8.map"))
    for component in ("interpreter", "allocator", "kernels"):
        assert loose[component][0] == pytest.approx(archived[component][0], rel=0.05)


def test_lld_agrees_with_gnu_ld_once_its_pool_is_added():
    pool = parts(footprint("kws_cmsis_int8_lld.map"), "other")["merged strings and constants"][0]
    assert tflm_flash("kws_cmsis_int8_lld.map") + pool == pytest.approx(
        tflm_flash("kws_cmsis_int8.map"), rel=0.05
    )


def test_most_lto_bytes_get_a_tflm_owner():
    link = footprint("kws_cmsis_lto_int8.map")
    rows = [row for c in link.components if c.name != "model" for row in contributors(link, c.name)]
    assert tflm_flash("kws_cmsis_lto_int8.map") >= 0.85 * sum(
        row.flash for row in rows if row.object == "(LTO)"
    )


def test_person_detection():
    link = footprint("tflm_espidf_person_detection.map")
    first = [row for row in contributors(link, "application") if "esp_app_desc.c.obj" in row.object]
    assert 0 < sum(row.flash for row in first) < 2000
    assert link.kernels == "esp-nn"
    assert [arena.pointer_only for arena in link.arenas] == [True]
    assert link.component("arena") is None


def test_ti_is_refused_by_name():
    with pytest.raises(BudgetError, match="TI linker"):
        footprint("ti_mspm0_ticlang.map")


@pytest.mark.parametrize("name", ["kws_cmsis_int8.map", "kws_cmsis_int8_cref.map"])
def test_assert_is_why_printf_is_linked(name):
    (chain,) = trace(read_image(CORPUS / "kws-links" / name), "fiprintf").chains
    assert chain.steps[0].user == "main.o"
    assert [step.symbol for step in chain.steps[-2:]] == ["__assert_func", "fiprintf"]
