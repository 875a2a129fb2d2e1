"""Hold a trial to everything that the real firmware was held to: its limits, and its memories."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget.config.settings import ARENA_SRAM, MODEL_FLASH, Limit
from budget.errors import BudgetError
from budget.firmware.state import Firmware
from budget.forecast.projection import FORECAST
from budget.limits.judge import Usage, largest
from budget.limits.kinds import KINDS
from budget.limits.size import total_usage
from budget.records.limits import Share, Verdict
from budget.records.link import PARTS, Memory
from budget.records.remedy import Promise
from budget.remedy.speed import inference_of, instructions
from budget.remedy.trial import Trial
from budget.rules.memory import IMAGE, Demand, demands

_EXACT = ("model", "arena", *PARTS)  # the limits whose figures are computed, and not priced
_DOUBT_OF_SPEED = 0.15  # the share of a change in instructions by which its estimate may be too low


class Held(NamedTuple):
    """One figure of a trial, against its bound."""

    promise: Promise
    doubt: int = 0  # how much higher the figure may be in a real link
    shares: Iterable[Share] = ()

    @property
    def was_broken(self) -> bool:
        """Whether the real firmware is over this bound."""
        return self.promise.before > self.promise.limit

    def with_largest(self) -> Promise:
        """Return the promise, with what takes the room if the bound is still broken."""
        sums = Counter[str]()
        for share in self.shares if self.promise.missing else ():
            sums[share.name.removesuffix(f" {FORECAST}")] += share.bytes
        return replace(self.promise, largest=largest(Share(*each) for each in sums.items() if each[1] > 0))


class Bounds:
    """The limits and the memories of one firmware. `unchanged` is its trial with no moves."""

    def __init__(self, judged: Sequence[tuple[Limit, Verdict]], unchanged: Trial) -> None:
        self._base = unchanged.firmware
        known = (pair for pair in judged if pair[1].used is not None and pair[1].limit is not None)
        self._limits = [(limit, verdict, _usage(self._base, limit)) for limit, verdict in known]
        self._demands = _fullest(self._base)

    def held(self, trial: Trial) -> list[Held]:
        """Return each figure of a trial, with its bound."""
        return [*(self._to_limit(trial, *each) for each in self._limits), *self._to_memories(trial)]

    def time(self, trial: Trial) -> float:
        """Return the change in the instructions of the slowest model, as a share."""
        before, after = self._instructions(trial)
        return after / before - 1 if before else 0

    def _instructions(self, trial: Trial) -> tuple[float, float]:
        pairs = zip(self._base.models, trial.firmware.models, strict=True)
        counts = [instructions(old, new, inference_of(old, self._base)) for old, new in pairs]
        return max((old for old, _ in counts), default=0), max((new for _, new in counts), default=0)

    def _to_limit(self, trial: Trial, limit: Limit, verdict: Verdict, base: Usage | None) -> Held:
        """Return the limit's own figure, changed by as much as the trial changes what it is made from."""
        assert verdict.used is not None and verdict.limit is not None
        change, doubt, shares = 0, 0, verdict.largest
        if base and base.used is not None and limit.name == "stack" and limit.needs_run:
            stacks = [model.baked.result.stack for model in trial.firmware.models if model.baked]
            change = max(stacks) - base.used if stacks and not any(m.baked for m in self._base.models) else 0
        elif base and base.used is not None and limit.needs_run:
            change = round(base.used * self.time(trial))
            doubt = round(_DOUBT_OF_SPEED * abs(change))
        elif base and base.used is not None and verdict.memory:
            new = _usage(trial.firmware, limit)
            change = new.used - base.used if new and new.used is not None else 0
            doubt = _doubt(trial, limit.name, verdict.memory) if change else 0
            if new and change:
                shares = _shares(trial.firmware, limit.name, verdict.memory, new if limit.memory else None)
        promise = Promise(
            name=verdict.name,
            memory=verdict.memory,
            limit=verdict.limit,
            before=verdict.used,
            after=verdict.used + change,
            growth=verdict.growth,
            unit=verdict.unit,
        )
        return Held(promise, doubt, shares)

    def _to_memories(self, trial: Trial) -> Iterator[Held]:
        for key, demand in _fullest(trial.firmware).items():
            assert demand.room
            name, memory = key
            # The chip as a whole is not judged while one of its regions overflows.
            before = self._demands[key].used if key in self._demands else 0
            after = before + trial.change.flash if name == IMAGE else demand.used
            doubt = _doubt(trial, name, memory) if after != before else 0
            promise = Promise(name, memory, demand.room, before, after)
            yield Held(promise, doubt, _shares(trial.firmware, name, memory) if promise.missing else ())


def _usage(firmware: Firmware, limit: Limit) -> Usage | None:
    """Return the figure that a limit holds, or the one whose growth it holds."""
    if limit.kind == "growth":
        kind = limit.name if limit.needs_run else "size" if limit.memory else "region"
        limit = replace(limit, kind=kind, amount=0)
    try:
        return KINDS[limit.kind].usage(firmware, limit)
    except BudgetError:  # growth may be limited for something that this link does not hold
        return None


def _fullest(firmware: Firmware) -> dict[tuple[str, Memory], Demand]:
    """Return the largest demand of each name. A remedy may change which arenas there are."""
    ranked = sorted((each for each in demands(firmware) if each.room), key=lambda each: each.used)
    return {(each.name, each.memory): each for each in ranked}


def _doubt(trial: Trial, name: str, memory: Memory) -> int:
    return 0 if name in _EXACT else int(getattr(trial.doubt, memory))


def _shares(firmware: Firmware, name: str, memory: Memory, usage: Usage | None = None) -> tuple[Share, ...]:
    """Return what makes up a trial's figure. It has no symbols, so a region shows its memory's owners."""
    if (name, memory) == MODEL_FLASH:
        return tuple(Share(model.name, len(model.data)) for model in firmware.models)
    if (name, memory) == ARENA_SRAM:
        heads = (Share(f"the tensors of {arena.name}", arena.needs.head) for arena in firmware.arenas)
        rests = (Share(f"the rest of {a.name}'s arena", a.size - a.needs.head) for a in firmware.arenas)
        return *heads, *rests
    if usage is None and firmware.whole:
        usage = total_usage(firmware, firmware.whole.footprint, memory)
    return tuple(usage.shares) if usage else ()
