"""The price of overlap, of narrowed routines and of the start-up code, against taking the advice."""

import pytest

from budget import api
from budget.config import Overrides, load_config
from tests.shrink.networks import separable
from tests.support import CORPUS, corpus_model, needs_corpus

CONFIG = (
    "board: stm32f411\nkernels: cmsis-nn\nspecialise: {}\nmodels: {{net: {{path: net.tflite, shrink: {}}}}}"
)


@pytest.fixture
def plan(tmp_path):
    separable().save(tmp_path / "net.tflite")

    def run(specialise="on", shrink="true", **flags):
        (tmp_path / "budget.yaml").write_text(CONFIG.format(specialise, shrink))
        report = api.plan(load_config(tmp_path / "budget.yaml", Overrides(margin="0", **flags)))
        return report, {advice.kind: advice for advice in report.advice or ()}

    return run


@pytest.mark.parametrize("shrink", ["true", "false"])
def test_overlap_brings_a_failed_budget_back_under(plan, shrink):
    before, advice = plan(shrink=shrink, limits=("arena.sram=12K",))
    after, left = plan(shrink="{overlap: true}", limits=("arena.sram=12K",))
    saved = before.total.sram - after.total.sram
    assert (before.ok, after.ok, "shrink-overlap" in left) == (False, True, False)
    assert 0.9 * saved < advice["shrink-overlap"].sram <= saved


def test_a_plan_takes_off_what_shapes_was_said_to_save(plan):
    (before, advice), (after, left) = plan(), plan("shapes")
    assert before.total.flash - after.total.flash == advice["shrink-shapes"].flash > 4000
    assert "shrink-shapes" not in left
    assert all(part.flash >= 0 for row in after.components for part in row.parts)


def test_nothing_is_offered_or_taken_off_for_a_core_that_is_not_known(plan):
    (before, advice), (after, _) = plan(core="cortex-m0plus"), plan("shapes", core="cortex-m0plus")
    assert before.total.flash == after.total.flash and not {"shrink-shapes", "shrink-overlap"} & advice.keys()


def test_abort_matters_only_where_tflm_calls_it(plan):
    loud, quiet = plan()[1], plan(logging=False)[1]
    assert loud["shrink-abort"].flash > 500 and "shrink-abort" not in quiet
    assert "shrink-start-up" in quiet and "shrink-start-up" not in plan(ops=("CONV_2D.scratch=0",))[1]


@needs_corpus
def test_a_real_link_is_priced_from_its_map():
    config = load_config(None, Overrides(kernels="cmsis-nn", models=(corpus_model("mlperf_kws_int8"),)))
    advice = {item.kind: item for item in api.check(config, CORPUS / "kws-links/kws_cmsis_int8.map").advice}
    for kind, least in (("shrink-shapes", 4000), ("shrink-start-up", 700), ("shrink-abort", 500)):
        assert advice[kind].source == "map" and least < advice[kind].flash < 2 * least
