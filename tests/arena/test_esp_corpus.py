"""The arena against what esp-tflite-micro did with real models."""

from dataclasses import replace

from budget import api
from budget.config import Overrides, load_config
from budget.target import DECEMBER_2024
from tests.support import corpus_model, figures, needs_corpus, table

pytestmark = needs_corpus


def on_esp(row, **more):
    chip = {"s3": "esp32s3", "p4": "esp32p4"}.get(row["chip_variant"], "esp32")
    version = "ansi" if row["chip_variant"] == "ansi" else row["esp_nn"]
    overrides = Overrides(board=chip, esp_nn=version, models=(corpus_model(row["model"]),), **more)
    config = load_config(None, overrides)
    return api.arena(replace(config, target=replace(config.target, release=DECEMBER_2024))).models[0].arena


@table("esp-arena.csv")
def test_esp_nn_is_exact_and_never_too_low_for_an_earlier_component(row):
    if row["esp_tflite_micro"] == "1.4.0":
        assert figures(on_esp(row)) == figures(row)
    elif row["status"] == "ok":
        assert 0 <= on_esp(row).minimum - int(row["minimum"]) <= 16


@table("esphome-arena.csv")
def test_esphome_is_exact(row):
    assert figures(on_esp(row, variables="separate")) == figures(row)
