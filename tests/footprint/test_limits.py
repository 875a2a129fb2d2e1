from dataclasses import replace

import pytest

from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.footprint.limits import Share
from budget.footprint.link_limits import ArenaNeeds, Ledger
from budget.footprint.result import Buffer, Component, Contributor, Footprint, Part, RegionUse


def component(name, **parts):
    rows = tuple(
        Part(part, *sizes, (Contributor(f"{part}(int)", "a.o", *sizes),)) for part, sizes in parts.items()
    )
    return Component(name, sum(row.flash for row in rows), sum(row.sram for row in rows), rows)


FOOTPRINT = Footprint(
    "GNU ld",
    flash=1000,
    sram=300,
    regions=(
        RegionUse("FLASH", 0, 4000, 1000, 1000, "flash", aliases=("ROM",)),
        RegionUse("RAM", 0x2000, 1000, 200, 200, "sram"),
        RegionUse("CCM", 0x4000, 500, 100, 100, "sram"),
    ),
    components=(
        component("kernels", ADD=(100, 0), CONV_2D=(500, 20)),
        component("application", main=(400, 280)),
    ),
)
NEEDS = ArenaNeeds({"interpreter": 1, "kernels": 70, "allocator": 2}, {"kws": 900})
LEDGER = Ledger(FOOTPRINT, NEEDS)
POINTER = Buffer("tensor_arena", 0x2000, 4, "RAM", "sram", None, guessed=True, pointer_only=True)


def verdict(limit, ledger=LEDGER):
    return ledger.verdict(*load_config(None, Overrides(limits=(limit,))).limits)


@pytest.mark.parametrize(
    ("name", "used"),
    [
        ("total.flash", 1000),
        ("total.sram", 300),
        ("kernels.flash", 600),
        ("kernels.sram", 90),
        ("application.sram", 280),
        ("regions.ccm", 100),
        ("regions.ROM", 1000),
    ],
)
def test_a_limit_holds_to_the_byte(name, used):
    exact, short = verdict(f"{name}={used}"), verdict(f"{name}={used - 1}")
    assert (exact.used, exact.ok, exact.headroom, exact.largest) == (used, True, 0, ())
    assert (short.ok, short.headroom) == (False, -1)


def test_a_broken_limit_names_the_largest_first():
    assert verdict("kernels.flash=1").largest == (Share("CONV_2D", 500), Share("ADD", 100))
    assert verdict("kernels.sram=1").largest == (Share("its share of the arena", 70), Share("CONV_2D", 20))
    assert verdict("application.flash=1").largest == (Share("main", 400),)


def test_a_percentage_is_of_the_board_or_else_of_the_map():
    on_board = replace(LEDGER, board=load_config(None, Overrides(board="stm32f411")).board)
    assert verdict("total.sram=10%").limit == 150
    assert verdict("total.sram=10%", on_board).limit == 13_107
    assert verdict("regions.CCM=10%", on_board).limit == 50
    with pytest.raises(BudgetError, match="Name the board"):
        verdict("total.sram=10%", Ledger(replace(FOOTPRINT, regions=())))


def test_a_limit_on_what_the_map_lacks_is_an_error():
    with pytest.raises(BudgetError, match="holds nothing of 'interpreter'"):
        verdict("interpreter.flash=1K")
    with pytest.raises(BudgetError, match="Did you mean 'CCM'"):
        verdict("regions.CCMR=1K")


def test_only_what_needs_tflm_goes_unchecked_without_it():
    absent = replace(LEDGER, tflm_absent=True)
    skipped = verdict("interpreter.flash=1K", absent)
    assert (skipped.ok, skipped.used, skipped.limit) == (None, None, 1024)
    assert verdict("total.flash=1", absent).ok is False
    assert verdict("kernels.flash=1", absent).ok is False
    with pytest.raises(BudgetError):
        verdict("libraries.flash=1K", absent)


def test_a_share_of_the_arena_is_unknown_without_a_model():
    alone = Ledger(FOOTPRINT)
    assert (alone.arena_share("kernels"), alone.arena_share("application")) == (None, 0)
    assert "needs the model" in verdict("kernels.sram=1K", alone).note


def test_an_arena_on_the_heap_is_held_to_its_computed_size():
    on_heap = replace(FOOTPRINT, arenas=(POINTER,))
    assert verdict("arena.sram=899", Ledger(on_heap, NEEDS)).headroom == -1
    assert verdict("total.sram=1K", Ledger(on_heap, NEEDS)).used == 300
    with pytest.raises(BudgetError, match="allocated at run time"):
        verdict("arena.sram=1K", Ledger(on_heap))
