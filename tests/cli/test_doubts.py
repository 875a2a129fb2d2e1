"""Which doubts fail, and how one is accepted for a single subject."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from budget.installed import FILES
from tests.maps import FLASH, RAM, gnu_map, kws_map, section

# Nothing lists the model, whose share of the arena these two limits need.
UNCHECKED = "run: false\nlimits: {kernels: {sram: 9K}, allocator: {sram: 9K}}\n"


def causes(result):
    return [cause["kind"] for cause in result.json.get("causes", ())]


def test_a_limit_that_cannot_be_checked_fails_and_says_what_to_accept(budget):
    result = budget(f"check {kws_map()} --format json", config=UNCHECKED)
    assert (result.status, causes(result)) == (1, ["limit-not-checked"])
    advised = result.json["causes"][0]["fix"].partition(" to '")[2].removesuffix("'.")
    assert budget(f"check {kws_map()}", config=UNCHECKED + advised).status == 0


@pytest.mark.parametrize(
    ("accept", "left"),
    [
        ("[limit-not-checked]", set()),
        ("[limit-not-checked: kernels.sram]", {"allocator.sram"}),
        ("[limit-not-checked: [kernels.sram, allocator.sram]]", set()),
        ("{limit-not-checked: allocator.sram}", {"kernels.sram"}),
        ("[arena-on-heap: kernels.sram]", {"kernels.sram", "allocator.sram"}),
    ],
)
def test_an_item_accepts_only_its_subject(budget, accept, left):
    config = f"{UNCHECKED}accept: {accept}"
    jsonschema.validate(yaml.safe_load(config), json.loads(FILES["schema"].read_text()))
    result = budget(f"check {kws_map()} --format json", config=config)
    doubts = [each for each in result.json["unverified"] if each["kind"] == "limit-not-checked"]
    assert {each["subject"] for each in doubts if not each["accepted"]} == left
    assert result.status == bool(left)


def test_a_flag_adds_a_subject_to_the_files(budget):
    config = f"{UNCHECKED}accept: [limit-not-checked: kernels.sram]"
    assert budget(f"check {kws_map()} --accept limit-not-checked:allocator.sram", config=config).status == 0


@pytest.mark.parametrize(
    ("accept", "words"),
    [
        ("[arena-on-hep: kws]", "Did you mean 'arena-on-heap'?"),
        ("\n  - arena-on-heap:", "the value is missing"),
        ("['arena-on-heap:']", "the value is missing"),
        ("[arena-on-heap: {kws: yes}]", "a single value"),
    ],
)
def test_a_faulty_item_is_an_error_and_never_the_whole_kind(budget, accept, words):
    result = budget("arena kws.tflite", config=f"accept: {accept}")
    assert result.status == 2 and words in result.err


def plain_map(size=100):
    code, data = (".text.main", 100, "main.o", "main"), (".bss.frames", size, "main.o", "frames")
    Path("fw.map").write_text(gnu_map(section(".text", FLASH, code), section(".bss", RAM, data)))
    return "fw.map"


def test_limits_that_are_knowingly_set_aside_do_not_fail(budget):
    config = "limits: {kernels: {flash: 9K}, total: {flash: 9K}}"
    result = budget(f"check {plain_map()} --without-tflm --format json", config=config)
    assert (result.status, result.json["outcome"]) == (0, "unverified")


def test_a_limit_of_the_file_waits_for_the_link_and_that_of_a_flag_does_not(budget):
    config = "models: {kws: kws.tflite}\nlimits: {arena: {sram: 50%}}"
    assert budget("generate --out gen", config=config).status == 0
    assert causes(budget("generate --out gen --limit kernels.flash=9K --format json")) == [
        "limit-not-checked"
    ]


def test_growth_needs_no_baseline_but_one_that_is_named_has_to_be_there(budget):
    config = "strict: true\ngrowth: {total: {flash: 1K}}"
    result = budget(f"check {plain_map()}", config=config)
    assert result.status == 0 and "NOT CHECKED" in result.out
    assert budget("check fw.map --baseline gone.json").status == 2


def test_a_link_with_no_tflm_has_no_doubt_about_its_run(budget):
    assert budget(f"check {plain_map()} --strict --format json").json["outcome"] == "passed"


@pytest.mark.parametrize("flags", ["", "--elf fw.elf", "--elf gone.elf"])
def test_a_link_that_overflowed_is_reported_from_its_map(budget, flags):
    Path("fw.elf").write_text("left from the last link")
    result = budget(f"check {plain_map(1 << 24)} {flags} --format json")
    assert causes(result) == ["region-overflow"] and "frames" in result.json["failures"][0]
