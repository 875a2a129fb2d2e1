"""Variants keep their own limits, baselines and history. The map takes 65,144 B of Flash, plus its printf."""

import os
from pathlib import Path

import pytest

from tests.maps import kws_map, run
from tests.support import needs_cross_compiler

FILE = Path("budget.yaml")
BOTH = "variants: {debug: {logging: on}, release: {logging: on}}\n"


def linked(folder, printf=0):
    Path(folder).mkdir(parents=True, exist_ok=True)
    return kws_map(f"{folder}/app.map", printf=printf)


@pytest.mark.parametrize(
    ("old", "new", "other"),
    [
        ("--board stm32f407", "--board stm32f411", "the board stm32f407"),
        ("--variant debug", "--variant release", "the variant debug"),
        ("", "--variant debug", "a build without a variant"),
        ("--variant DEBUG", "--variant debug --board stm32f411", None),
    ],
)
def test_a_baseline_of_another_build_holds_no_growth(budget, old, new, other):
    budget(f"check {kws_map()} {old} --format json=old.json", config=BOTH)
    line = f"check app.map {new} --baseline old.json"
    assert (f"old.json, which is of {other}" in budget(f"{line} --brief").out) == bool(other)
    result = budget(f"{line} --format json", config=BOTH + "growth: {total: {flash: 1K}}\n")
    assert (result.status, result.json["change"]["other_build"]) == (bool(other), other)
    assert result.json["limits"][0]["ok"] is (None if other else True)
    assert budget(line, config=FILE.read_text() + "accept: [limit-not-checked]").status == 0


def test_history_and_the_summary_keep_variants_apart(budget):
    FILE.write_text(BOTH + "board: stm32f411")
    steps = ("debug", 9000), ("release", 0), ("debug", 9500), ("release", 100)
    for number, (variant, printf) in enumerate(steps):
        budget(f"check {kws_map(printf=printf)} --variant {variant} --format json={number}.json")
    rows = budget("report --history . --format json").json["history"]
    assert [(row["variant"], row["against"], row["flash"]["change"]) for row in rows[2:]] == [
        ("debug", "0.json", 500),
        ("release", "1.json", 100),
    ]
    assert "2 reports of stm32f411 (release)" in budget("report --history .").out
    builds = budget("report 2.json 3.json --format json").json["builds"]
    assert [build["name"] for build in builds] == ["stm32f411 (debug)", "stm32f411 (release)"]


def test_limits_that_only_variants_have_are_not_dropped_in_silence(budget):
    own = "variants: {debug: {limits: {total: {flash: 1K}}}}\n"
    assert "No variant is chosen" in budget(f"check {kws_map()}", config=own).out
    assert (
        "No variant is chosen" not in budget("check app.map", config=own + "limits: {total: {flash: 1M}}").out
    )


TOP = "limits:\n  total: {flash: 100K, sram: 27K}\nwarn: {total: {flash: 50K}}\n"
LIMITS, WARN = "limits: {total: {flash: 113K}}", "warn: {total: {flash: 56.5K}}"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "variants:\n  debug:  # for the bench\n    logging: on\n  release: {}\n",
            f"variants:\n  debug:  # for the bench\n    {LIMITS}\n    {WARN}\n"
            "    logging: on\n  release: {}\n",
        ),
        ("variants:\n  Debug:\n  release:", f"variants:\n  Debug: {{{LIMITS}, {WARN}}}\n  release:"),
        ("variants: {debug: {}}", f"variants: {{debug: {{{LIMITS}, {WARN}}}}}"),
        (
            "variants: {debug: {limits: {total: {flash: 1K}}, warn: {total: {flash: 90%}}}}",
            f"variants: {{debug: {{{LIMITS}, warn: {{total: {{flash: 90%}}}}}}}}",
        ),
        (
            "board: stm32f411\nboards:\n  stm32f411: {}\n  stm32f407: {}\nvariants: {debug: {}}",
            f"board: stm32f411\nboards:\n  stm32f411: {{variants: {{debug: {{{LIMITS}, {WARN}}}}}}}\n"
            "  stm32f407: {}\nvariants: {debug: {}}",
        ),
        # Whatever was added under the anchor would reach the release build too.
        ("variants: {debug: &all {logging: on}, release: *all}", None),
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_update_changes_only_the_variant(budget, before, after, end):
    FILE.write_text(TOP + before, newline=end)
    result = budget(f"init --update --variant debug --map {kws_map(printf=40_000)}")
    assert FILE.read_bytes().decode() == (TOP + (after or before)).replace("\n", end)
    assert result.status == (0 if after else 1)
    assert after or "give the variant its own, of 113K" in " ".join(result.out.split())


OWN = "variants:\n  debug: {{limits: {{total: {{flash: {}}}}}}}\n"
OWN += "  release: {{limits: {{total: {{flash: {}}}}}}}\n"


@pytest.mark.parametrize("folder", ["build/debug", "cmake-build-debug", "out/with_cache/app"])
def test_update_takes_the_variants_own_link_and_says_so(budget, folder):
    os.utime(linked(folder, printf=40_000), (1e9, 1e9))
    linked("build/release")
    Path("out/with_cache").mkdir(parents=True, exist_ok=True)
    Path("out/with_cache/CMakeCache.txt").write_text("// The type\nCMAKE_BUILD_TYPE:STRING=Debug\n")
    notes = budget("init --update --format json", config=OWN.format("1K", "1K")).json["notes"]
    assert "The sizes are those of build/release/app.map, for the variant release." in notes
    assert FILE.read_text() == OWN.format("1K", "70K")
    notes = budget("init --update --variant debug --format json").json["notes"]
    assert f"The sizes are those of {folder}/app.map, for the variant debug." in notes
    assert FILE.read_text() == OWN.format("113K", "70K")


def test_update_does_not_take_another_variants_link(budget):
    linked("build/release")
    result = budget("init --update --variant debug", config=TOP + "variants: {debug: {}}")
    assert result.status == 2 and "no map is known to be of the variant debug" in result.err


def test_update_refuses_a_map_that_is_older_than_the_model(budget):
    os.utime(kws_map(), (1e9, 1e9))
    text = TOP + "models: {kws: kws.tflite}"
    result = budget("init --update", config=text)
    assert result.status == 2 and "app.map: this map is older than the model" in result.err
    assert FILE.read_text() == text


@needs_cross_compiler
def test_a_model_that_was_only_touched_is_known_by_the_elf(budget):
    array = '.section .rodata\n.global g_model\n.type g_model, %object\ng_model: .incbin "kws.tflite"\n'
    Path("a.s").write_text(array + ".size g_model, . - g_model\n")
    run(Path(), "arm-none-eabi-as", "a.s", "-o", "a.o")
    run(Path(), "arm-none-eabi-ld", "a.o", "-e0", "-Map=app.map", "-o", "app.elf")
    os.utime("app.map", (1e9, 1e9))
    result = budget("init --update", config="models: {kws: kws.tflite}\nlimits: {model: {flash: 1K}}")
    assert "goes from 1K to 53K" in result.out
