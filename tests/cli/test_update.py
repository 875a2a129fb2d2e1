"""`budget init --update`. The map takes 65,144 B of Flash, 8,000 for kernels, and 25,088 B of SRAM."""

import os
import shutil
import stat
from pathlib import Path

import pytest

from budget.config import load_config
from tests.emulate import tiny
from tests.maps import FLASH, RAM, gnu_map, kws_map, section
from tests.support import ROOT, needs_links

FILE = Path("budget.yaml")
STORED = ROOT / "tests/public/stored/measurement"


@pytest.fixture
def update(budget):
    """Runs the command on these settings, and sees that a second run changes nothing."""
    kws_map()

    def run(text, flags=""):
        FILE.write_bytes(text if isinstance(text, bytes) else text.encode())
        result = budget(f"init --update {flags}")
        first = FILE.read_bytes()
        again = budget(f"init --update {flags}")
        assert (FILE.read_bytes(), again.status) == (first, result.status) and "written" not in again.out
        return result._replace(out=" ".join(result.out.split()))

    return run


def test_a_file_from_init_becomes_what_init_would_write_now(budget):
    kws_map()
    budget("init")
    before = FILE.read_text()
    assert "current  budget.yaml" in budget("init --update").out and FILE.read_text() == before
    kws_map(printf=40_000)
    assert budget("check app.map").status == 1
    result = budget("init --update --format json")
    assert (
        result.status == 0 and result.json["limits"] == budget("check app.map --format json").json["limits"]
    )
    assert "limits.total.flash goes from 70K to 113K (today 105,144 B)." in result.json["notes"]
    updated = FILE.read_text()
    FILE.unlink()
    budget("init")
    assert updated == FILE.read_text() != before


LAYOUT = """\
# Café: today 5 B of it is ours
---
logging:   on
components:
    app: {objects: main.o}   # today 1 B

limits:
    total:
        sram:  "%s"%s# agreed with Zoë
        flash: %s
    kernels:   { flash: '%s', sram: none }%s# today %s B, and falling
    app:       {flash: !!str %s} # today we ship
    model:     {flash: 50%%}
    regions:
        ram: >-
            %s
growth: {total: {flash: 2K}}
warn: 90%%
"""
BEFORE = LAYOUT % ("100 KiB", " " * 5, "131_072", "0x0A000", " " * 4, "39,000", "1 000 000", "1M")
AFTER = LAYOUT % ("27 KiB", " " * 6, "71_680", "0x02400", " " * 4, "8,000", "2 048", "27K")


@pytest.mark.parametrize(
    "saved",
    [
        str.encode,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r").encode("cp1252") + b"\x1a",
        lambda text: text.replace("\n", "\r\n", 9).rstrip().encode("utf-16"),
        lambda text: f"\ufeff{text}".encode("utf-16-be"),
        lambda text: text.encode("utf-16-le"),
        lambda text: text.encode("utf-32"),
        lambda text: text.replace("\n", " \t\n").replace(" KiB", "\xa0KiB").encode(),
    ],
)
def test_only_the_limits_change(update, saved):
    assert update(saved(BEFORE)).status == 0
    assert FILE.read_bytes() == saved(AFTER)


@pytest.mark.parametrize(
    ("old", "headroom", "new"),
    [
        ("1.5 MB", "10%", "70 KB"),
        ("1m", "197000", "0.25m"),
        ("128kB", "2K", "66kB"),
        ("128K", "0", "65144"),
        ("131072 bytes", "0", "65144 bytes"),
        ("0x2_abcd", "0", "0xfe78"),
        ("0x80K", "10%", "0x46K"),
        ("131'072", "10%", "71'680"),
        ("1K", "1000%", "512K"),  # all that there is
        ("0", "10%", "71680"),
    ],
)
def test_a_value_keeps_its_spelling(update, old, headroom, new):
    assert update(f"limits: {{total: {{flash: {old}}}}}", f"--headroom {headroom}").status == 0
    assert FILE.read_text() == f"limits: {{total: {{flash: {new}}}}}"


def test_a_firmware_that_does_not_fit_gets_no_limit_to_match(update):
    kws_map(flash=0x8000)
    text = "limits: {total: {flash: 30K}, model: {flash: 30K}, regions: {FLASH: 30K}}"
    result = update(text)
    assert (result.status, FILE.read_text()) == (1, text) and "there are only 32,768 B" in result.out


def test_a_component_may_lie_in_external_memory(update):
    code, data = (".text.main", 1000, "main.o", "main"), (".rodata.font", 100 * 1024, "font.o", "font")
    regions = ("FLASH", FLASH, 0x8000, "xr"), ("RAM", RAM, 0x8000, "xrw"), ("QSPI", 0x9000_0000, 1 << 20, "r")
    sections = section(".text", FLASH, code), section(".qspi", 0x9000_0000, data)
    Path("app.map").write_text(gnu_map(*sections, regions=regions))
    update("components: {ui: {objects: font.o}}\nlimits: {ui: {flash: 1K}}")
    assert FILE.read_text().endswith("{ui: {flash: 110K}}")


def test_what_cannot_be_checked_stays_and_so_does_a_ban(update):
    text = "limits: {interpreter: {sram: 2K}, model: {sram: 0}}"
    result = update(text, "--headroom 1K")
    assert FILE.read_text() == text
    assert "limits.interpreter.sram stays at 2K (NOT CHECKED: its share of the arena needs" in result.out


def test_limits_on_a_run_are_re_based_from_the_measurement(update):
    settings = f"models: {{net: {STORED}/net.tflite}}\nmeasure: {{results: {STORED}/cmsis-nn.json}}\n"
    text = f"kernels: cmsis-nn\n{settings}limits: {{stack: 90K, instructions: 9.5M}}\nwarn: {{stack: 45K}}"
    stack, count = update(text, "--format json").json["limits"]
    config = load_config(FILE)
    assert [limit.amount for limit in config.limits_of("stack", "instructions")] == [
        stack["limit"],
        count["limit"],
    ]
    assert 0 <= stack["limit"] - stack["used"] * 1.1 < 1024 and config.limits[-1].amount * 2 == stack["limit"]
    assert (count["used"], count["limit"]) == (2741, 3020) and "instructions: 3.02k}" in FILE.read_text()
    assert "plus 10%, as it is not in bytes" in update(text, "--headroom 2K").out


@tiny.needs_compilers
def test_a_gate_that_runs_the_firmware_is_re_based_from_that_run(update, budget):
    elf = Path(shutil.copy(tiny.firmware("arm"), "app.elf"))
    shutil.copy(tiny.firmware("arm").with_suffix(".map"), "app.map")
    shutil.copy(tiny.model_file(tiny.MODEL), "net.tflite")
    update("run: on\nmodels: {net: net.tflite}\nlimits: {stack: 1, instructions: 1}", "--headroom 0")
    limits = budget(f"check app.map --elf {elf} --format json").json["limits"]
    assert [limit["headroom"] for limit in limits] == [0, 0]


def test_a_warning_level_keeps_its_proportion(update):
    text = "limits: {total: {flash: %s, sram: 50%%}, regions: {RAM: %s}}\n"
    text += "warn: {total: {flash: %s, sram: 30K}, regions: {ram: %s}, model: {flash: 60K}}"
    result = update(text % ("128K", "54K", "100K", "52K"))
    assert FILE.read_text() == text % ("70K", "27K", "54.7K", "26K")
    assert "total Flash is 9,132 B over its warning level" in result.out


BOARDS = """\
board: small
limits: {total: {flash: %s, sram: %s}, kernels: {flash: %s}}
warn: {kernels: {flash: 30K}}
boards:
  small:
    core: cortex-m4f
    limits: {kernels: {flash: %s}, model: {flash: %s}}
  big:
    base: small
    limits: {kernels: {flash: %s}}
    warn: {total: {sram: %s}}
"""


def test_a_boards_own_limit_is_re_based_and_a_shared_one_is_only_raised(update):
    result = update(BOARDS % ("200K", "9K", "50K", "40K", "100K", "60K", "8K"))
    assert FILE.read_text() == BOARDS % ("200K", "27K", "50K", "9K", "100K", "60K", "24K")
    assert "from 9K to 27K (today 25,088 B; this also loosens the gate of big)" in result.out
    assert "stays at 200K (today 65,144 B; 70K would do here, but it is also the limit of big" in result.out
    assert "boards.small.limits.model.flash stays at 100K" in result.out
    assert "warn.kernels.flash stays at 30K (it also serves a limit" in result.out
    update(FILE.read_text(), "--board big")
    assert FILE.read_text() == BOARDS % ("200K", "27K", "50K", "9K", "100K", "9K", "24K")


def test_the_files_own_board_shares_the_top_level_with_one_from_a_flag(update):
    text = "board: stm32f411\nlimits: {total: {flash: 200K}}"
    assert "also the limit of stm32f411" in update(text, "--board stm32f746").out and FILE.read_text() == text
    update(text)
    assert "70K" in FILE.read_text()


def test_another_boards_map_is_not_taken(update):
    text = "boards: {a: {core: cortex-m7, limits: {total: {flash: 1K}}}, b: {core: cortex-m7}}"
    os.renames("app.map", "build/b/app.map")
    assert "no map is known to be of the board a" in update(text, "--board a").err
    os.renames(kws_map(printf=40_000), "build/a/app.map")
    os.utime("build/a/app.map", (1e9, 1e9))
    update(text, "--board a")
    assert FILE.read_text() == text.replace("1K", "113K")


def test_anchors_stay_and_change_nothing_but_limits(update):
    text = """\
limits:
  interpreter: &both {flash: %s}
  kernels: {<<: [*both, {flash: 3K}]}
  total: {flash: &all 200K, sram: &ram %s}
  regions: {RAM: *ram}
growth: {total: {flash: *all}}
"""
    result = update(text % ("1K", "64K"))
    assert FILE.read_text() == text % ("9K", "27K") and result.status == 0
    assert "stays at 200K (today 65,144 B; through an anchor it is also growth.total.flash)" in result.out


def test_without_a_map_only_a_file_about_models_is_re_based(update):
    Path("app.map").unlink()
    assert update("models: {kws: kws.tflite}\nlimits: {model: {flash: 1K}}").status == 0
    assert "53K" in FILE.read_text()
    assert "no linker map" in update("models: {kws: kws.tflite}\nlimits: {total: {flash: 1K}}").err


@needs_links
def test_the_file_is_found_from_below_and_written_through_a_link(budget, monkeypatch):
    kws_map()
    real = Path("common/limits.yaml").absolute()
    real.parent.mkdir()
    real.write_text("limits: {total: {flash: 1K}}")
    real.chmod(0o640)
    Path("budget.yml").symlink_to(real)
    monkeypatch.chdir("common")
    assert budget("init --update").status == 0 and Path("../budget.yml").is_symlink()
    assert "70K" in real.read_text() and stat.S_IMODE(real.stat().st_mode) == 0o640
    assert budget("init --update --config limits.yaml --map ../app.map --headroom 0").status == 0
    assert "65144" in real.read_text() and list(Path().iterdir()) == [Path("limits.yaml")]


@pytest.mark.parametrize(
    ("more", "flags", "words"),
    [
        ("", "--model kws.tflite", "--model does not go with --update"),
        ("", "--kernels reference", "--kernels does not go with --update"),
        ("", "--schema-only", "not allowed with"),
        ("", "--elf app.elf", "--elf goes with a map"),
        ("", "--headroom much", "'much' is not a size"),
        ("", "--map gone.map", "gone.map"),
        ("", "nowhere", "not a folder"),
        ("  logging: {flash: 1K}", "", "the map holds nothing of 'logging'"),
        ("  oops", "", "not valid YAML"),
    ],
)
def test_an_error_leaves_the_file_alone(update, more, flags, words):
    text = f"limits:\n  total: {{flash: 1K}}\n{more}\n"
    status, out, err = update(text, flags)
    assert (status, out, err.count("\n"), FILE.read_text()) == (2, "", 1, text) and words in err


def test_there_has_to_be_a_file(budget):
    assert "there is no budget.yaml to update" in budget("init --update").err
    assert "--config goes with --update" in budget("init --config other.yaml").err
    assert not FILE.exists()
