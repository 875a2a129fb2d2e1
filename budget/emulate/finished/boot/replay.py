"""Repeat a booted firmware's calls of TFLM under the imitation, which can try the arena at other sizes."""

from collections.abc import Iterator
from functools import partial

from budget.emulate.faults import Fault
from budget.emulate.finished.boot.attempt import Attempt
from budget.emulate.finished.boot.made import Arena, Interpreter, Made
from budget.emulate.finished.imitation import Imitation, Plan
from budget.emulate.finished.names import BYTES
from budget.emulate.finished.search import Route
from budget.emulate.machine import Machine

_LIMIT = 10_000_000


def replayed_routes(imitation: Imitation, attempt: Attempt) -> Iterator[Route]:
    """Yield a route for each arena of a boot, which starts from the RAM that the firmware had then."""
    kept = counting(attempt.calls.made)
    for arena in {id(each.arena): each.arena for each in kept}.values():
        made = tuple(step.made for step in arena.steps if step.made)
        models = {index: each.model for index, each in enumerate(made)}
        plan = Plan(partial(_replay, imitation, arena), models=models, runs_constructors=False)
        seen = imitation.run(plan)
        for interpreter in seen.interpreters:
            interpreter.own = models[interpreter.index]
        allocated = {each.interpreter.index: each.interpreter for each in seen.allocations}
        if allocated:
            yield Route(plan, seen, tuple(allocated.values()), booted=made)


def counting(made: list[Made]) -> list[Interpreter]:
    """Return the interpreters that were allocated, but for a failure that was followed by a retry."""
    tried = [each for each in made if isinstance(each, Interpreter) and each.allocation]
    return [
        each
        for index, each in enumerate(tried)
        if each.is_allocated or not any(later.key[:2] == each.key[:2] for later in tried[index + 1 :])
    ]


def restore_ram(machine: Machine, arena: Arena) -> None:
    """Give the machine the RAM that the booted firmware had as it called AllocateTensors for this arena."""
    for page in arena.memory:
        try:
            machine.write(page.address, page.content)
        except Fault:
            machine.add_ram(page.address, page.size)
            machine.write(page.address, page.content)


def _replay(imitation: Imitation, arena: Arena) -> None:
    machine = imitation.device.machine
    restore_ram(machine, arena)
    results: dict[int, int] = {}  # what an earlier call returns now, by what it returned in the boot
    for step in arena.steps:
        kinds = (*step.function.parameters, "")
        arguments = (
            value if kind == BYTES else results.get(value, value)
            for value, kind in zip(step.arguments, kinds, strict=False)
        )
        result = machine.query(step.function.address, *arguments, limit=_LIMIT)
        if step.result and step.function.name.endswith("::Create"):
            results[step.result] = result
