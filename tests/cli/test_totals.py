"""Limits and growth are judged on what the firmware needs, of the memory that its link can use."""

import shutil
import struct
from pathlib import Path

import pytest

from tests.maps import FLASH, RAM, REGIONS, gnu_map, kws_map, section
from tests.support import ROOT

TO_THE_END = "(ORIGIN (RAM) + LENGTH (RAM))"


def code(size=1000, address=FLASH):
    return section(".text", address, (".text.main", size, "main.o", "main"))


def variables(size=1000, address=RAM, name=".bss"):
    return section(name, address, (".bss.samples", size, "main.o", "samples"))


def padded(name, address, size, statement):
    """A section that holds only what this assignment to the location counter steps over."""
    head, fill = section(name, address, size).rstrip().rsplit("\n", 1)
    return f"{head}\n{'':16}{address + size:#010x}{'':24}. = {statement}\n{fill}\n"


def with_heap(size):
    return code(), variables(size), padded(".heap", RAM + size, 0x8000 - size, TO_THE_END)


@pytest.fixture
def check(budget):
    def run(*sections, regions=REGIONS, flags="", config=""):
        Path("app.map").write_text(gnu_map(*sections, regions=regions))
        result = budget(f"check app.map --format json {flags}", config=config)
        assert result.status < 2, result.err
        return result.json

    return run


def kinds(report):
    return [cause["kind"] for cause in report.get("causes", ())]


def region(report, name):
    return next(row for row in report["regions"] if row["name"] == name)


def test_a_heap_to_the_end_of_ram_is_used_and_not_needed(check):
    report = check(*with_heap(1000), flags="--limit total.sram=1000")
    assert report["ok"] and (region(report, "RAM")["used"], region(report, "RAM")["needed"]) == (0x8000, 1000)
    assert kinds(check(*with_heap(1004), flags="--limit total.sram=1000")) == ["limit"]


def test_a_heap_of_a_fixed_size_is_needed(check):
    heap = padded(".heap", RAM + 1000, 0x1000, "(. + 0x1000)")
    assert check(code(), variables(), heap)["needed"]["sram"] == 1000 + 0x1000


def test_a_stack_between_two_fixed_addresses_is_needed(check):
    heap = padded(".heap", RAM + 1000, 0x7800 - 1000, f"({TO_THE_END} - 0x800)")
    stack = padded(".stack", RAM + 0x7800, 0x800, TO_THE_END)
    assert check(code(), variables(), heap, stack)["needed"]["sram"] == 1000 + 0x800


@pytest.mark.parametrize(("size", "failed"), [(1256, []), (1260, ["limit"])])
@pytest.mark.parametrize("released", [False, True])
def test_a_heap_that_shrinks_hides_no_growth(budget, check, size, failed, released):
    check(*with_heap(1000), flags="--format json=old.json")
    if released:
        shutil.copy(ROOT / "tests/public/stored/baselines/filling-heap.json", "old.json")
    config = "growth: {total: {sram: 256}, regions: {RAM: 256}}"
    report = check(*with_heap(size), flags="--baseline old.json", config=config)
    assert sorted(set(kinds(report))) == failed
    assert [limit["used"] for limit in report["limits"]] == [size - 1000] * 2


@pytest.mark.parametrize("name", ["MRAM", "RRAM", "PROGRAM", "m_text", "CODE"])
def test_code_counts_as_flash_whatever_its_region_is_called(check, name):
    regions = ((name, FLASH, 0x10000, "xr"), REGIONS[1])
    assert check(code(5000), variables(), regions=regions)["needed"] == {"flash": 5000, "sram": 1000}


def test_an_image_that_is_loaded_to_ram_is_held_to_a_flash_limit(check):
    sections = code(5000, RAM), variables(1000, RAM + 5000)
    report = check(*sections, regions=REGIONS[1:], flags="--limit total.flash=4999")
    assert kinds(report) == ["limit"] and report["needed"] == {"flash": 5000, "sram": 6000}


def test_a_percentage_is_of_the_slot_that_the_image_is_in(check):
    slots = ("SLOT0", FLASH, 0x4000, "xr"), ("SLOT1", FLASH + 0x4000, 0x4000, "xr"), REGIONS[1]
    report = check(code(), variables(), regions=slots, flags="--board stm32f411 --limit total.flash=50%")
    assert report["limits"][0]["limit"] == 0x2000


def test_nested_regions_count_once(check):
    regions = *REGIONS, ("RAM_TOP", RAM + 0x4000, 0x4000, "xrw")
    sections = code(), variables(), variables(8, RAM + 0x4000, ".noinit")
    assert check(*sections, regions=regions, flags="--limit total.sram=50%")["limits"][0]["limit"] == 0x4000


def test_external_memory_is_counted_apart(check):
    regions, sections = (*REGIONS, ("SDRAM", 0xC000_0000, 2**23, "xrw")), (code(), variables())
    sections += (variables(2**20, 0xC000_0000, ".sdram"),)
    report = check(*sections, regions=regions, flags="--limit total.sram=1000")
    assert report["ok"] and region(report, "SDRAM")["used"] == 2**20
    on_board = check(*sections, regions=regions, flags="--board stm32f411")
    assert on_board["ok"] and [item["kind"] for item in on_board["unverified"]] == ["memory-unknown"]


@pytest.mark.parametrize(("size", "failed"), [(0x1000, []), (0x1004, ["bank-overflow"])])
def test_an_image_has_to_end_within_its_bank(check, size, failed):
    start = FLASH + 0x7F000
    regions = ("FLASH", start, 0x10000, "xr"), REGIONS[1]
    assert kinds(check(code(size, start), variables(), regions=regions, flags="--board stm32f411")) == failed


@pytest.mark.parametrize(("top", "failed"), [(96 * 1024, []), (128 * 1024, ["bank-overflow"])])
def test_the_stack_has_to_start_within_the_boards_ram(check, top, failed):
    regions = REGIONS[0], ("RAM", RAM, 128 * 1024, "rw")
    start = f"{'':16}{RAM + top:#010x}{'':16}_estack = {TO_THE_END}\n"
    assert kinds(check(code(), variables(), start, regions=regions, flags="--board stm32f401")) == failed


def test_a_region_that_is_empty_can_have_a_limit(check):
    regions = *REGIONS, ("CCM", 0x1000_0000, 0x1000, "rw")
    report = check(code(), variables(), regions=regions, config="limits: {regions: {CCM: 50%}}")
    assert [(limit["used"], limit["limit"]) for limit in report["limits"]] == [(0, 0x800)]


def test_an_esp32s_flash_is_its_app_partition(check):
    regions = ("iram0_2_seg", 0x400D_0020, 0x32FFE0, "xr"), ("dram0_0_seg", 0x3FFB_0000, 0x2C200, "rw")
    text = section(".flash.text", 0x400D_0020, (".text.main", 0x9000, "main.o", "main"))
    sections, flags = (variables(1000, 0x3FFB_0000, ".dram0.bss"), text), "--limit total.flash=90%"
    assert set(kinds(check(*sections, regions=regions, flags=flags))) == {"limit-not-checked"}
    for size, failed in ((0x10000, set()), (0x9100, {"limit"}), (0x8000, {"limit", "bank-overflow"})):
        Path("partitions.bin").write_bytes(struct.pack("<2sBBII20x", b"\xaa\x50", 0, 0, 0x10000, size))
        assert set(kinds(check(*sections, regions=regions, flags=flags))) == failed


def test_a_placeholder_is_no_code(check):
    radio = section(".reserved_flash", FLASH, (".reserved_flash", 0x4000, "main.o"))
    report = check(radio, code(1000, FLASH + 0x4000), variables())
    assert next(row["flash"] for row in report["components"] if row["name"] == "application") == 1000


@pytest.mark.parametrize(("board", "size"), [("esp32", "180K"), ("imxrt1062", "470K")])
def test_a_plan_follows_the_boards_usual_placement(budget, board, size):
    config = f"board: {board}\nmodels: {{kws: {{path: kws.tflite, arena: {{size: {size}}}}}}}"
    assert "board-overflow" in kinds(budget("plan --format json", config=config).json)
    assert budget("plan", config=config.replace(size, "100K")).status == 0


def test_a_plan_leaves_an_arena_with_a_section_to_the_script(budget):
    config = "board: esp32\nmodels: {kws: {path: kws.tflite, arena: {size: 200K, section: .ext_ram.bss}}}"
    report = budget("plan --format json", config=config).json
    assert report["ok"] and any("sections elsewhere" in item["fault"] for item in report["unverified"])


def test_a_boot_loader_is_not_taken_off_flash_that_the_user_describes(budget):
    config = "boards: {nrf52840: {banks: {FLASH: {origin: 0x10000, length: 960K}}}}"
    report = budget("plan kws.tflite --limit total.flash=100% --format json", config=config).json
    assert report["limits"][0]["limit"] == 960 * 1024


def test_a_stack_between_two_fixed_addresses_is_reserved_with_or_without_a_gap(check):
    sized = f"{'':16}{0x1000:#010x}{'':24}STACK_SIZE = 0x1000\n"
    stack = padded(".stack", RAM + 0x7000, 0x1000, TO_THE_END)
    for size in (1000, 0x7000):
        report = check(sized, code(), variables(size), stack, flags="--limit reserved.sram=4095")
        assert (report["needed"]["sram"], report["limits"][0]["used"]) == (size + 0x1000, 0x1000)


def test_a_share_of_a_slot_that_the_map_does_not_show_is_not_checked(check):
    flags = "--board stm32f411 --limit total.flash=50%"
    assert check(code(), regions=(), flags=flags)["outcome"] == "passed"
    assert check(code(address=FLASH + 0x8000), regions=(), flags=flags)["limits"][0]["ok"] is None


def test_growth_into_a_gap_that_may_be_alignment_is_not_a_pass(check):
    def link(size, flags):
        return check(
            code(),
            variables(size),
            padded(".stack", RAM + 0x1000, 0x1000, "(. + 0x1000)"),
            regions=(),
            flags=flags,
        )

    link(1000, "--format json=old.json")
    flags = "--baseline old.json --growth total.sram="
    assert [link(1500, flags + str(limit))["limits"][0]["ok"] for limit in (499, 500)] == [None, True]


def test_a_mistake_in_a_warning_level_is_placed_under_warn(budget):
    kws_map()
    assert "line 1: warn.regions.NOPE: " in budget("check app.map", config="warn: {regions: {NOPE: 1K}}").err
