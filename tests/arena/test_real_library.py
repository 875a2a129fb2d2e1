"""Every rule against the user's own library. TFLM_BUILD names its variant; see real.BUILDS."""

import pytest

from budget.target import Target
from tests.arena.real import BUILDS, FAILING, Tracer, library_target, needs_qemu
from tests.op_models import CASES, random_graph
from tests.support import compute_arena, needs_tflm, registrations

pytestmark = [needs_tflm, needs_qemu]


@pytest.fixture(scope="module")
def tracer(tmp_path_factory):
    return Tracer(library_target(), tmp_path_factory.mktemp("trace"))


@pytest.mark.parametrize("case", [*CASES, *range(20)])
def test_every_allocation_equals_the_real_one(tracer, case):
    graph = (CASES[case]() if case in CASES else random_graph(case)).graph()
    if any((BUILDS[build], name) == (tracer.target, case) for build, name in FAILING):
        trace, log = tracer.run(graph, 65536, chosen=registrations([graph], Target()))
        assert "failed to invoke" in log
        return
    arena = compute_arena(graph, tracer.target)
    trace, log = tracer.run(graph, arena.minimum, arena.resource_variables)
    assert sorted(trace["keep"]) == sorted(allocation.size for allocation in arena.allocations), log
    assert trace["tail"] == [arena.tail]
    assert trace["offset"] == [buffer.offset for buffer in arena.buffers]
    assert trace["peak"] == list(arena.prepare_peaks)
    assert trace["exact_used"] == [arena.used]
    # The roomy run has the general kernels, and the exact one has the specialised ones.
    assert trace["exact_outputs"] == trace["roomy_outputs"] != [], log
    # Below a Prepare peak, the tail can overwrite live temporaries without TFLM noticing.
    assert not trace["short_used"] or arena.phase == "prepare"
