import pytest

from budget.errors import BudgetError
from budget.linkmap.image import Region
from budget.linkmap.script import read_memory


def memory(tmp_path, text):
    (tmp_path / "link.ld").write_text(text)
    return read_memory(tmp_path / "link.ld")


def test_the_ways_to_write_a_region(tmp_path):
    text = """/* MEMORY { OLD : ORIGIN = 0, LENGTH = 1 } */
    MEMORY
    {
      FLASH (RX) : ORIGIN = 0x08000000 + 16K, LENGTH = (1M - 2 * (4k + 4k)) /* after the loader */
      ram:org=0X20000000,len=010
      m_data (rw!x) : o = 4096, l = 0x1000,
    }"""
    assert memory(tmp_path, text) == (
        Region("FLASH", 0x0800_4000, 1008 * 1024, "rx"),
        Region("ram", 0x2000_0000, 8),
        Region("m_data", 4096, 4096, "rw!x"),
    )
    assert memory(tmp_path, "SECTIONS { }") == ()


@pytest.mark.parametrize(
    "region",
    [
        "RAM : ORIGIN = 0, LENGTH = RAM_SIZE",
        "RAM : ORIGIN = ORIGIN(FLASH), LENGTH = 1K",
        "RAM : ORIGIN = 0, LENGTH = 8K / 2",
        "RAM : ORIGIN = 0, LENGTH = 1K - 2K",
        "RAM : ORIGIN = 0",
        'INCLUDE "flash.ld" RAM : ORIGIN = 0, LENGTH = 1K',
    ],
)
def test_a_figure_is_not_guessed(tmp_path, region):
    with pytest.raises(BudgetError, match="cannot work out"):
        memory(tmp_path, f"MEMORY {{ {region} }}")
