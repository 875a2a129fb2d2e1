"""The maps of armlink, ILINK and lld."""

import re

import pytest

from budget.errors import BudgetError
from budget.records.link import Bank
from tests.linkmap.samples import ARMLINK, IAR, LLD
from tests.maps import FLASH, RAM, contributors, image_of, parts, sizes
from tests.support import attribute


@pytest.mark.parametrize(
    ("text", "linker", "flash", "kernels"),
    [(ARMLINK, "armlink", 160, 64), (IAR, "IAR ILINK", 152, 62), (LLD, "LLVM lld", 160, 48)],
)
def test_totals_and_owners(tmp_path, text, linker, flash, kernels):
    footprint = attribute(image_of(tmp_path, text))
    assert (footprint.linker, footprint.flash, footprint.sram) == (linker, flash, 1568)
    assert parts(footprint, "kernels") == {"CONV_2D": (kernels, 0)}
    assert sizes(footprint)["libraries"] == (32, 0)
    assert sizes(footprint)["arena"] == (0, 1024)
    assert parts(footprint, "reserved") == {"stack": (0, 512)}
    assert "printf" in [row.symbol for row in contributors(footprint, "libraries")]


def test_armlink_regions(tmp_path):
    regions = attribute(image_of(tmp_path, ARMLINK)).regions
    assert [(r.name, r.length, r.used, r.memory) for r in regions] == [
        ("LR_IROM1", 0x10000, 160, "flash"),
        ("RW_IRAM1", 0x5000, 1568, "sram"),
    ]


def test_armlink_stores_compressed_data_at_its_compressed_size(tmp_path):
    text = ARMLINK.replace("0x00005000, ABSOLUTE", "0x00005000, ABSOLUTE, COMPRESSED[0x00000004]")
    footprint = attribute(image_of(tmp_path, text.replace("0x08000090   0x", "COMPRESSED   0x")))
    assert (footprint.flash, footprint.sram) == (148, 1568)


def test_armlink_before_it_listed_load_addresses(tmp_path):
    text = re.sub(r"Exec base(: \w+), Load base: \w+", r"Base\1", ARMLINK)
    text = re.sub(r"(?m)^(    0x\w+) +(0x\w+|-)( +0x)", r"\1\3", text)
    footprint = attribute(image_of(tmp_path, text))
    assert (footprint.flash, footprint.sram) == (160, 1568)


def test_armlink_without_a_memory_map_says_which_option_is_missing(tmp_path):
    with pytest.raises(BudgetError, match="Link with --map"):
        image_of(tmp_path, ARMLINK.partition("Memory Map")[0])


def test_lld_pool_is_a_named_row_of_other(tmp_path):
    footprint = attribute(image_of(tmp_path, LLD))
    assert parts(footprint, "other")["merged strings and constants"] == (16, 0)
    assert any("16 B of 'other'" in note for note in footprint.notes)


def test_the_boards_banks_stand_in_for_llds_regions(tmp_path):
    image = image_of(tmp_path, LLD)
    assert [(r.name, r.length) for r in attribute(image).regions] == [("(flash)", None), ("(sram)", None)]
    banks = [Bank("FLASH", "flash", FLASH - 0x100, 0x1000), Bank("RAM", "sram", RAM, 0x400)]
    regions = attribute(image, banks=banks).regions
    assert [(r.name, r.length, r.used) for r in regions] == [("FLASH", 0xF00, 160), ("RAM", 0x400, 1568)]
