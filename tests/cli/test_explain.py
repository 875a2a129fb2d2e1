"""`budget arena --explain` and `--address`."""

import pytest

from budget.report import read_report, render
from tests.support import CORPUS, corpus_model, needs_corpus


def test_the_explanation_survives_json(budget):
    result = budget("arena kws.tflite --explain --address 0x20000010 --base 0x20000000 --format json=r.json")
    (model,) = read_report("r.json").models
    assert model.explanation.lower_bound + model.explanation.gap == model.arena.head
    assert (model.location.area, model.location.offset) == ("head", 16)
    assert render(read_report("r.json")) == result.out
    for words in ("Live bytes", "Offset", "op data", "lower bound", "During node"):
        assert words in result.out


@needs_corpus
def test_a_map_gives_the_base_and_the_size(budget):
    paths = ("--map", CORPUS / "kws-links" / "kws_cmsis_int8.map", corpus_model("mlperf_kws_int8"))
    result = budget("arena --kernels cmsis-nn --address 0x200063ff --format json", *paths)
    location = result.json["models"][0]["location"]
    assert (location["base"], location["size"], location["area"]) == (0x2000_0400, 24_576, "tail")


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--address 0x20001000", "--base or --map"),
        ("--address 20001a40", "not a 32-bit address"),
        ("--address 0x100000000", "not a 32-bit address"),
        ("--base 0", "Add --address"),
        ("--address 0 --base 0 --map x.map", "not allowed with"),
    ],
)
def test_bad_input(budget, flags, words):
    result = budget(f"arena kws.tflite {flags}")
    assert result.status == 2 and words in result.err
