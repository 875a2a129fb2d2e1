"""The image and the stack have to lie where the named board has memory."""

from pathlib import Path

import pytest

from tests.linkmap.samples import ARMLINK, IAR, LLD
from tests.maps import FLASH, RAM, gnu_map, needs_lld, run, section
from tests.support import CORPUS, needs_corpus, needs_cross_compiler

FAILS, DOUBTS = ["bank-overflow"], ["memory-unknown"]
CCM, QSPI = 0x1000_0000, 0x9000_0000


@pytest.fixture
def found(budget):
    """The kinds of failure and doubt about a map on a board."""

    def check(text, board, config=""):
        if text:
            Path("app.map").write_text(text)
        report = budget(f"check app.map --board {board} --no-run --format json", config=config).json
        return [each["kind"] for each in (*(report.get("causes") or ()), *report["unverified"])]

    return check


def firmware(flash=FLASH, ram=RAM, *more, regions=(), size=1000):
    text = section(".text", flash, (".text.main", size, "main.o", "main"))
    bss = section(".bss", ram, (".bss.samples", 1000, "main.o", "samples"))
    memory = ("FLASH", flash, 2**21, "xr"), ("RAM", ram, 0x8000, "xrw"), *regions
    return gnu_map(text, bss, *more, regions=memory)


@pytest.mark.parametrize(
    ("board", "flash", "ram", "kinds"),
    [
        ("nrf52832", FLASH, RAM, FAILS),
        ("nrf52832", 0x2_6000, RAM, []),  # above a boot loader
        ("nrf52832", 0, 0x80_0000, []),  # its RAM, as the code bus sees it
        ("rp2040", 0, RAM, FAILS),
        ("apollo3", 0, 0x1000_0000, FAILS),  # that is the secure boot loader's
        ("stm32f411", FLASH, 0x2400_0000, FAILS),
        ("stm32f411", FLASH + 0x8_0000, RAM, FAILS),  # a second slot that this chip lacks
        ("stm32f411", 0, RAM, []),  # it boots from there
        ("stm32f746", 0x20_0000, RAM, []),
        ("stm32u585", 0x0C00_0000, 0x3000_0000, []),
        ("stm32u585", 0x0C00_0000, 0x300C_0000, FAILS),  # the secure view ends where the RAM does
        ("stm32l476", 0x0C00_0000, RAM, FAILS),
        ("corstone300", 0, 0x2100_0000, []),
        ("stm32h747", QSPI, 0x2400_0000, DOUBTS),
    ],
)
def test_code_and_data_lie_in_the_boards_memory_or_a_view_of_it(found, board, flash, ram, kinds):
    assert found(firmware(flash, ram), board) == kinds


def test_a_board_of_ones_own_is_held_to_the_addresses_that_it_gives(found):
    boards = "boards: {{mine: {{{}}}}}".format
    assert found(firmware(), "mine", boards("flash: 512K, sram: 64K")) == []
    assert found(firmware(), "mine", boards("flash: {origin: 0x10000000, length: 512K}")) == FAILS
    assert found(firmware(0x20_0000), "mine", boards("base: stm32f746, clock: 100 MHz")) == []
    external = boards("base: stm32h747, banks: {QSPI: {memory: flash, origin: 0x90000000, length: 16M}}")
    assert found(firmware(QSPI), "mine", external) == []


@pytest.mark.parametrize(
    ("board", "address", "symbol", "kinds"),
    [
        ("stm32f407", CCM, "tensor_arena", []),
        ("stm32f411", CCM, "tensor_arena", FAILS),
        ("stm32f411", CCM, "history", DOUBTS),
        ("stm32f407", 0x4002_4000, "history", []),  # backup SRAM
    ],
)
def test_a_further_memory(found, board, address, symbol, kinds):
    more = section(".fast", address, (".fast", 4096, "main.o", symbol))
    text = firmware(FLASH, RAM, more, regions=[("RAM2", address, 4096, "rw")])
    assert [kind for kind in found(text, board) if kind in FAILS + DOUBTS] == kinds


STACKS = {
    "armlink": ARMLINK.replace(
        "    tensor_arena", "    __initial_sp   TOP   Number   0  a.o ABSOLUTE\n    tensor_arena"
    ),
    "iar": IAR.replace("printf      ", "CSTACK$$Limit   TOP   --   Gb  - Linker created -\nprintf      "),
    "lld": LLD.replace("STACK_SIZE = 0x200", "_estack = TOP"),
}


@pytest.mark.parametrize("linker", STACKS)
@pytest.mark.parametrize(("top", "kinds"), [(0x2001_8000, []), (0x2001_8008, FAILS)])
def test_the_stacks_start_in_other_linkers_maps(found, linker, top, kinds):
    assert found(STACKS[linker].replace("TOP", f"{top:#x}"), "stm32f401") == kinds


@pytest.mark.parametrize(("sram", "kinds"), [("32K", []), ("16K", FAILS)])
def test_the_stack_on_a_board_that_gives_only_sizes(found, sram, kinds):
    start = f"{'':16}{RAM + 0x8000:#010x}{'':16}_estack = (ORIGIN (RAM) + LENGTH (RAM))\n"
    assert found(firmware(FLASH, RAM, start), "mine", f"boards: {{mine: {{sram: {sram}}}}}") == kinds


@needs_cross_compiler
@pytest.mark.parametrize("linker", ["arm-none-eabi-ld", pytest.param("ld.lld", marks=needs_lld)])
def test_the_vector_table_gives_the_stack_whatever_the_script_calls_it(budget, found, linker):
    Path("a.s").write_text(
        ".cpu cortex-m4\n.thumb\n.word summit, main, 0, 0\n"
        ".thumb_func\n.global main\nmain: b main\n.size main, 2\n"
    )
    Path("a.ld").write_text(
        "MEMORY { FLASH : ORIGIN = 0x8000000, LENGTH = 64K\n RAM : ORIGIN = 0x20000000, LENGTH = 128K }\n"
        "SECTIONS { .text : { *(.text) } > FLASH }\nsummit = ORIGIN(RAM) + LENGTH(RAM);\n"
    )
    run(Path(), "arm-none-eabi-as", "a.s", "-o", "a.o")
    run(Path(), linker, "-T", "a.ld", "a.o", "-emain", "-Map=app.map", "-o", "app.elf")
    assert (found("", "stm32f411"), found("", "stm32f401")) == ([], FAILS)
    alone = budget("check --elf app.elf --board stm32f401 --no-run")
    assert alone.status == 1 and "The stack starts at 0x20020000" in alone.out


@needs_corpus
@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("cubeide_trustzone_secure", "stm32u585", "stm32f411"),
        ("tfm_nrf5340_secure", "nrf5340", "rp2350"),
        ("tflm_pico_hello_world", "rp2040", "nrf52840"),
        ("linkerscope_example", "stm32f401", "samd51"),
    ],
)
def test_public_maps(found, name, right, wrong):
    Path("app.map").write_bytes((CORPUS / "maps" / f"{name}.map").read_bytes())
    assert not set(FAILS + DOUBTS) & set(found("", right)) and FAILS[0] in found("", wrong)


def with_model(size, **place):
    model = section(".model", 0x2100_0000, (".rodata.g_model", size, "model.o", "g_model"), **place)
    return firmware(FLASH, RAM, model, regions=[("SRAM2", 0x2100_0000, 2**20, "xrw")])


@pytest.mark.parametrize("place", [{}, {"load": FLASH + 1000}])
def test_a_model_in_ram_counts_once_towards_its_limit_whether_or_not_flash_has_a_copy(budget, place):
    Path("app.map").write_text(with_model(49_144, **place))
    report = budget("check app.map --model kws.tflite --limit model.flash=48000 --format json").json
    assert [(limit["used"], limit["ok"]) for limit in report["limits"]] == [(49_144, False)]


def test_the_growth_of_a_model_in_ram_is_not_taken_for_none(budget):
    Path("old.map").write_text(with_model(20_000))
    Path("app.map").write_text(with_model(49_144))
    result = budget("check app.map --baseline old.map --format json", config="growth: {model: {flash: 1K}}")
    assert result.status == 1 and not result.json["limits"][0]["ok"]
