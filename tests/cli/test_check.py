"""The gate, on maps that are written or linked here."""

import shutil
from pathlib import Path

import pytest

from budget.report import read_report, render
from tests.libraries import build_library, link, uses
from tests.maps import FLASH, RAM, gnu_map, kws_map, needs_lld, run, section
from tests.projects import chain
from tests.support import needs_cross_compiler

MODEL = ("--model", "kws.tflite")
ARENA = "alignas(16) char tensor_arena[24576];"
# What TFLM's common.cc defines under TF_LITE_STATIC_MEMORY, and the application never calls.
COMMON = 'extern "C" int TfLiteIntArrayGetSizeInBytes(int size) { return 4 * size; }'


def linked(*flags):
    """The map of a real link against the stand-in library, and a model in kws.tflite that it can run."""
    body = uses("RELU", "SOFTMAX", "TANH") + "sink = tensor_arena[sink];"
    chain("RELU").save(Path("kws.tflite"))
    return link(Path(), body, build_library(Path("lib")), *flags, declarations=ARENA + COMMON)


def plain_map(flash):
    """The map of a firmware without TFLM, whose Flash region has 65,536 B."""
    text, bss = (".text.main", flash, "main.o", "main"), (".bss.state", 64, "main.o", "state")
    Path("plain.map").write_text(gnu_map(section(".text", FLASH, text), section(".bss", RAM, bss)))
    return "plain.map"


def by_name(rows):
    return {row["name"]: row for row in rows}


@needs_cross_compiler
def test_json_sums_to_the_linkers_totals_and_can_be_stored(budget):
    line = f"check {linked()} --limit interpreter.sram=2K"
    result = budget(f"{line} --format json", *MODEL)
    report = result.json
    code, data = map(int, run(".", "arm-none-eabi-size", "app.elf").splitlines()[1].split()[:2])
    sections = run(".", "arm-none-eabi-size", "-A", "app.elf").split()
    bss_size, bss_address = map(int, sections[sections.index(".bss") + 1 :][:2])
    sizes = {"flash": code + data, "sram": bss_address + bss_size - RAM}  # the gap before .bss counts
    assert (result.status, report["ok"]) == (0, True)
    for memory in ("flash", "sram"):
        assert sum(row[memory] for row in report["components"]) == report["total"][memory] == sizes[memory]
    components, arena = by_name(report["components"]), report["models"][0]["arena"]
    assert sum(row["arena_share"] for row in components.values()) == arena["used"]
    assert arena["linked"] == 24_576
    interpreter = components["interpreter"]
    assert report["limits"][0]["used"] == interpreter["sram"] + interpreter["arena_share"]
    Path("report.json").write_text(result.out)
    text = budget(line, *MODEL).out
    assert render(read_report("report.json")) == text
    assert "- SOFTMAX" in text and text.endswith("1 of 1 limits met.\n")


def test_a_failure_says_by_how_much_where_and_why(budget):
    status, out, _ = budget("check", kws_map(), config=f"limits:\n  kernels: {{flash: {8000 - 1234}}}")
    failure = out[out.index("FAILED") :]
    assert status == 1
    assert failure.startswith("FAILED: kernels Flash is 1,234 B over its limit (budget.yaml:2)")
    assert "CONV_2D" in failure.partition("Largest:")[2]


@pytest.mark.parametrize(
    ("held", "assumed", "status"),
    [
        ("cmsis-nn", "reference", 1),
        ("reference", "cmsis-nn", 1),
        ("reference", "reference", 0),
        ("cmsis-nn", "cmsis-nn", 0),
    ],
)
def test_the_link_must_hold_the_kernels_that_the_arena_assumes(budget, held, assumed, status):
    result = budget(f"check --kernels {assumed}", kws_map(kernels=held), *MODEL)
    assert (result.status, "the arena was computed for" in result.out) == (status, bool(status))


@pytest.mark.parametrize("command", ["check", "plan --board stm32f411 --map"])
@pytest.mark.parametrize("held", [True, False])
@pytest.mark.parametrize("assumed", [True, False])
def test_the_link_must_hold_the_structs_that_the_arena_assumes(budget, command, held, assumed):
    kws_map(static_memory=held)
    config = f"kernels: cmsis-nn\ntflm: {{static_memory: {assumed}}}\nmodels: {{kws: {MODEL[1]}}}"
    status, out, _ = budget(f"{command} app.map", config=config)
    fix = f"Set 'tflm: {{static_memory: {'on' if held else 'off'}}}'"
    assert (status, fix in out) == ((0, False) if held == assumed else (1, True))


@needs_cross_compiler
@pytest.mark.parametrize(
    ("flags", "shows"),
    [([], True), (["-flto"], False), pytest.param(["-fuse-ld=lld", "-B."], False, marks=needs_lld)],
    ids=["GNU ld", "LTO", "lld"],
)
def test_only_a_map_that_shows_the_structs_is_held_against_them(budget, flags, shows):
    if "-fuse-ld=lld" in flags:
        Path("ld.lld").symlink_to(shutil.which("ld.lld"))  # a cross compiler does not look for it on PATH
    path = linked(*flags)
    assert budget("check --static-memory", path, *MODEL).status == 0
    assert budget("check --no-static-memory", path, *MODEL).status == shows


def test_init_takes_the_structs_from_the_map(budget):
    kws_map(static_memory=False)
    assert budget("init", *MODEL).status == 0
    assert "static_memory: off" in Path("budget.yaml").read_text()


def test_a_linked_arena_below_the_minimum_fails(budget):
    chain("RELU", width=4096).save(Path("wide.tflite"))
    status, out, _ = budget("check --kernels cmsis-nn --model wide.tflite", kws_map())
    assert status == 1 and "tensor_arena' is" in out and "below the minimum: 24,576 of" in out


def test_firmware_larger_than_the_board_fails_with_no_limit(budget):
    status, out, _ = budget("check", kws_map(), config="board: small\nboards: {small: {flash: 63K}}")
    assert status == 1 and "over what small has" in out


def test_a_component_of_the_users_own_can_be_limited(budget):
    status, out, _ = budget("check --component c.archives=libc*.a --limit c.flash=1", kws_map())
    assert status == 1 and "FAILED: c Flash is" in out


def test_a_link_without_tflm(budget):
    other = plain_map(1000)
    line = "check --model kws.tflite --limit kernels.flash=40K --limit total.flash=1M"
    refused = budget(line, other)
    assert refused.status == 2 and "limits.kernels.flash: the map holds nothing of 'kernels'" in refused.err
    status, out, _ = budget(f"{line} --without-tflm", other)
    assert status == 0 and out.endswith("0 of 2 limits met, 2 NOT CHECKED.\n")


def test_a_full_region_is_explained_by_what_lies_in_it(budget):
    status, out, _ = budget("check --limit regions.ram=10%", kws_map())
    assert status == 1 and "25,088 of 13,107 B.\nWhy:\n  region RAM  Largest: tensor_arena 24,576 B" in out


def test_a_link_that_overflowed_fails_with_no_limit(budget):
    status, out, _ = budget("check", plain_map(65_536 + 1200))
    assert status == 1 and "region FLASH is 1,200 B over its size" in out
