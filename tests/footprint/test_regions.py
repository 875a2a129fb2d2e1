"""Which region a section is in, and what counts towards the totals."""

import re
import subprocess

import pytest

from budget.linkmap.reader import read_image
from tests.maps import FLASH, RAM, footprint_of, parts, run, section
from tests.support import attribute, needs_cross_compiler

CODE = section(".text", FLASH, (".text", 256, "a.o"))


def used(footprint):
    return {region.name: region.used for region in footprint.regions}


def test_gaps_count_as_used_and_have_a_row(tmp_path):
    footprint = footprint_of(tmp_path, CODE, section(".config", FLASH + 1000, (".config", 24, "a.o")))
    assert (footprint.flash, footprint.regions[0].occupied) == (1024, 280)
    assert parts(footprint, "other") == {"unused, below a fixed section of FLASH": (744, 0)}
    assert footprint.needed.flash == 280


def test_overlays_share_ram_but_not_flash(tmp_path):
    small = section(".one", RAM, (".text.one", 100, "a.o"), load=FLASH + 256)
    large = section(".two", RAM, (".text.two", 300, "b.o"), load=FLASH + 356)
    footprint = footprint_of(tmp_path, CODE, small, large)
    assert (footprint.flash, footprint.sram) == (656, 300)


def test_nested_and_aliased_regions_count_once(tmp_path):
    regions = [
        ("flash0", FLASH, 0x10000, "xr"),
        ("flash1", FLASH, 0x8000, "xr"),
        ("settings_rom", FLASH + 0xF000, 0x1000, "r"),
        ("iram", RAM, 0x1000, "xr"),
        ("dram", RAM, 0x1000, "rw"),
    ]
    settings = section(".settings", FLASH + 0xF000, (".settings", 16, "a.o"))
    footprint = footprint_of(
        tmp_path, CODE, settings, section(".bss", RAM, (".bss", 8, "a.o")), regions=regions
    )
    assert used(footprint) == {"flash0": 256, "settings_rom": 16, "iram": 8}
    assert (footprint.flash, footprint.sram, footprint.regions[-1].aliases) == (272, 8, ("dram",))


def test_regions_with_unhelpful_names_are_told_by_their_content(tmp_path):
    regions = [("m_text", 0x6000_0000, 0x1000, "xrw"), ("RAM_FOR_FLASH_DRIVER", 0x8000_0000, 0x1000, "")]
    code = section(".text", 0x6000_0000, (".text", 256, "a.o"))
    data = section(".data", 0x8000_0000, (".data", 8, "a.o"), load=0x6000_0100)
    footprint = footprint_of(tmp_path, code, data, regions=regions)
    assert (footprint.flash, footprint.sram) == (264, 8)


def test_esp_idf_placeholders_psram_and_boot_loaded_code(tmp_path):
    regions = [
        ("iram0_0_seg", 0x4037_4000, 0x8000, "xr"),
        ("iram0_2_seg", 0x4200_0020, 0x80000, "xr"),
        ("dram0_0_seg", 0x3FC8_8000, 0x8000, "rw"),
        ("drom0_0_seg", 0x3C00_0020, 0x80000, "r"),
        ("extern_ram_seg", 0x3C00_0020, 0x80000, "xrw"),
    ]
    footprint = footprint_of(
        tmp_path,
        section(".iram0.text", 0x4037_4000, (".iram1.0", 1000, "a.o")),
        section(".dram0.dummy", 0x3FC8_8000, 1024),
        section(".dram0.bss", 0x3FC8_8400, (".bss", 200, "a.o")),
        section(".flash.text", 0x4200_0020, (".text", 30, "a.o")),
        section(".flash_rodata_dummy", 0x3C00_0020, 0x10000),
        section(".flash.rodata", 0x3C01_0020, (".rodata", 4, "a.o")),
        section(".ext_ram.dummy", 0x3C00_0020, 0x1FFE0),
        section(".ext_ram.bss", 0x3C02_0000, (".ext_ram.bss.0", 50_000, "a.o")),
        regions=regions,
    )
    assert (footprint.flash, footprint.sram) == (1034, 51_200)
    assert (used(footprint)["dram0_0_seg"], used(footprint)["drom0_0_seg"]) == (1224, 0x10004)
    twins = {region.name: region.view_of for region in footprint.regions if region.view_of}
    assert twins == {"dram0_0_seg": "iram0_0_seg", "drom0_0_seg": "iram0_2_seg"}


@pytest.mark.parametrize("tee", [0, 0x20000])
def test_psram_under_its_other_name_is_external_with_or_without_a_tee(tmp_path, tee):
    start = 0x4200_0020 + tee
    regions = [
        ("irom_seg", start, 0xFF_FFE0 - tee, "xr"),
        ("sram_seg", 0x4080_0000, 0x3EA70, "xrw"),
        ("drom_seg", start, 0xFF_FFE0 - tee, "r"),
        ("ext_ram_seg", 0x4200_0020, 0xFF_FFE0, "xrw"),
    ]
    footprint = footprint_of(
        tmp_path,
        section(".dram0.bss", 0x4080_0000, (".bss", 200, "a.o")),
        section(".flash.text", start, (".text", 32, "a.o")),
        section(".flash_rodata_dummy", start, 0x10000),
        section(".flash.rodata", start + 0x10000, (".rodata", 4, "a.o")),
        section(".ext_ram.dummy", 0x4200_0020, 0x1FFE0 + tee),
        section(".ext_ram.bss", 0x4202_0000 + tee, (".ext_ram.bss.0", 50_000, "a.o")),
        regions=regions,
    )
    assert (footprint.flash, footprint.sram) == (36, 50_200)
    assert [(region.name, region.used) for region in footprint.regions if region.external] == [
        ("ext_ram_seg", 50_000)
    ]


def test_the_p4_of_revision_3_has_only_memory_of_its_own(tmp_path):
    regions = [
        ("irom_seg", 0x4000_0020, 0x3FF_FFE0, "xr"),
        ("sram_seg", 0x4FF2_0000, 0x8DFC0, "xrw"),
        ("rev3_mspi_workaround_seg", 0x5010_8000, 0x100, "xrw"),
    ]
    footprint = footprint_of(
        tmp_path,
        section(".rtc.p4_rev3_mspi_workaround", 0x5010_8000, (".text", 64, "a.o")),
        section(".dram0.bss", 0x4FF2_0000, (".bss", 200, "a.o")),
        section(".flash.text", 0x4000_0020, (".text", 32, "a.o")),
        regions=regions,
    )
    assert (footprint.flash, footprint.sram) == (96, 264)
    assert not any(region.external for region in footprint.regions)


def test_flash_that_is_mapped_at_a_second_address_counts_once(tmp_path):
    regions = [("FLASH", 0x100, 0x10000, "r"), ("irom0_0_seg", 0x400D_0000, 0x10000, "xr")]
    code = section(".flash.text", 0x400D_0000, (".text", 256, "a.o"), load=0x100)
    assert footprint_of(tmp_path, code, regions=regions).flash == 256


@needs_cross_compiler
def test_an_overflow_is_counted_as_ld_counts_it(tmp_path):
    """Even a section that starts beyond the end, and inside the next region, belongs to the full one."""
    (tmp_path / "a.s").write_text(".word 0\n.bss\n.space 1032\n")
    (tmp_path / "link.ld").write_text("""
        MEMORY { ROM : o = 0x1000, l = 1K  RAM : o = 0x2000, l = 1K  RAM2 : o = 0x2400, l = 1K }
        SECTIONS { .text : { *(.text) } > ROM
                   .bss : { *(.bss) } > RAM  .start : { . = ALIGN(16); } > RAM }""")
    run(tmp_path, "arm-none-eabi-as", "a.s", "-o", "a.o")
    command = ["arm-none-eabi-ld", "a.o", "-T", "link.ld", "-Map=a.map", "--print-memory-usage"]
    link = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert link.returncode and re.search(r"RAM: +1040 B", link.stdout)
    assert used(attribute(read_image(tmp_path / "a.map"))) == {"ROM": 4, "RAM": 1040}
