"""The arena against what a real TFLM did with real models."""

import pytest

from budget.arena.explain import explain
from budget.errors import BudgetError
from budget.model.reader import read_model
from tests.support import (
    CORPUS,
    august,
    compute_arena,
    corpus_model,
    corpus_rows,
    figures,
    needs_corpus,
    table,
)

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
    return compute_arena(read_model(corpus_model(row["model"])), august(row["kernels"]))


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


@table("special-arena.csv")
def test_ethos_u_signal_and_decode_are_exact(row):
    path = CORPUS / "special" / f"{row['model']}.tflite"
    arena = compute_arena(read_model(path if path.exists() else corpus_model(row["model"])), august())
    assert figures(arena) == figures(row)
    assert not (arena.unchecked or arena.warnings) and explain(arena).gap >= 0
