"""What shrinking saves on real models, and how near the estimate comes."""

import functools

import pytest

from budget.shrink.estimate import Savings, estimate_savings
from budget.target import DECEMBER_2024, OCTOBER_2026, Quirk, Target
from budget.tflm.runtime import Runtime
from tests.shrink.models import load, ok_models
from tests.support import august, needs_corpus, shrink

pytestmark = needs_corpus

CMSIS = august("cmsis-nn")


@functools.cache
def shrunk(name):
    return shrink(load("corpus", name), CMSIS)


def test_mlperf_tiny():
    assert shrunk("mlperf_kws_int8").stages[-1].size <= 30_000
    assert shrunk("mlperf_vww_int8").stages[-1].size <= 46_200
    assert shrunk("mlperf_vww_int8").stages[-1].arena.minimum <= 68_624


@pytest.mark.parametrize("name", ok_models("cmsis-nn"))
def test_savings_and_their_estimate(name):
    result = shrunk(name)
    before, after = result.stages[0], result.stages[-1]
    estimate = estimate_savings(load("corpus", name), before.arena, Runtime(CMSIS))
    # Advice must not promise more than it can give.
    saved = before.size - after.size
    assert 0.9 * saved - 400 <= estimate.flash <= saved
    assert estimate_savings(result.graph, after.arena, Runtime(CMSIS)) == Savings(0, 0)
    if before.arena:
        saved = before.arena.minimum - after.arena.minimum
        assert 0 <= saved - estimate.sram <= 256
        assert after.arena.head == result.lower_bound


@pytest.mark.parametrize("name", ok_models("cmsis-nn"))
def test_the_estimate_of_overlap(name):
    graph, (before, *_, apart) = load("corpus", name), shrunk(name).stages
    if before.arena:
        saved = apart.arena.minimum - shrink(graph, CMSIS, overlap=True).stages[-1].arena.minimum
        assert (
            0.5 * saved - 1024
            <= estimate_savings(graph, before.arena, Runtime(CMSIS), overlap=True).overlap
            <= saved
        )


@pytest.mark.parametrize("name", ["mww_v2_okay_nabu", "mlperf_ad_int8"])
def test_the_bytes_do_not_depend_on_what_only_a_link_shows(name):
    graph = load("corpus", name)
    linked = [
        Target("cmsis-nn", release=DECEMBER_2024, quirks=(Quirk.MAYBE_ONE_BATCH,)),
        Target("cmsis-nn", release=OCTOBER_2026, quirks=(Quirk.STATIC_LAYOUTS,)),
    ]
    before, earlier, october = (shrink(graph, target) for target in (Target("cmsis-nn"), *linked))
    assert before.graph.data == earlier.graph.data == october.graph.data
    assert october.stages[-1].arena.tail > earlier.stages[-1].arena.tail
