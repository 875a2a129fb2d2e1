"""Find the smallest arena that works, by trying each candidate on a fresh machine."""

from collections.abc import Callable
from typing import Literal

from budget.emulate.faults import Fault
from budget.emulate.library.probe import LARGEST_ARENA, OVERLAP, Probe
from budget.target import ALIGNMENT

Outcome = Literal["works", "overwrites", "fails"]


def attempt(
    probe: Probe, resolver: int, size: int, *, limit: int | None = None, invoke: bool = False
) -> Outcome:
    """Try an arena of one size. It "overwrites" if TFLM reports success with its tail over memory in use."""
    try:
        probe.start(resolver, size, watched=True)
        probe.allocate(limit)
        if invoke and not probe.trouble():
            probe.invoke()
        trouble = probe.trouble()
    except Fault:
        return "fails"
    if trouble == OVERLAP:
        return "overwrites"
    return "fails" if trouble else "works"


def smallest(
    works: Callable[[int], bool], least: int, largest: int = LARGEST_ARENA, *, spare: int = 0
) -> int:
    """Return the first multiple of 16 from `least` on that works. `largest` is known to, and is not tried.

    `spare` is how far above `least` that is expected to be. If it is right, two tries are enough.
    """
    if spare > 0 and (likely := least + spare) < largest:
        if not works(likely):
            least = likely + ALIGNMENT
        elif works(likely - ALIGNMENT):
            largest = likely - ALIGNMENT
        else:
            return likely
    bad, good, step = least - ALIGNMENT, least, 16 * ALIGNMENT
    while good < largest and not works(good):
        bad, good, step = good, min(good + step, largest), 4 * step
    while good - bad > ALIGNMENT:
        middle = (bad + good) // (2 * ALIGNMENT) * ALIGNMENT
        bad, good = (bad, middle) if works(middle) else (middle, good)
    return good
