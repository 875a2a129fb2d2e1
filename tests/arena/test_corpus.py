"""The arena against what a real TFLM did with real models."""

from functools import partial

import pytest

from budget import api
from budget.arena import compute_arena
from budget.arena.explain import explain
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.model import read_model
from budget.target import Target
from tests.support import CORPUS, corpus_model, corpus_rows, needs_corpus

pytestmark = needs_corpus

# What our refusal must say, by a phrase in TFLM's own complaint.
CAUSES = {
    "op code CUSTOM": r"kernel for the custom op 'ZeroOut'",
    "Hybrid": r"node 0 \(CONV_2D\).*hybrid",
    "Non-constant >dims<": r"node 5 \(FILL\).*not constant",
    "REVERSE_SEQUENCE": "no kernel for REVERSE_SEQUENCE",
    "is_per_channel": r"node 4 \(FULLY_CONNECTED\).*per-channel",
    "failed to invoke": r"node 0 \(TFLite_Detection_PostProcess\).*is uint8",
}


def rows(wanted):
    found = [row for row in corpus_rows("arena.csv") if wanted(row)]
    return pytest.mark.parametrize("row", found, ids=lambda row: f"{row['model']}-{row['kernels']}")


def arena_of(row):
    return compute_arena(read_model(corpus_model(row["model"])), Target(row["kernels"]))


@rows(lambda row: row["status"] == "ok")
def test_figures_equal_the_real_runtime(row):
    arena = arena_of(row)
    ours = (arena.head, arena.tail, arena.used, arena.minimum, arena.resource_variables)
    assert ours == tuple(int(row[key]) for key in ("head", "tail", "used", "minimum", "resource_vars"))
    assert sum(arena.shares.values()) == arena.used
    assert not (arena.unchecked or arena.declared or arena.warnings)


@rows(lambda row: row["status"] != "ok" and "vela" not in row["model"])
def test_what_fails_on_the_device_is_refused_with_its_cause(row):
    (cause,) = [ours for theirs, ours in CAUSES.items() if theirs in row["reason"]]
    with pytest.raises(BudgetError, match=cause):
        arena_of(row)


def table(name):
    return pytest.mark.parametrize("row", corpus_rows(name), ids=lambda row: "-".join(list(row.values())[:5]))


def figures(source):
    get = source.get if isinstance(source, dict) else partial(getattr, source)
    return [int(get(key)) for key in ("head", "tail", "used", "minimum")]


def on_esp(row, **more):
    chip = {"s3": "esp32s3", "p4": "esp32p4"}.get(row["chip_variant"], "esp32")
    version = "ansi" if row["chip_variant"] == "ansi" else row["esp_nn"]
    overrides = Overrides(board=chip, esp_nn=version, models=(corpus_model(row["model"]),), **more)
    return api.arena(load_config(None, overrides)).models[0].arena


@table("esp-arena.csv")
def test_esp_nn_is_exact_and_never_too_low_for_an_earlier_component(row):
    if row["esp_tflite_micro"] == "1.4.0":
        assert figures(on_esp(row)) == figures(row)
    elif row["status"] == "ok":
        assert 0 <= on_esp(row).minimum - int(row["minimum"]) <= 16


@table("esphome-arena.csv")
def test_esphome_is_exact(row):
    assert figures(on_esp(row, variables="separate")) == figures(row)


@table("special-arena.csv")
def test_ethos_u_signal_and_decode_are_exact(row):
    path = CORPUS / "special" / f"{row['model']}.tflite"
    arena = compute_arena(read_model(path if path.exists() else corpus_model(row["model"])), Target())
    assert figures(arena) == figures(row)
    assert not (arena.unchecked or arena.warnings) and explain(arena).gap >= 0
