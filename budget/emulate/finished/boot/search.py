"""Boot a firmware again and again, leaving out the calls in which it gets stuck without its board."""

from collections import Counter

from budget.emulate.finished.boot.attempt import Attempt, Choices
from budget.emulate.finished.boot.image import BootImage
from budget.emulate.finished.boot.made import Interpreter

_MOST_WORK, _MOST_ATTEMPTS = 1_200_000_000, 40
_INNER_TRIES = 2  # calls within a driver that are left out, before all of it is


def boot(image: BootImage, choices: Choices) -> Attempt:
    """Return the boot that gets furthest, with each allocated interpreter invoked if it can be."""
    best = _furthest(image, choices)
    last = next(reversed(best.calls.made), None)
    if (
        isinstance(last, Interpreter)
        and last.allocation
        and last.allocation.status
        and last.arena.may_be_shared
    ):
        enlarged = Attempt(image, best.choices._replace(enlarged=last.arena.address))
        best = enlarged if _reach(enlarged) > _reach(best) else best
    for _ in range(2):  # Invoke may overflow a stack, and an overflow may hide a wait for a sensor
        if best.overflow and not best.choices.moved:
            moved = Attempt(image, best.choices._replace(moved=best.overflow.top))
            best = moved if _reach(moved) >= _reach(best) and moved.calls.made else best
        made = enumerate(best.calls.made)
        waiting = {n for n, each in made if each.is_allocated and each.invoke and not each.invocation}
        is_broken = any(each.invocation and each.invocation.fault for each in best.calls.made)
        if waiting - best.choices.forced and not (best.overflow or is_broken):
            best = Attempt(image, best.choices._replace(forced=best.choices.forced | waiting))
    return best


def _furthest(image: BootImage, choices: Choices) -> Attempt:
    best = attempt = Attempt(image, choices)
    work, tries = attempt.board.work, Counter[int]()
    for _ in range(_MOST_ATTEMPTS):
        if _is_final(attempt) or work > _MOST_WORK or not (more := _to_leave_out(attempt, tries)):
            break
        attempt = Attempt(image, choices._replace(left_out={**attempt.choices.left_out, **more}))
        work += attempt.board.work
        if _reach(attempt) > _reach(best) or not _reach(best):
            best = attempt
    return best


def _reach(attempt: Attempt) -> int:
    return sum(each.is_answered for each in attempt.calls.made)


def _is_final(attempt: Attempt) -> bool:
    """Whether leaving more out could not show more."""
    allocating = {each.builder for each in attempt.calls.made if each.allocation}
    has_failed = any(each.is_answered and not each.is_allocated for each in attempt.calls.made)
    lacks_memory = any(each.is_of_set_up for each in attempt.heap.refused)
    has_all = bool(allocating) and attempt.image.builders <= allocating
    return not attempt.is_stuck or has_all or has_failed or lacks_memory


def _to_leave_out(attempt: Attempt, tries: Counter[int]) -> dict[int, int]:
    """Return one more function to leave out, with its answer: the innermost at first, and then its driver."""
    image, left_out = attempt.image, attempt.choices.left_out
    inner = [
        each.callee
        for each in attempt.chain
        if each.callee not in image.needed | image.registers
        and each.callee not in left_out
        and image.can_return(each.callee)
        and not image.is_library(each.callee)
    ]
    # Otherwise it is an idle thread, and the one that matters waits in the last driver that it called.
    is_own_thread = attempt.fault or any(each.caller in image.needed for each in attempt.chain)
    if inner and is_own_thread:
        tries[inner[-1]] += 1
        return {inner[0] if tries[inner[-1]] <= _INNER_TRIES else inner[-1]: 0}
    for driver in dict.fromkeys(reversed(attempt.drivers)):
        if image.can_return(driver) and left_out.get(driver) != 1:
            return {driver: int(driver in left_out)}
    return {}
