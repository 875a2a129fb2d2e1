"""The arena that a run has measured."""

from typing import Literal

from msgspec.structs import replace

from budget.arena.result import Allocation, Arena
from budget.records.measurement import Measurement
from budget.runs.record import Run
from budget.target import round_up

_REASONS = {"steady": "the head and the tail", "temporary": "memory that TFLM needs only for a while"}


def arena_of(run: Run, computed: Arena | None) -> Arena:
    """Return the arena of a run. The computed one says why it is what it is, so it is kept if it agrees."""
    found = run.measurement
    assert found
    if computed:
        computed = replace(computed, is_measured=True, declared=(), unchecked=(), unknown=(), at_most=False)
        if (computed.head, computed.tail, computed.minimum) == (found.head, found.tail, found.minimum):
            return computed
    kernel_bytes = found.kernel_bytes
    if computed and run.source == "firmware":
        # Such a run does not see whose the tail is, so that is still taken from the calculation.
        kernel_bytes, rest = min(computed.shares["kernels"], found.tail), computed
    else:
        warnings = computed.warnings if computed else ()
        rest = Arena(
            head=0,
            tail=0,
            minimum=0,
            phase="steady",
            reason="",
            resource_variables=found.resource_variables,
            buffers=(),
            steps=(),
            allocations=(),
            warnings=warnings,
        )
    return replace(
        rest,
        head=found.head,
        tail=found.tail,
        minimum=found.minimum,
        phase=_phase(found),
        reason=_REASONS[_phase(found)],
        allocations=(
            Allocation("op data", "kernels", size=kernel_bytes, end=kernel_bytes),
            Allocation("records", "interpreter", size=found.tail - kernel_bytes, end=found.tail),
        ),
        is_measured=True,
    )


def _phase(found: Measurement) -> Literal["steady", "temporary"]:
    return "steady" if found.minimum == round_up(found.head + found.tail) else "temporary"
