"""The arena against what a real TFLM did with real models."""

import csv

import pytest

from budget.arena import compute_arena
from budget.errors import BudgetError
from budget.model import read_model
from budget.target import DeclaredOp, Target
from budget.tflm import UnknownNeeds
from tests.support import CORPUS, corpus_model, corpus_rows, needs_corpus

pytestmark = needs_corpus

# What our refusal must say, by a phrase in TFLM's own complaint.
CAUSES = {
    "op code CUSTOM": r"kernel for the custom op '(ethos-u|ZeroOut)'",
    "Hybrid": r"node 0 \(CONV_2D\).*hybrid",
    "Non-constant >dims<": r"node 5 \(FILL\).*not constant",
    "REVERSE_SEQUENCE": "no kernel for REVERSE_SEQUENCE",
    "is_per_channel": r"node 4 \(FULLY_CONNECTED\).*per-channel",
    "failed to invoke": r"node 0 \(TFLite_Detection_PostProcess\).*is uint8",
}


def rows(wanted):
    found = [row for row in corpus_rows("arena.csv") if wanted(row)]
    return pytest.mark.parametrize("row", found, ids=lambda row: f"{row['model']}-{row['kernels']}")


def has_signal_ops(row):
    return "audio_preprocessor" in row["model"]


def arena_of(row, declared=None):
    return compute_arena(read_model(corpus_model(row["model"])), Target(row["kernels"]), declared)


@rows(lambda row: row["status"] == "ok" and not has_signal_ops(row))
def test_figures_equal_the_real_runtime(row):
    arena = arena_of(row)
    ours = (arena.head, arena.tail, arena.used, arena.minimum, arena.resource_variables)
    assert ours == tuple(int(row[key]) for key in ("head", "tail", "used", "minimum", "resource_vars"))
    assert sum(arena.shares.values()) == arena.used
    assert not (arena.unchecked or arena.declared or arena.warnings)


@rows(lambda row: row["status"] != "ok")
def test_what_fails_on_the_device_is_refused_with_its_cause(row):
    (cause,) = [ours for theirs, ours in CAUSES.items() if theirs in row["reason"]]
    with pytest.raises(BudgetError, match=cause):
        arena_of(row)


@rows(has_signal_ops)
def test_signal_ops_need_a_declared_figure_and_are_exact_with_one(row):
    with pytest.raises(UnknownNeeds, match=r"SignalWindow.*not known.*measure.*declare"):
        arena_of(row)
    ops = [op for op in read_model(corpus_model(row["model"])).ops if op.startswith("Signal")]
    with (CORPUS / "traces" / f"{row['model']}.{row['kernels']}.csv").open() as stream:
        trace = list(csv.DictReader(stream))

    def requests(op, kind):
        return tuple(int(line["bytes"]) for line in trace if (line["op"], line["kind"]) == (op, kind))

    arena = arena_of(
        row, {op: DeclaredOp(None, None, requests(op, "persistent"), requests(op, "scratch")) for op in ops}
    )
    assert (arena.head, arena.tail, arena.minimum) == tuple(int(row[k]) for k in ("head", "tail", "minimum"))
    assert arena.declared == tuple(ops)
