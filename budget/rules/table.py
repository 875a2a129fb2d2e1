"""Every rule, in the order in which their findings are shown."""

from collections.abc import Callable, Iterable

from budget.firmware.state import Firmware
from budget.records.limits import Finding
from budget.rules import (
    arrays,
    baked,
    kernels,
    measured,
    memory,
    overlapped_plans,
    placement,
    runtime,
    settings,
    shapes,
    stack,
)

RULES: tuple[Callable[[Firmware], Iterable[Finding]], ...] = (
    baked.baked_models,
    settings.same_tflm,
    runtime.agrees_with_build,
    runtime.has_npu,
    overlapped_plans.overlapped_plans,
    shapes.narrowed_routines,
    settings.same_tflm_seen,
    settings.recognised_tflm,
    settings.unchosen_boards,
    settings.unchosen_variants,
    kernels.kernels_linked,
    arrays.model_arrays,
    arrays.arenas,
    memory.fits_regions,
    placement.within_board,
    memory.fits_chip,
    memory.fits_board,
    measured.defects,
    measured.room_for_runs,
    measured.heap_within_memory,
    stack.stacks,
    settings.differences,
)
