"""Files that users keep, as an earlier release wrote or read them."""

import json
import re
import shutil
from pathlib import Path

import pytest

from budget.config import Overrides, load_config
from budget.report import FORMATS, read_report, render
from tests.public.surface import EVERY_KEY, REPORTS, STORED, budget

SECOND = STORED / "f0e520f"
EVERY_SETTING = (
    "mine.tflite --kernels cmsis-nn --core cortex-m33 --simd plain --cmsis-nn-for size --no-short-enums "
    "--no-logging --no-specialise --flag=-DFAST --op MINE.registration=Register_MINE --input input.bin "
    "--source mine.cc"
)


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def has(value, **wanted):
    assert {name: getattr(value, name) for name in wanted} == wanted


def limits(rows):
    """Each limit in bytes, with a percentage taken of 1,000."""
    return {
        (row.name, row.memory): row.amount if isinstance(row.amount, int) else row.amount.of(1000)
        for row in rows
    }


@pytest.mark.parametrize("stored", sorted(EVERY_KEY.iterdir()), ids=lambda path: path.stem)
def test_budget_yaml_gives_the_same_settings_in_every_encoding(stored):
    config = load_config(shutil.copy(stored, "budget.yaml"))
    has(config, logging=False, specialise="off", optimize="size")
    has(config, tflm=Path("third_party/tflm"), table=Path("table.json"))
    has(config.target, kernels="cmsis-nn", simd="plain", cmsis_nn_for="size", compiler="armclang")
    has(config.target, static_memory=False, short_enums=False)

    has(config.board, name="sensor", title="The \u201c5 \u20ac\u201d sensor", clock=96_000_000)
    assert config.core.name == "cortex-m33"
    assert {bank.name: (bank.memory, bank.origin, bank.length) for bank in config.board.banks} == {
        "FLASH": ("flash", 0x0800_0000, 524_288),
        "RAM": ("sram", None, 196_608),
        "CCM": ("sram", 0x1000_0000, 65_536),
    }

    wake, command, kws, vision = config.models
    has(wake, name="wake", path=Path("wake.tflite"), margin=512)
    has(command, name="command", arena_section=".ccm", arena_symbol="voice_arena")
    for group in (wake.resolver_group, command.arena_group):
        has(group, name="voice", models=("wake", "command"), share=("resolver", "arena"))
    has(kws, name="kws", path=Path("mod\u00e8les/caf\u00e9.tflite"), shrink=True, inputs=(Path("yes.bin"),))
    has(kws, size=24_576, measured=True, model_section=".qspi", arena_section=".dtcm_bss")
    has(kws, model_symbol="g_model", arena_symbol="tensor_arena")
    assert (vision.margin.of(1000), kws.margin.of(1000)) == (125, 100)

    has(config.ops["MY_FILTER"], registration="my_ops::Register_MY_FILTER", header="my_ops/filter.h")
    has(config.ops["MY_FILTER"], persistent=(48, 256), scratch=(2048,))
    (radio,) = config.components
    has(radio, name="radio", archives=("libble.a",), objects=("drivers/*.o",), symbols=("ble_*", "ll::*"))
    has(config.measure, library=Path("lib/libtflm.a"), cxx="my-g++", flags=("-DFAST",))
    has(config.measure, sources=(Path("filter.cc"),), include=(Path("include"),))
    has(config.measure, max_instructions=20_000_000, results=Path("measurement.json"))

    assert limits(config.limits_of("size", "region")) == {
        ("total", "flash"): 900,
        ("total", "sram"): 49_152,
        ("radio", "flash"): 32_768,
        ("CCM", None): 61_440,
    }
    assert limits(config.limits_of("stack", "instructions")) == {
        ("stack", None): 2048,
        ("instructions", None): 9_500_000,
    }
    assert limits(config.limits_of("growth")) == {
        ("total", "flash"): 2048,
        ("total", "sram"): 10,
        ("CCM", None): 0,
    }
    has(config.limit("radio", "flash"), file=Path("budget.yaml"), line=46)


def test_a_board_replaces_the_settings_key_by_key():
    config = load_config(EVERY_KEY / "utf-8.yaml", Overrides(board="disco"))
    has(config, logging=True, optimize="default")
    has(config.target, kernels="reference", compiler="armclang")
    has(config.measure, cxx="other-g++", flags=("-DFAST",))
    assert (config.core.name, config.board.capacity("flash")) == ("cortex-m7", 1 << 20)
    assert limits(config.limits_of("size", "region")) == {
        ("total", "flash"): 1 << 20,
        ("total", "sram"): 49_152,
        ("CCM", None): 61_440,
    }
    assert limits(config.limits_of("growth"))["total", "flash"] == 4096


def test_the_keys_of_the_second_release_keep_their_meaning():
    path = SECOND / "config" / "later-keys.yaml"
    config = load_config(path)
    has(config, specialise="shapes", run=True, strict=True, accept=("arena-guessed", "not-run"))
    wake, _, kws = config.models
    has(wake, shrink=True, overlap=False, stack="wake_stack", size=49_152, arena_region="RAM")
    has(wake.arena_group, models=("wake", "command"), one_at_a_time=True)
    has(kws, linked=False, reserve_ops=("MUL", "ADD"), separate_variables=True)
    has(kws.parts[0], name="persistent", size=8192, section=".psram_bss", symbol="slow")
    has(kws.parts[1], name="non_persistent", section=".dtcm_bss", region="CCM", symbol="fast")
    has(config.ops["FULLY_CONNECTED"], accept=("per-channel",))
    assert limits(config.limits_of("size")) == {
        ("total", "flash"): 131_072,
        ("tflm", "flash"): 61_440,
        ("CONV_2D", "flash"): 9216,
        ("non_persistent", "sram"): 20_480,
    }
    levels = limits(level for level in config.limits if level.only_warns)
    assert levels == {("total", "flash"): 122_880, ("CCM", None): 51_200}

    box = load_config(path, Overrides(board="box"))
    has(box, run=False, strict=False)
    has(box.target, kernels="esp-nn", esp_nn="1.1.2", chip="esp32s3")
    assert box.warn_share.amount.of(1000) == 900


def test_a_file_that_init_wrote_opens():
    config = load_config(SECOND / "config" / "from-init.yaml")
    has(config, strict=True, accept=("arena-not-found", "kernels-unseen"))
    assert limits(config.limits) == {
        ("total", "flash"): 4096,
        ("total", "sram"): 4096,
        ("model", "flash"): 1024,
    }


def test_one_accent_is_enough_to_tell_windows_1252():
    (model,) = load_config(STORED / "config" / "one-accent-windows-1252.yaml").models
    assert model.path.name == "caf\u00e9.tflite"


def part_of(new, old):
    """As much of `new`, a JSON value or a record, as `old` has keys for."""
    if isinstance(old, dict):
        return {
            key: part_of(new[key] if isinstance(new, dict) else getattr(new, key), old[key]) for key in old
        }
    if isinstance(old, list):
        return [part_of(*pair) for pair in zip(new, old, strict=True)]
    return new


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.relative_to(STORED).as_posix())
def test_a_report_opens_whole(path):
    stored, report = json.loads(path.read_text()), read_report(path)
    assert part_of(json.loads(render(report, "json")), stored) == stored
    del stored["schema"]
    assert part_of(report, stored) == stored


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.relative_to(STORED).as_posix())
def test_a_report_is_shown_in_every_format(path):
    flags = [f"--format={name}=report{suffix}" for name, suffix in FORMATS.items()]
    status, _ = budget("report", path, *flags)
    assert status == (0 if json.loads(path.read_text())["ok"] else 1)
    assert [
        name for name, suffix in FORMATS.items() if not Path(f"report{suffix}").read_bytes().strip()
    ] == []


@pytest.mark.parametrize("release", [STORED, SECOND], ids=["first", "second"])
def test_a_report_serves_as_a_baseline(release):
    old, new = (release / "reports" / name for name in ("check.json", "check-failing.json"))
    change = json.loads(new.read_text())["change"] | {"baseline": ""}
    found = json.loads(budget("diff", old, new, "--format=json")[1])["change"] | {"baseline": ""}
    assert part_of(found, change) == change


@pytest.mark.parametrize("library", [[], ["--tflm-lib", "lib.a"]], ids=["on trust", "with its library"])
@pytest.mark.parametrize(
    ("name", "flags", "other"),
    [
        ("reference", "net.tflite", "--kernels=cmsis-nn"),
        ("cmsis-nn", "net.tflite --kernels cmsis-nn", "--kernels=reference"),
        ("every-setting", EVERY_SETTING, "--flag=-DMORE"),
    ],
    ids=["reference", "cmsis-nn", "every setting"],
)
def test_a_measurement_is_accepted_for_its_own_settings_only(name, flags, other, library):
    shutil.copytree(STORED / "measurement", ".", dirs_exist_ok=True)
    Path("lib.a").write_bytes(b"!<arch>\n")
    Path("input.bin").write_bytes(bytes(64))
    line = f"generate {flags} --out gen --arena-source measured --measurement {name}.json".split()
    assert budget(*line, *library)[0] == 0
    (header,) = Path("gen").glob("*_arena.h")
    assert re.findall(r"#define \w+_ARENA_MINIMUM (\d+)", header.read_text()) == ["352"]
    assert budget(*line, *library, other)[0] == 2


def test_a_measurement_holds_a_model_to_the_way_it_was_shrunk():
    stored, model = STORED / "measurement" / "shrunk.json", STORED / "measurement" / "reshaped.tflite"
    (row,) = json.loads(stored.read_text())["models"]
    flags = "--shrink", "--kernels=cmsis-nn", "--format=json"
    status, out = budget("arena", model, *flags, "--arena-source=measured", f"--measurement={stored}")
    (kept,), (today,) = json.loads(out)["models"], json.loads(budget("arena", model, *flags)[1])["models"]
    assert (status, kept["bytes"], kept["arena"]["minimum"]) == (0, row["bytes"], row["arena"]["minimum"])
    assert today["bytes"] < kept["bytes"]


@pytest.mark.parametrize(
    ("name", "flags"), [("cmsis-nn", "net.tflite"), ("shrunk", "reshaped.tflite --shrink")]
)
def test_a_measurement_of_the_second_release_is_accepted(name, flags):
    shutil.copytree(STORED / "measurement", ".", dirs_exist_ok=True)
    stored = SECOND / "measurement" / f"{name}.json"
    line = f"arena {flags} --board stm32f411 --kernels cmsis-nn --no-logging --arena-source measured"
    status, out = budget(*line.split(), f"--measurement={stored}", "--format=json")
    (row,), (now,) = json.loads(stored.read_text())["models"], json.loads(out)["models"]
    assert (status, now["bytes"], now["measurement"]) == (0, row["bytes"], row["measurement"])


@pytest.mark.parametrize("release", [STORED, SECOND], ids=["first", "second"])
def test_a_forecast_table_gives_the_same_figures(release):
    shutil.copy(STORED / "forecast" / "three.tflite", ".")
    shutil.copy(release / "forecast" / "table.json", ".")
    line = "plan three.tflite --board stm32f411 --optimize size --table table.json --format json"
    status, out = budget(*line.split())
    stored = json.loads((release / "reports" / "plan-table.json").read_text())
    figures = {key: stored[key] for key in ("total", "components", "forecast")}
    assert (status, part_of(json.loads(out), figures)) == (0, figures)
