"""The arena against what esp-tflite-micro did with real models."""

from msgspec.structs import replace

from budget import api
from budget.config import Overrides, load_config
from budget.model.reader import read_model
from budget.target import DECEMBER_2024, Quirk, Target
from budget.tflm.backends.esp_nn.forms import Form
from tests.support import compute_arena, corpus_model, figures, needs_corpus, table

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


# By the variant of esp-arena-later.csv: its chips, and the form that its commit has.
LATER = {
    "generic": (["esp32c3"], Form.GENERIC),
    "s3": (["esp32s3"], Form.V1_5_0),
    "p4_s31": (["esp32p4", "esp32s31"], Form.V1_5_0),
    "esp32": (["esp32"], Form.AFTER_1_5_0),
}


@table("esp-arena-later.csv")
def test_the_later_forms_are_exact(row):
    chips, form = LATER[row["chip_variant"]]
    more = [Quirk.MORE_ESP_KERNELS] if "tables" in row["esp_tflite_micro"] else []
    quirks = (f"{Quirk.ESP_NN_FORM}{form.name}", *more)
    for chip in chips:
        target = Target("esp-nn", short_enums=False, chip=chip, release=DECEMBER_2024, quirks=quirks)
        assert figures(compute_arena(read_model(corpus_model(row["model"])), target)) == figures(row)


@table("esp-arena-later.csv")
def test_the_newest_esp_nn_is_never_too_low_and_at_most_a_quarter_too_high(row):
    for chip in LATER[row["chip_variant"]][0]:
        config = load_config(
            None, Overrides(board=chip, esp_nn="1.5.0", models=(corpus_model(row["model"]),))
        )
        assert 1 <= api.arena(config).models[0].arena.minimum / int(row["minimum"]) <= 1.25
