"""Regions that are two views of one memory name each other."""

import pytest

from budget.config import Overrides, load_config
from budget.records.link import RegionUse
from budget.rules.views import with_twins


@pytest.mark.parametrize(("board", "twin"), [("nrf52840", "RAM"), ("stm32f411", "")])
def test_code_ram_is_a_view_of_the_ram_only_on_a_chip_that_has_it(board, twin):
    regions = tuple(
        RegionUse(name=name, memory="sram", origin=origin, length=0x1000, used=16, occupied=16)
        for name, origin in (("CODE_RAM", 0x80_0000), ("RAM", 0x2000_0000))
    )
    found = with_twins(regions, load_config(None, Overrides(board=board)).board)
    assert [region.view_of for region in found] == [twin, ""]
