"""Find the smallest arena that works, by trying each candidate on a fresh machine."""

from collections.abc import Callable, Iterable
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
    works: Callable[[int], bool], least: int, largest: int = LARGEST_ARENA, *, likely: Iterable[int] = ()
) -> int:
    """Return the first multiple of 16 from `least` on that works. `largest` is known to, and is not tried.

    The `likely` sizes are tried first. One that is right takes two tries, and a wrong one changes no result.
    """
    for size in likely:
        if not least <= size < largest:
            continue
        if not works(size):
            least = size + ALIGNMENT
        elif size > least and works(size - ALIGNMENT):
            largest = size - ALIGNMENT
        else:
            return size
    bad, good, step = least - ALIGNMENT, least, 16 * ALIGNMENT
    while good < largest and not works(good):
        bad, good, step = good, min(good + step, largest), 4 * step
    while good - bad > ALIGNMENT:
        middle = (bad + good) // (2 * ALIGNMENT) * ALIGNMENT
        bad, good = (bad, middle) if works(middle) else (middle, good)
    return good
