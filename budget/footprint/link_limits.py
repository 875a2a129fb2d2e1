"""Find, in an attributed link, the figure that each limit refers to."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from budget.config import Board, Limit, Memory
from budget.config.settings import COMPONENTS, IN_ARENA, TFLM_COMPONENTS, TOTAL
from budget.footprint.limits import LARGEST, Share, Usage, Verdict, capacity, find_region, judge, limit_error
from budget.footprint.result import Component, Footprint

if TYPE_CHECKING:
    from budget.footprint.regions import Span

# With no inference code to refer to them, the linker discards the model and the arena as well.
_NEED_TFLM = (*TFLM_COMPONENTS, "model", "arena")
_ITEMISED = ("kernels", "reserved", "other")  # whose parts say more than their symbols do


@dataclass(frozen=True, slots=True)
class ArenaNeeds:
    """What the models say about their arenas."""

    shares: Mapping[str, int]  # by component, over all models
    sizes: Mapping[str, int]  # by model, margin included


@dataclass(frozen=True, slots=True)
class Ledger:
    footprint: Footprint
    needs: ArenaNeeds | None = None
    board: Board | None = None
    tflm_absent: bool = False
    spans: Sequence[Span] = ()

    @property
    def arena_at_run_time(self) -> bool:
        """Whether some arena is only a pointer, with no array in the link that it might point to."""
        arenas = self.footprint.arenas
        arrays = [arena for arena in arenas if not arena.pointer_only]
        return any(
            arena.pointer_only
            and (not arrays or (arena.model and all(a.model != arena.model for a in arrays)))
            for arena in arenas
        )

    def arena_share(self, name: str) -> int | None:
        """The SRAM that a component takes beyond what the map charges it. None if that is not known."""
        if name == "arena" and self.arena_at_run_time:
            linked = {arena.model for arena in self.footprint.arenas if not arena.pointer_only}
            return (
                sum(n for model, n in self.needs.sizes.items() if model not in linked) if self.needs else None
            )
        if name not in IN_ARENA:
            return 0
        return self.needs.shares[name] if self.needs else None

    def total(self, memory: Memory) -> Usage:
        shares = tuple(Share(row.name, getattr(row, memory)) for row in self.footprint.components)
        note = "without TFLM" if self.tflm_absent else ""
        if not note and memory == "sram" and self.arena_at_run_time:
            note = "without the arena, which is allocated at run time"
        return Usage(getattr(self.footprint, memory), shares, note)

    def contents(self, region: str) -> tuple[Share, ...]:
        """What lies in one region, by symbol. Components will not do: they run across regions."""
        sizes: Counter[tuple[str, str]] = Counter()
        for span in self.spans:
            if span.region == region and span.section:
                for piece in span.section.pieces:
                    symbol = piece.symbol or f"({piece.section or span.section.name})"
                    sizes[symbol, piece.object] += piece.size  # two files may each have a static of one name
        return tuple(Share(short_symbol(symbol), size) for (symbol, _), size in sizes.most_common(LARGEST))

    def verdict(self, limit: Limit) -> Verdict:
        if limit.memory is None:
            region = find_region(limit, self.footprint.regions)
            usage = replace(self.total(region.memory), used=region.used, shares=self.contents(region.name))
            verdict = judge(replace(limit, name=region.name), region.memory, usage, region.length)
        else:
            usage = self.total(limit.memory) if limit.name == TOTAL else self._component(limit, limit.memory)
            room = capacity(limit.memory, self.board, self.footprint.regions)
            verdict = judge(limit, limit.memory, usage, room)
        if verdict.limit is None:
            raise limit_error(
                limit,
                f"the limit is {limit.amount} of a memory whose size neither the map nor a board gives",
                "Name the board, or give the limit in bytes.",
            )
        return verdict

    def _component(self, limit: Limit, memory: Memory) -> Usage:
        component = self.footprint.component(limit.name)
        at_run_time = limit.name == "arena" and self.arena_at_run_time
        if not component and not at_run_time:
            if self.tflm_absent and limit.name in _NEED_TFLM:
                return Usage(None, note="TFLM is not linked")
            raise limit_error(limit, f"the map holds nothing of '{limit.name}'", _missing_fix(limit.name))
        used = getattr(component, memory) if component else 0
        shares = tuple(_shares(component, memory)) if component else ()
        in_arena = self.arena_share(limit.name) if memory == "sram" else 0
        if in_arena is None and at_run_time:
            raise limit_error(
                limit,
                "the arena is allocated at run time, so the map does not hold its size",
                "Name the model, whose computed arena is then used, or remove the limit.",
            )
        if in_arena is None:
            return Usage(used, shares, "without its share of the arena, which needs the model")
        what = "allocated at run time" if at_run_time else "its share of the arena"
        note = "computed: it is allocated at run time" if at_run_time and in_arena else ""
        return Usage(used + in_arena, (*shares, Share(what, in_arena)), note)


def _shares(component: Component, memory: Memory) -> Iterator[Share]:
    for part in component.parts:
        if component.name in _ITEMISED:
            yield Share(part.name, getattr(part, memory))
            continue
        for item in part.contributors:
            where = f" of {item.object}" if item.symbol.startswith("(.") and item.object else ""
            yield Share(short_symbol(item.symbol) + where, getattr(item, memory))


def short_symbol(symbol: str) -> str:
    """Without its parameters. Bytes with no symbol keep their label, as "(.rodata)"."""
    from budget.linkmap.names import plain_name  # with the map readers, which a plan can do without

    return symbol if symbol.startswith("(") and not symbol.startswith("(anonymous") else plain_name(symbol)


def _missing_fix(name: str) -> str:
    if name in ("model", "arena"):
        return f"Name its symbol with 'symbols: {{{name}: NAME}}' under the model, or remove the limit."
    if name in TFLM_COMPONENTS:
        return "Check that this firmware links TFLM, or remove the limit."
    if name in COMPONENTS:
        return "Remove the limit."
    return "Check its patterns under 'components:', or remove the limit."
