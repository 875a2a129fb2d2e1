"""Find where to start a firmware's set-up so that it reaches each of its interpreters."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from budget.emulate.finished.boot import made
from budget.emulate.finished.imitation import UNKNOWN, Imitation, Interpreter, Plan, Seen

_GETTER = 24  # bytes
# What skipped calls return, what the entry is given, and how large a function that calls nothing may be.
_GUESSES = (
    Plan(None),
    Plan(None, 1, 0),
    Plan(None, leaves=_GETTER),
    Plan(None, 1, 0, _GETTER),
    Plan(None, UNKNOWN, leaves=_GETTER),
)
_MOST_DISTRUSTED = 8


class Route(NamedTuple):
    """A way through the set-up, and what it showed with roomy arenas."""

    plan: Plan
    seen: Seen
    interpreters: tuple[Interpreter, ...]  # those that no earlier route has
    is_steady: bool = True  # other answers from the skipped calls lead to the same arena and model
    booted: tuple[made.Interpreter, ...] = ()  # if it repeats a boot: what that saw of each interpreter


class Search:
    """The routes that reach a firmware's interpreters, found by trying each entry with several guesses."""

    def __init__(self, imitation: Imitation, start: Plan, booted: Iterable[Route]) -> None:
        """Run the whole search. `start` has what is to be used where the set-up's own model is not known."""
        self._imitation, self._start = imitation, start
        self.routes: list[Route] = []
        self.stopped: list[Seen] = []  # the runs that came to no answer
        self.routes += booted
        self._booted = {each.builder or 0 for route in self.routes for each in route.booted}
        self._covered = set(self._booted)
        if self.routes and not self.unreached:
            return
        setup, partial = imitation.setup, []
        is_static = any(setup.leading_to(builder) & set(setup.constructors) for builder in setup.builders)
        for entry in (*setup.entries(), *[None] * is_static):
            if entry in self._covered or entry in setup.constructors:
                continue
            for plan, seen in self._tries(entry):
                answered = [each.interpreter for each in seen.allocations if each.has_answer]
                if answered and all(each.own and each.arena.size for each in answered):
                    self._accept(plan, seen)
                    break
                if answered:
                    partial.append((plan, seen))
                else:
                    self.stopped.append(seen)
                if seen.allocations and (answered or seen.allocations[0].interpreter.own):
                    break
        for plan, seen in partial:
            if seen.allocations[0].interpreter.builder not in self._covered:
                self._accept(plan, seen)

    @property
    def unreached(self) -> set[int]:
        """The functions that make an interpreter, and that no route saw doing so."""
        return self._imitation.setup.builders - self._covered

    def _tries(self, entry: int | None) -> Iterator[tuple[Plan, Seen]]:
        start = self._start
        for guess in _GUESSES:
            plan = guess._replace(entry=entry, standby=start.standby, variables=start.variables)
            seen = self._imitation.run(plan)
            while self._is_stuck_in_leaf(seen) and len(plan.distrusted) < _MOST_DISTRUSTED:
                plan = plan._replace(distrusted=plan.distrusted | {seen.leaf or 0})
                seen = self._imitation.run(plan)
            yield plan, seen

    def _is_stuck_in_leaf(self, seen: Seen) -> bool:
        if not (seen.fault and seen.leaf) or seen.allocations:
            return False
        return self._imitation.device.names.start_of(seen.fault.address) in (seen.leaf, None)

    def _accept(self, plan: Plan, seen: Seen) -> None:
        known = {each.key for route in self.routes for each in route.interpreters}
        reached = {each.interpreter.index: each.interpreter for each in seen.allocations}
        for builder in filter(None, (each.builder for each in reached.values())):
            self._covered |= {builder} | (self._imitation.setup.leading_to(builder) & seen.entered)
        if new := tuple(
            each for each in reached.values() if each.key not in known and each.builder not in self._booted
        ):
            self.routes.append(Route(plan, seen, new, self._is_steady(plan, seen)))

    def _is_steady(self, plan: Plan, seen: Seen) -> bool:
        until = len(seen.allocations) if len(seen.interpreters) > 1 else 0
        other = self._imitation.run(
            plan._replace(answer=int(not plan.answer), argument=0 if plan.argument else UNKNOWN, until=until)
        )
        pairs = zip(seen.interpreters, other.interpreters, strict=False)
        return all(
            first.arena.size == second.arena.size
            for first, second in pairs
            if first.site == second.site and second.own
        )
