"""The kinds of limit, and the rules that hold whatever the limits say."""

from collections.abc import Callable, Iterable

from budget.firmware import Firmware
from budget.limits import arrays, growth, kernels, memory, overlap, rules, run, runtime, shapes, stack
from budget.limits.judge import LimitKind
from budget.limits.region import region_usage
from budget.limits.size import size_usage
from budget.records.limits import Finding

KINDS = {
    "size": LimitKind(size_usage),
    "region": LimitKind(region_usage),
    "growth": LimitKind(growth.growth_usage),
    **run.RUN_KINDS,
}
# A rule takes the firmware, and yields failures, unverified items and notes.
RULES: tuple[Callable[[Firmware], Iterable[Finding]], ...] = (
    rules.same_tflm,
    runtime.agrees_with_build,
    runtime.has_npu,
    overlap.overlapped_plans,
    shapes.narrowed_routines,
    rules.same_tflm_seen,
    rules.recognised_tflm,
    rules.unchosen_boards,
    kernels.kernels_linked,
    arrays.model_arrays,
    arrays.arenas,
    memory.fits_regions,
    memory.fits_chip,
    memory.fits_board,
    run.defects,
    run.room_for_runs,
    stack.stacks,
    growth.differences,
)
