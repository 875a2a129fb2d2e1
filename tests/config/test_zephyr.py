"""What is read from a Zephyr build."""

import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from budget import api
from budget.cli import main
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.records.link import Bank
from tests import trees, zephyr
from tests.maps import FLASH, RAM, REGIONS, gnu_map, kws_map, section
from tests.projects import chain
from tests.zephyr import CORTEX_M, HOST, M4, TFLM

M55 = f"{CORTEX_M} {TFLM} CPU_CORTEX_M55=y ARMV8_M_DSP=y ARMV8_1_M_MVEI=y"
NRF = f'{M4} BOARD_TARGET="nrf52840dk/nrf52840" SOC="nrf52840" FLASH_BASE_ADDRESS=0x0 FLASH_SIZE=1024'


@pytest.fixture
def load(tmp_path):
    def load(options=M4, text="", flags=None, **overrides):
        (tmp_path / "budget.yaml").write_text(text)
        build = zephyr.build(tmp_path / "build", options, flags)
        return load_config(tmp_path / "budget.yaml", Overrides(build=build, **overrides))

    return load


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in a project with one model, and returns its status and its report."""
    monkeypatch.chdir(tmp_path)
    chain("RELU").save(tmp_path / "net.tflite")

    def command(*words):
        status = main([*words, "--format", "json"])
        return status, json.loads(capsys.readouterr().out)

    return command


def test_the_build_replaces_every_setting_of_the_board_and_of_tflm(load, tmp_path):
    config = load()
    assert (config.board.name, config.core.name, config.tflm) == (
        *("kit/chip", "cortex-m4f"),
        tmp_path / "build/tree",
    )
    assert config.board.banks == (Bank("FLASH", "flash", FLASH, 0x80000), Bank("RAM", "sram", RAM, 0x20000))
    target = config.target
    assert (target.kernels, target.static_memory, target.cmsis_nn_for) == ("cmsis-nn", False, "neither")
    assert target.release == "2024-12" and tmp_path / "build/zephyr/.config" in config.watched


@pytest.mark.parametrize(
    ("options", "core", "simd"),
    [
        ("CPU_CORTEX_M0PLUS=y", "cortex-m0plus", "plain"),
        ("CPU_CORTEX_M1=y", "cortex-m0", "plain"),
        ("CPU_CORTEX_M4=y CPU_HAS_FPU=y", "cortex-m4", "dsp"),
        ("CPU_CORTEX_M7=y FPU=y", "cortex-m7", "dsp"),
        ("CPU_CORTEX_M7=y FPU=y CPU_HAS_FPU_DOUBLE_PRECISION=y", "cortex-m7dp", "dsp"),
        ("CPU_CORTEX_M33=y", "cortex-m33", "plain"),
        ("CPU_CORTEX_M33=y ARMV8_M_DSP=y", "cortex-m33", "dsp"),
        (M55, "cortex-m55", "dsp"),
        (f"{M55} FPU=y", "cortex-m55", "mve"),
    ],
)
def test_the_core_is_the_one_that_the_compiler_is_told_of(load, options, core, simd):
    config = load(f"{CORTEX_M} {TFLM} {options}")
    assert (config.core.name, config.target.simd, config.contradictions) == (core, simd, ())


def test_another_architecture_has_wide_enums_and_the_memory_of_its_map(load):
    config = load(f'BOARD_TARGET="kit/rv" RISCV=y {zephyr.MEMORY} TENSORFLOW_LITE_MICRO=y')
    assert (config.core.name, config.board.banks) == ("riscv32", ())
    assert (config.target.kernels, config.target.short_enums) == ("reference", False)


@pytest.mark.parametrize(
    ("options", "slot"),
    [
        ("FLASH_LOAD_OFFSET=0xc000 FLASH_LOAD_SIZE=0x76000 ROM_END_OFFSET=0x2000", range(0xC000, 0x80000)),
        ("FLASH_LOAD_OFFSET=0x1000 FLASH_LOAD_SIZE=0", range(0x1000, 0x100000)),
        ("XIP=n", None),
    ],
)
def test_the_flash_is_the_slot_of_the_image(load, options, slot):
    bank = load(f"{NRF} {options}").board.bank("flash")
    assert (bank and bank.addresses) == slot


def test_only_systick_or_the_catalogue_gives_the_clock(load):
    assert load(f"{NRF} SYS_CLOCK_HW_CYCLES_PER_SEC=32768").board.clock == 64_000_000
    assert load(f"{M4} SYS_CLOCK_HW_CYCLES_PER_SEC=32768").board.clock is None
    assert load(f"{M4} CORTEX_M_SYSTICK=y SYS_CLOCK_HW_CYCLES_PER_SEC=25000000").board.clock == 25_000_000


@pytest.mark.parametrize(("chip", "part"), [("esp32c3", "esp32c3"), ("esp32h2", "")])
def test_a_chip_is_not_taken_for_another_whose_name_starts_its_own(load, chip, part):
    board = load(f'BOARD_TARGET="kit/{chip}" SOC="{chip}" RISCV=y').board
    assert (board.part, bool(board.clock)) == (part, bool(part))


def test_macros_that_the_application_gives_tflm_are_read(load):
    flags = "-DTF_LITE_STATIC_MEMORY -DTF_LITE_STRIP_ERROR_STRINGS=1 -DKERNELS_OPTIMIZED_FOR_SIZE"
    config = load(f"{M55} FPU=y", flags=flags)
    assert (config.target.static_memory, config.logging, config.target.cmsis_nn_for) == (True, False, "size")


def test_a_tflm_of_the_applications_own_is_not_taken_for_zephyrs(load):
    config = load(f"{CORTEX_M} CPU_CORTEX_M4=y", "kernels: cmsis-nn", flags="")
    assert (config.tflm, config.measure.library, config.contradictions) == (None, None, ())


def test_a_setting_comes_first_and_is_held_to_the_build(load):
    config = load(f"{M55} FPU=y", "board: stm32f411\nkernels: reference")
    assert (config.board.name, config.target.kernels) == ("stm32f411", "reference")
    assert {fact.name for fact in config.contradictions} == {"kernels", "simd"}


def test_the_library_and_its_flags_are_the_builds_own(load, tmp_path):
    flags = r'-DNAME=\"a\" -I"/my sdk/inc" -IC:\inc -Os -imacros auto.h -mcpu=cortex-m4 -flto -Wall'
    measure = load(f"{M4} FPU=n", "measure: {flags: -DMINE}", flags).measure
    build = tmp_path / "build"
    assert (measure.cxx, measure.library) == ("/sdk/g++", build / "modules/tflite-micro/libm__tflite-micro.a")
    assert measure.sources == (build / "modules/cmsis-nn/libm__cmsis-nn.a",)
    assert measure.include == (build / "/my sdk/inc", build / "C:/inc")
    header = (build / "auto.h").as_posix()
    assert measure.flags == (
        *("-mfloat-abi=soft", '-DNAME="a"', "-imacros", header, "-mcpu=cortex-m4", "-DMINE"),
    )
    assert load(flags=flags, tflm_lib=Path("mine.a")).measure.flags == ()


BOARDS = """
limits: {total: {flash: 1K, sram: 1K}}
boards:
  nrf52840: {limits: {total: {flash: 2K, sram: 2K}}}
  nrf52840dk/nrf52840: {limits: {total: {flash: 3K}}, variants: {debug: {limits: {total: {flash: 4K}}}}}
"""


@pytest.mark.parametrize(
    ("options", "text", "limits"),
    [
        (M4, BOARDS, [1, 1]),
        (NRF, BOARDS, [3, 2]),
        (f'{NRF} BOARD_TARGET="dongle/nrf52840"', BOARDS, [2, 2]),
        (f"{NRF} DEBUG_OPTIMIZATIONS=y", BOARDS, [4, 2]),
        (f'{NRF} BUDGET_VARIANT="debug"', BOARDS, [4, 2]),
        (M4, "boards: {other/chip: {limits: {total: {flash: 5K}}}}", []),
        (M4, "boards: {mine: {core: cortex-m4f, limits: {total: {flash: 5K}}}}", [5]),
    ],
)
def test_the_build_chooses_the_boards_settings_and_the_variant(load, options, text, limits):
    assert [limit.amount // 1024 for limit in load(options, text).limits] == limits


def test_a_host_gets_twice_the_arena_and_no_limits(load):
    text = "models: {a: {path: a.tflite, bake: on}, b: {path: b.tflite, arena: {size: 2K, section: .tcm}}}\n"
    config = load(HOST, text + "limits: {arena: {sram: 2K}}")
    a, b = config.models
    assert (str(a.margin), a.bake, b.size, b.arena_section, config.limits) == ("100%", False, 4096, None, ())


@pytest.mark.parametrize(
    ("options", "text", "is_made"),
    [
        (HOST, "models: {net: {path: net.tflite, bake: on}}", True),
        (M4, "models: {net: net.tflite}\nvariants: {small: {models: {net: {bake: on}}}}", True),
        (M4, "models: {net: {path: net.tflite, bake: off}}", False),
    ],
)
def test_a_source_that_starts_a_baked_model_compiles_where_it_is_not_baked(
    load, tmp_path, options, text, is_made
):
    chain("RELU").save(tmp_path / "net.tflite")
    config = replace(load(options, text), tflm=None)
    assert ("net_startup.h" in api.render_sources(config)) == is_made


def test_under_sysbuild_the_application_is_read(tmp_path):
    zephyr.build(tmp_path / "app")
    trees.write(tmp_path, {"domains.yaml": "default: app\nbuild_dir: /x\n", "zephyr/.config": "SB_X=y"})
    assert load_config(None, Overrides(build=tmp_path)).build == tmp_path / "app"


def test_a_folder_that_cannot_be_read_is_refused(tmp_path):
    with pytest.raises(BudgetError, match="no Zephyr build"):
        load_config(None, Overrides(build=tmp_path))
    (zephyr.build(tmp_path) / "compile_commands.json").write_text('[{"directory"')
    with pytest.raises(BudgetError, match=r"compile_commands\.json"):
        load_config(None, Overrides(build=tmp_path))


def write_map(build):
    text = gnu_map(
        section(".text", FLASH, (".text.main", 0x1000, "main.o")),
        section(".bss", RAM, (".bss.a", 0x100, "main.o")),
        section(".tcm", 0x1000_0000, (".bss.b", 0x2000, "main.o")),
        regions=(*REGIONS, ("DTCM", 0x1000_0000, 0x4000, "rw")),
    )
    return trees.write(build, {"zephyr/zephyr.map": text}) / "zephyr/zephyr.map"


def test_check_reads_the_build_of_its_map_with_the_further_memories(command, tmp_path):
    link = write_map(zephyr.build(tmp_path / "elsewhere", f"{M4} SRAM_SIZE=4"))
    zephyr.build(tmp_path / "build", NRF)
    status, report = command("check", str(link))
    assert (status, report["setup"]["board"], report["unverified"]) == (0, "kit/chip", [])
    assert api.check(load_config(), link).setup.board == "kit/chip"

    zephyr.build(tmp_path / "elsewhere", f"{M4} FLASH_LOAD_SIZE=0x800")
    status, report = command("check", str(link))
    assert status == 1 and "what kit/chip has" in report["failures"][0]


@pytest.mark.parametrize(("flags", "doubts"), [(None, 1), ("-Os", 0)])
def test_the_compile_commands_show_what_the_link_does_not(tmp_path, flags, doubts):
    chain("RELU").save(tmp_path / "net.tflite")
    build = zephyr.build(tmp_path, M4, flags)
    link = kws_map(build / "zephyr/zephyr.map", static_memory=False)
    report = api.check(load_config(None, Overrides(models=(tmp_path / "net.tflite",), build=build)), link)
    assert sum(doubt.kind == "tflm-build" for doubt in report.unverified) == doubts


def test_a_hosts_link_never_passes(tmp_path):
    with pytest.raises(BudgetError, match="for a PC"):
        api.check(load_config(), write_map(zephyr.build(tmp_path, HOST)))


@pytest.mark.parametrize(
    ("options", "flags", "board"),
    [(M4, (), "kit/chip"), (HOST, (), None), (M4, ("--board", "rp2040"), "rp2040")],
)
def test_a_model_is_sized_for_the_usual_build_folder(command, tmp_path, options, flags, board):
    zephyr.build(tmp_path / "build", options)
    status, report = command("arena", "net.tflite", *flags)
    assert (status, report["setup"]["board"]) == (0, board)
