"""Which run counts for a model, and what it does to the model's arena."""

import pytest
from msgspec.structs import replace

from budget.config import Overrides, load_config
from budget.firmware import running
from budget.firmware.load import load_firmware, with_runs_judged
from budget.firmware.models import with_arenas
from budget.firmware.to_report import figures
from budget.records.measurement import Measurement, Startup
from budget.runs.record import Run
from budget.tflm.describe import describe_model
from tests.support import EXAMPLE_MODEL

COMPUTED = load_firmware(load_config(None, Overrides(models=(EXAMPLE_MODEL,))))
(MODEL,) = COMPUTED.models


def rows_after(*runs):
    """The report's rows after runs that are each given as (bytes beyond the computed minimum, followed)."""
    made = []
    for number, (more, followed) in enumerate(runs, 1):
        arena = MODEL.arena
        found = Measurement("cortex-m4", arena.head + more, arena.tail, arena.minimum + more, 0, 0, 0)
        run = Run("firmware", MODEL.name, number, found, Startup("cortex-m4", followed))
        made.append(replace(run, described=describe_model(run.label, MODEL.graph)))
    return figures(with_arenas(COMPUTED._replace(runs=tuple(made)), {MODEL.name: MODEL.graph})).models


@pytest.mark.parametrize(
    ("more", "followed", "counted"), [(64, True, 64), (-64, True, -64), (64, False, 64), (-64, False, 0)]
)
def test_a_run_that_could_not_follow_the_set_up_only_raises_the_minimum(more, followed, counted):
    (row,) = rows_after((more, followed))
    assert row.arena.minimum == MODEL.arena.minimum + counted
    assert row.arena.source == ("measured" if counted else "computed")


def test_the_interpreter_that_needs_most_counts_and_each_has_a_row():
    first, second = rows_after((16, True), (48, True))
    assert (first.name, second.name) == ("kws", "kws (2)")
    assert first.arena.minimum == second.arena.minimum == MODEL.arena.minimum + 48
    assert first.measurement.computed == MODEL.arena.minimum


def test_the_library_gives_the_figures_of_a_split_arena(tmp_path, monkeypatch):
    (tmp_path / "budget.yaml").write_text(
        f"models: {{kws: {{path: '{EXAMPLE_MODEL}', arena: {{split: true}}}}}}\n"
        "tflm: {library: tflm.a}\nlimits: {stack: 1K}"
    )
    on_library = Run("library", "kws", measurement=Measurement("cortex-m4", 0, 0, 0, 0, 0, 512))
    monkeypatch.setattr(running, "stored_or_new_run", lambda *_: on_library)
    booted = Run("firmware", "kws", startup=Startup("cortex-m4", followed=True, is_split=True))
    firmware = load_firmware(load_config(tmp_path / "budget.yaml"))._replace(runs=(booted,))
    assert with_runs_judged(firmware).judged_runs == [on_library]
