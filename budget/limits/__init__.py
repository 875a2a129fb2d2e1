"""The kinds of limit, and the rules that hold whatever the limits say."""

from collections.abc import Callable, Iterable

from budget.firmware import Firmware
from budget.limits import growth, overlap, rules, run, runtime, shapes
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
RULES: tuple[Callable[[Firmware], Iterable[Finding]], ...] = (
    rules.same_tflm,
    runtime.agrees_with_build,
    runtime.has_npu,
    rules.fixed_sizes,
    rules.linked_arrays,
    rules.fits_board,
    rules.fits_memory,
    overlap.overlapped_plans,
    shapes.narrowed_routines,
    run.defects,
    run.room_for_runs,
    growth.differences,
)
