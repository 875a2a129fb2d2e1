from pathlib import Path

import pytest

from budget.report import read_report, render
from tests.support import CORPUS, corpus_model, corpus_rows, needs_corpus

pytestmark = needs_corpus

LINKS = CORPUS / "kws-links"
MAP = LINKS / "kws_cmsis_int8.map"
MODEL = ("--model", corpus_model("mlperf_kws_int8"))


def by_name(rows):
    return {row["name"]: row for row in rows}


def test_json_sums_to_the_linkers_totals_and_can_be_stored(budget):
    line = "check --kernels cmsis-nn --limit interpreter.sram=2K"
    result = budget(f"{line} --format json", MAP, *MODEL)
    report = result.json
    sizes = next(row for row in corpus_rows("kws-links/sizes.csv") if MAP.name in row.values())
    assert (result.status, report["ok"]) == (0, True)
    for memory in ("flash", "sram"):
        assert (
            sum(row[memory] for row in report["components"]) == report["total"][memory] == int(sizes[memory])
        )
    components, arena = by_name(report["components"]), report["models"][0]["arena"]
    assert sum(row["arena_share"] for row in components.values()) == arena["used"]
    assert arena["linked"] == 24_576
    interpreter = components["interpreter"]
    assert report["limits"][0]["used"] == interpreter["sram"] + interpreter["arena_share"]
    Path("report.json").write_text(result.out)
    text = budget(line, MAP, *MODEL).out
    assert render(read_report("report.json")) == text
    assert "- CONV_2D" in text and text.endswith("1 of 1 limits met.\n")


def test_a_failure_says_by_how_much_where_and_why(budget):
    used = by_name(budget("check --format json", MAP).json["components"])["kernels"]["flash"]
    status, out, _ = budget("check", MAP, config=f"limits:\n  kernels: {{flash: {used - 1234}}}")
    failure = out.splitlines()[-1]
    assert status == 1
    assert failure.startswith("FAILED: kernels Flash is 1,234 B over its limit (budget.yaml:2)")
    assert "CONV_2D" in failure.partition("Largest:")[2]


@pytest.mark.parametrize(
    ("link", "kernels", "status"),
    [("cmsis_min", "reference", 1), ("ref_min", "cmsis-nn", 1), ("ref_min", "reference", 0)],
)
def test_the_link_must_hold_the_kernels_that_the_arena_assumes(budget, link, kernels, status):
    result = budget(f"check --kernels {kernels}", LINKS / f"kws_{link}.map", *MODEL)
    assert (result.status, "the arena was computed for" in result.out) == (status, bool(status))


def without_static_memory(text):
    """Such a library's common.cc has more functions, which the linker discards."""
    heading = "Discarded input sections\n\n"
    rows = "".join(
        f" .text.{name}\n                0x00000000       0x20 libtensorflow-microlite.a(common.o)\n"
        for name in ("TfLiteIntArrayCreate", "TfLiteTensorReset")
    )
    return text.replace(heading, heading + rows)


@pytest.mark.parametrize("command", ["check", "plan --board stm32f411 --map"])
@pytest.mark.parametrize("linked", [True, False])
@pytest.mark.parametrize("assumed", [True, False])
def test_the_link_must_hold_the_structs_that_the_arena_assumes(budget, command, linked, assumed):
    Path("app.map").write_text(MAP.read_text() if linked else without_static_memory(MAP.read_text()))
    config = f"kernels: cmsis-nn\ntflm: {{static_memory: {assumed}}}\nmodels: {{kws: {MODEL[1]}}}"
    status, out, _ = budget(f"{command} app.map", config=config)
    fix = f"Set 'tflm: {{static_memory: {'on' if linked else 'off'}}}'"
    assert (status, fix in out) == ((0, False) if linked == assumed else (1, True))


@pytest.mark.parametrize("link", ["cmsis_int8_lld", "cmsis_lto_int8"])
def test_a_map_that_cannot_show_the_structs_is_not_held_against_either(budget, link):
    for flag in ("--static-memory", "--no-static-memory"):
        assert budget(f"check --kernels cmsis-nn {flag}", LINKS / f"kws_{link}.map", *MODEL).status == 0


def test_init_takes_the_structs_from_the_map(budget):
    Path("app.map").write_text(without_static_memory(MAP.read_text()))
    assert budget("init", *MODEL).status == 0
    assert "static_memory: off" in Path("budget.yaml").read_text()


def test_a_linked_arena_below_the_minimum_fails(budget):
    status, out, _ = budget("check --kernels cmsis-nn", MAP, "--model", corpus_model("mlperf_ic_int8"))
    assert status == 1 and "tensor_arena' is" in out and "below the minimum: 24,576 of" in out


def test_firmware_larger_than_the_board_fails_with_no_limit(budget):
    status, out, _ = budget("check", MAP, config="board: small\nboards: {small: {flash: 64K}}")
    assert status == 1 and "over what small has" in out


def test_a_component_of_the_users_own_can_be_limited(budget):
    status, out, _ = budget("check --component c.archives=libc*.a --limit c.flash=1", MAP)
    assert status == 1 and "FAILED: c Flash is" in out


def test_a_link_without_tflm(budget):
    other = CORPUS / "maps" / "pico_windows_crlf.map"
    line = "check --model kws.tflite --limit kernels.flash=40K --limit total.flash=1M"
    refused = budget(line, other)
    assert refused.status == 2 and "limits.kernels.flash: the map holds nothing of 'kernels'" in refused.err
    status, out, _ = budget(f"{line} --without-tflm", other)
    assert status == 0 and out.endswith("1 of 2 limits met, 1 NOT CHECKED.\n")


def test_a_full_region_is_explained_by_what_lies_in_it(budget):
    status, out, _ = budget("check --limit regions.ram=10%", MAP)
    assert status == 1 and "30,224 of 13,107 B. Largest: tensor_arena 24,576 B" in out


def test_a_link_that_overflowed_fails_with_no_limit(budget):
    status, out, _ = budget("check", CORPUS / "maps" / "espidf_esp32c6_overflow.map")
    assert status == 1 and "region iram0_0_seg is 158,624 B over its size" in out
