"""Each kind of limit, on a map that is written row by row."""

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.records.limits import Share
from tests.maps import FLASH, RAM, TFLM, gnu_map, section
from tests.support import EXAMPLE_MODEL

CCM = 0x1000_0000
REGIONS = (
    ("FLASH", FLASH, 4000, "xr"),
    ("ROM", FLASH, 4000, "xr"),
    ("RAM", RAM, 1000, "xrw"),
    ("CCM", CCM, 500, "xrw"),
)


@pytest.fixture
def check(tmp_path):
    def check(*limits, regions=REGIONS, array="samples", tflm_absent=False, **settings):
        text = section(
            ".text",
            FLASH,
            (".text._ZN6tflite12Register_ADDEv", 100, f"{TFLM}(add.o)"),
            (".text._ZN6tflite16Register_CONV_2DEv", 500, f"{TFLM}(conv.o)"),
            (".text.main", 400, "main.o"),
        )
        bss = section(
            ".bss",
            RAM,
            (".bss.sums", 20, f"{TFLM}(conv.o)"),
            (f".bss.{array}", 4, "main.o"),
            (".bss.rest", 176, "main.o"),
        )
        path = tmp_path / "firmware.map"
        path.write_text(
            gnu_map(text, bss, section(".ccm", CCM, (".bss.fast", 100, "main.o")), regions=regions)
        )
        return api.check(
            load_config(None, Overrides(limits=limits, **settings)), path, tflm_absent=tflm_absent
        )

    return check


@pytest.fixture
def verdict(check):
    return lambda limit, **settings: check(limit, **settings).limits[0]


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("total.flash", 1000),
        ("total.sram", 300),
        ("kernels.flash", 600),
        ("application.sram", 280),
        ("regions.ccm", 100),
        ("regions.ROM", 1000),
    ],
)
def test_a_limit_holds_to_the_byte(verdict, name, used):
    exact, short = verdict(f"{name}={used}"), verdict(f"{name}={used - 1}")
    assert (exact.used, exact.ok, exact.headroom, exact.largest) == (used, True, 0, ())
    assert (short.ok, short.headroom) == (False, -1)


def test_a_broken_limit_names_the_largest_first(check, verdict):
    assert verdict("kernels.flash=1").largest == (Share("CONV_2D", 500), Share("ADD", 100))
    assert verdict("application.flash=1").largest == (Share("main", 400),)
    report = check("kernels.sram=1", models=(EXAMPLE_MODEL,))
    share = next(row.arena_share for row in report.components if row.name == "kernels")
    assert report.limits[0].largest == (Share("its share of the arena", share), Share("CONV_2D", 20))
    assert report.limits[0].used == share + 20 > 1000


def test_a_percentage_is_of_the_map_or_else_of_the_board(verdict):
    assert verdict("total.sram=10%").limit == 150
    assert verdict("total.sram=10%", board="stm32f411").limit == 150
    assert verdict("total.sram=10%", board="stm32f411", regions=()).limit == 13_107
    assert verdict("regions.CCM=10%", board="stm32f411").limit == 50
    with pytest.raises(BudgetError, match="Name the board"):
        verdict("total.sram=10%", regions=())


def test_a_limit_on_what_the_map_lacks_is_an_error(verdict):
    with pytest.raises(BudgetError, match="holds nothing of 'interpreter'"):
        verdict("interpreter.flash=1K")
    with pytest.raises(BudgetError, match="Did you mean 'CCM'"):
        verdict("regions.CCMR=1K")


def test_only_what_needs_tflm_goes_unchecked_without_it(verdict):
    skipped = verdict("interpreter.flash=1K", tflm_absent=True)
    assert (skipped.ok, skipped.used, skipped.limit) == (None, None, 1024)
    assert verdict("total.flash=1", tflm_absent=True).ok is False
    assert verdict("kernels.flash=1", tflm_absent=True).ok is False
    with pytest.raises(BudgetError):
        verdict("libraries.flash=1K", tflm_absent=True)


def test_a_share_of_the_arena_is_unknown_without_a_model(check):
    report = check("kernels.sram=1K")
    assert {row.name: row.arena_share for row in report.components} == {"kernels": None, "application": 0}
    assert "needs the model" in report.limits[0].note


def test_an_arena_on_the_heap_is_held_to_its_computed_size(verdict):
    on_heap = {"array": "tensor_arena", "models": (EXAMPLE_MODEL,), "arena_size": "30000"}
    assert verdict("arena.sram=29999", **on_heap).headroom == -1
    assert verdict("total.sram=1K", **on_heap).used == 300 + 30_000
    with pytest.raises(BudgetError, match="allocated at run time"):
        verdict("arena.sram=1K", array="tensor_arena")
