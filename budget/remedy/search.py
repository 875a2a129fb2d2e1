"""Find the least intrusive moves that meet every bound."""

import bisect
import itertools
import math
from functools import cache
from typing import NamedTuple

from budget.firmware.state import Firmware
from budget.records.remedy import Remedy, Step
from budget.remedy import moves as kinds
from budget.remedy.bounds import Bounds, Held
from budget.remedy.moves import MOST_MARGIN, Move, are_whole, offered, with_margin
from budget.remedy.settings import SettingsFile, yaml_lines
from budget.remedy.totals import Judged, with_totals
from budget.remedy.trial import Trial, Trials

Moves = tuple[Move, ...]

# The pairs of moves that do not go together, if they are for the same models or for the whole build.
_RIVALS = (
    {kinds.SHARE, kinds.IN_TURN},
    *({kinds.BAKE, kind} for kind in (kinds.SHAPES, kinds.RESOLVER, kinds.LOGGING)),
)
# These may raise a figure, and so may have to go for another's sake.
_MAY_COST = (kinds.OVERLAP, kinds.SHAPES, kinds.MARGIN, kinds.SHARE, kinds.IN_TURN)
_NOT_BAKED_AGAIN = (kinds.SHRINK, kinds.TYPED)  # doing without these is not worth another bake


class _Score(NamedTuple):
    """How far a trial is from meeting the bounds. Less is better, and all zeros is enough."""

    newly_broken: float
    missing: float  # the sum, over the bounds, of the share by which each is exceeded
    risk: float  # the same, if the prices were as far off as they may be


_ENOUGH, _REFUSED = _Score(0, 0, 0), _Score(math.inf, 0, 0)


def remedy(firmware: Firmware, judged: Judged) -> Remedy | None:
    """Return the remedy for a firmware's broken limits and overflowing memories. None if it has neither."""
    search = _Search(*with_totals(firmware, judged))
    return search.remedy() if any(each.was_broken for each in search.held(())) else None


class _Search:
    def __init__(self, firmware: Firmware, judged: Judged) -> None:
        self._firmware, self._file = firmware, SettingsFile(firmware.config)
        self._trials = Trials(firmware)
        self._try, self._score = cache(self._trials.of), cache(self._scored)
        self._bounds = Bounds(judged, self._trial(()))

    def held(self, moves: Moves) -> list[Held]:
        """Return each figure after these moves, with its bound."""
        return self._bounds.held(self._trial(moves))

    def remedy(self) -> Remedy:
        """Return the record of the best moves."""
        moves = self._best()
        trial, held = self._trial(moves), self.held(moves)
        settings = self._file.settings(trial.firmware.config)
        # Without their debug checks, kernels in plain C++ are faster by a share that only a run shows.
        is_open = kinds.LOGGING in _kinds(moves) and self._firmware.config.target.kernel_set.is_reference
        return Remedy(
            is_enough=not any(each.promise.missing for each in held),
            limits=tuple(each.with_largest() for each in held if each.was_broken),
            settings=settings,
            lines=tuple(yaml_lines(settings)),
            steps=self._steps(moves),
            flash=trial.change.flash,
            sram=trial.change.sram,
            time=None if is_open else round(self._bounds.time(trial), 3) + 0.0,
        )

    def _trial(self, moves: Moves) -> Trial:
        trial = self._try(moves)
        assert trial
        return trial

    def _scored(self, moves: Moves) -> _Score:
        if not (are_whole(moves, self._firmware.config) and self._try(moves)):
            return _REFUSED
        newly_broken, missing, risk = 0, 0.0, 0.0
        for each in self.held(moves):
            promise = each.promise
            whole = max(abs(promise.limit), abs(promise.before), 1)
            newly_broken += bool(promise.missing and not each.was_broken)
            missing += promise.missing / whole
            # A figure that was within its bound, and has fallen, is safe whatever the prices.
            if each.was_broken or promise.after > promise.before:
                risk += max(0, promise.after + each.doubt - promise.limit) / whole
        return _Score(newly_broken, missing, risk)

    def _best(self) -> Moves:
        """Take ever more intrusive moves until they are enough, and then give back all that is not needed."""
        taken: Moves = ()
        best = taken
        for move in offered(self._firmware, self._trials.code, self._file):
            if move.kind == kinds.BAKE and (fewer := self._simply_baked(taken, move)):
                best = fewer
                break
            # With too small a margin, an arena may be below what a run has measured.
            percents = range(MOST_MARGIN + 1) if move.kind == kinds.MARGIN else ()
            options = ((*taken, each) for each in [with_margin(move, p) for p in percents] or [move])
            taken = next((each for each in options if self._score(_latest(each)) != _REFUSED), taken)
            best = min(best, self._without_harm(_latest(taken)), key=self._score)
            if self._score(best) == _ENOUGH:
                break
        return self._with_most_margin(self._pruned(self._with_most_margin(best)))

    def _simply_baked(self, taken: Moves, bake: Move) -> Moves | None:
        """Return the bake with the harmless moves, if that is enough. Giving moves back would bake again."""
        if any(each.was_broken and each.promise.memory == "sram" for each in self.held(())):
            return None  # it is likely to need the others
        moves = _latest((*(move for move in taken if move.kind in _NOT_BAKED_AGAIN), bake))
        return moves if self._score(moves) == _ENOUGH else None

    def _without_harm(self, moves: Moves) -> Moves:
        """Return the moves without each that does more harm than good."""
        while self._score(moves) != _ENOUGH and self._may_do_harm(moves):
            fewer = (_without(moves, move) for move in moves if move.kind in _MAY_COST)
            best = min((moves, *fewer), key=self._score)
            if best is moves:
                break
            moves = best
        return moves

    def _may_do_harm(self, moves: Moves) -> bool:
        """Whether fewer moves are worth trying. With a bake, each try takes seconds."""
        if kinds.BAKE not in _kinds(moves) or self._score(moves).newly_broken:
            return True
        return any(each.promise.missing and not each.promise.memory for each in self.held(moves))

    def _pruned(self, moves: Moves) -> Moves:
        """Return the moves without each that is not needed, the most intrusive first."""
        for move in reversed(moves):
            fewer = _without(moves, move)
            if self._may_go(move, moves) and self._score(fewer) <= self._score(moves):
                moves = fewer
        return moves

    def _may_go(self, move: Move, moves: Moves) -> bool:
        """Whether doing without a move is worth a try, which may take another bake."""
        if kinds.BAKE not in _kinds(moves):
            return True
        lacks_sram = any(each.promise.missing and each.promise.memory == "sram" for each in self.held(moves))
        return move.kind not in _NOT_BAKED_AGAIN and not (move.kind == kinds.OVERLAP and lacks_sram)

    def _with_most_margin(self, moves: Moves) -> Moves:
        """Return the moves with the largest margin that does as well as theirs."""
        own = next((move for move in moves if move.kind == kinds.MARGIN), None)
        if own is None:
            return moves

        def at(percent: int) -> Moves:
            return tuple(with_margin(move, percent) if move is own else move for move in moves)

        percents = range(own.margin + 1, MOST_MARGIN + 1)
        more = bisect.bisect(percents, False, key=lambda each: self._score(at(each)) > self._score(moves))
        return at(own.margin + more)

    def _steps(self, moves: Moves) -> tuple[Step, ...]:
        """Return a step for each move. One that cannot stand without a later one counts with that."""
        changes = [self._trial(()).change]
        for count in range(1, len(moves) + 1):
            trial = self._try(moves[:count])
            changes.append(trial.change if trial else changes[-1])
        pairs = zip(moves, itertools.pairwise(changes), strict=True)
        return tuple(Step(move.kind, move.title, *new.minus(old), move.also) for move, (old, new) in pairs)


def _kinds(moves: Moves) -> set[str]:
    return {move.kind for move in moves}


def _without(moves: Moves, move: Move) -> Moves:
    return tuple(each for each in moves if each != move)


def _latest(moves: Moves) -> Moves:
    """Return the moves without each that a later one takes the place of."""
    kept: Moves = ()
    for move in reversed(moves):
        alike = (each for each in kept if move.models == each.models or not (move.models and each.models))
        if not any({move.kind, each.kind} in _RIVALS for each in alike):
            kept = (move, *kept)
    return kept
