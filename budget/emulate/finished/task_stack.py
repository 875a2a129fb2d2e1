"""The stack of the task in which an imitated set-up starts, with a bound on its depth from the prologues."""

from collections.abc import Iterable

from budget.emulate.finished.names import Names
from budget.emulate.finished.setup_code import SetupCode
from budget.records.measurement import Stack


def task_stack(setup: SetupCode, names: Names, entry: int, kernels: Iterable[int]) -> Stack | None:
    """Return the stack of the task that `entry` runs in, or None if nothing leads from there to Invoke."""
    return None
