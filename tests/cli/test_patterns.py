"""Patterns of files, which Windows's shells pass on as they are."""

import shutil
from pathlib import Path

import pytest

from tests.maps import kws_map


@pytest.fixture(autouse=True)
def reports(budget):
    kws_map()
    for name in "ba":
        assert budget(f"check app.map --format json=[out]/{name}.json").status == 0


def test_a_pattern_gives_its_files_in_order(budget):
    builds = budget("report --format json", Path("[out]/*.json")).json["builds"]
    assert [build["name"] for build in builds] == ["[out]/a.json", "[out]/b.json"]
    assert budget("diff [out]/?.json").status == 0


def test_a_flag_that_repeats_takes_every_match_and_any_other_takes_one(budget):
    shutil.copy("kws.tflite", "other.tflite")
    models = budget("check app.map --no-run --model *.tflite --format json").json["models"]
    assert [model["name"] for model in models] == ["kws", "other"]
    assert budget("check *.map --baseline [out]/a.*").status == 0
    assert "--baseline takes one file, and 2 match" in budget("check app.map --baseline [out]/*").err


def test_only_the_names_of_files_are_expanded(budget):
    assert budget("check app.map --label *.map --format json").json["label"] == "*.map"


def test_a_pattern_with_no_match_is_named(budget):
    result = budget("report *.jsno")
    assert result.status == 2 and "*.jsno" in result.err
