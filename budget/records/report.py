"""The report that every workflow returns."""

from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from budget.records.change import Change
from budget.records.forecast import Advice, Build, CostRow, FitRow
from budget.records.history import HistoryRow, build_name
from budget.records.limits import Failure, Unverified, Verdict
from budget.records.link import Bank, ComponentRow, Contributor, Part, RegionUse, Total
from budget.records.models import ModelRow, ShrinkRow
from budget.records.remedy import Remedy
from budget.records.why import Explanation
from budget.target import Target


class Fact(Struct, frozen=True):
    """A setting, as the build shows it."""

    name: str
    value: str
    source: str


class Setup(Struct, frozen=True):
    """What the figures were made from, and for."""

    target: Target
    board: str | None = None
    core: str | None = None
    logging: bool = True
    optimize: str = "default"
    config: str | None = None
    map: str | None = None  # the file's name without its folder, so that a cached report stays true
    linker: str | None = None
    read: tuple[Fact, ...] = ()  # what was taken from the build, or confirmed by it
    variant: str | None = None


class FileRow(Struct, frozen=True):
    """A file that a command wrote or checked, and the state that it is in."""

    path: str
    status: str  # "written", "current", "stale" or "missing"


class BoardRow(Struct, frozen=True):
    """A board as `budget boards` lists it. Its clock is in hertz, and its memories are in bytes."""

    name: str
    title: str
    core: str | None
    clock: int | None
    flash: int
    sram: int
    banks: tuple[Bank, ...]
    source: str
    note: str = ""


class BuildRow(Struct, frozen=True):
    """The summary of one build, in a report that combines several."""

    name: str  # that of its board and variant, if that tells the builds apart
    ok: bool
    total: Total | None = None
    change: Total | None = None  # against its baseline
    arena: int | None = None  # what its models' headers declare
    components: tuple[ComponentRow, ...] = ()  # without their parts
    limits: tuple[Verdict, ...] = ()
    failures: tuple[str, ...] = ()
    unverified: tuple[Unverified, ...] | None = None
    warnings: tuple[Verdict, ...] = ()
    causes: tuple[Failure, ...] | None = None  # these two as in a report
    remedy: Remedy | None = None


class Report(Struct, frozen=True):
    """The result of a workflow. A part that does not apply to a workflow is None."""

    setup: Setup | None = None
    models: tuple[ModelRow, ...] | None = None
    regions: tuple[RegionUse, ...] | None = None
    total: Total | None = None
    components: tuple[ComponentRow, ...] | None = None
    limits: tuple[Verdict, ...] | None = None
    files: tuple[FileRow, ...] | None = None
    boards: tuple[BoardRow, ...] | None = None
    shrink: ShrinkRow | None = None
    notes: tuple[str, ...] = ()  # plain information
    failures: tuple[str, ...] = ()  # each broken limit, and whatever else fails the gate
    change: Change | None = None  # against a baseline
    builds: tuple[BuildRow, ...] | None = None
    why: Explanation | None = None
    forecast: Build | None = None  # the TFLM build that the `forecast` figures assume
    advice: tuple[Advice, ...] | None = None
    fits: tuple[FitRow, ...] | None = None
    costs: tuple[CostRow, ...] | None = None
    causes: tuple[Failure, ...] | None = None  # what each of `failures` was worded from
    unverified: tuple[Unverified, ...] | None = None  # None where nothing was judged
    needed: Total | None = None  # `total`, without external memory and what only fills a region
    warnings: tuple[Verdict, ...] | None = None  # each warning level that is passed, where no limit is broken
    label: str | None = None  # the user's name for this report, such as its commit
    history: tuple[HistoryRow, ...] | None = None  # of several reports, the oldest first
    remedy: Remedy | None = None  # where a limit is broken or a memory overflows

    @property
    def ok(self) -> bool:
        """Whether nothing failed. Something may still be unverified."""
        return not self.failures

    @property
    def build(self) -> str:
        """The name of its board and variant together. Empty if it has neither."""
        return build_name(self.setup.board, self.setup.variant) if self.setup else ""

    @property
    def need(self) -> Total | None:
        """What the firmware needs. A report of the first release has only the linker's total."""
        return self.needed or self.total

    @property
    def doubts(self) -> tuple[Unverified, ...]:
        """What is unverified, and not accepted."""
        return tuple(item for item in self.unverified or () if not item.accepted)

    @property
    def outcome(self) -> Literal["failed", "unverified", "passed"]:
        """The verdict in one word. A failure outweighs whatever is unverified."""
        # The first release had no such items, but did have limits that it could not check.
        is_unchecked = self.unverified is None and any(v.ok is None for v in self.limits or ())
        if self.failures:
            return "failed"
        return "unverified" if self.doubts or is_unchecked else "passed"

    def symbols(self) -> Iterator[tuple[str, Part, Contributor]]:
        """Yield each symbol, with its component's name and its part."""
        rows = self.components or ()
        return ((row.name, part, item) for row in rows for part in row.parts for item in part.contributors)

    @property
    def arena_size(self) -> int | None:
        """What the models' headers declare in all, a shared arena counted once. None if one is not known."""
        arenas = [(model.name, model.arena) for model in self.models or ()]
        if not arenas or not all(arena for _, arena in arenas):
            return None
        return sum({arena.group or name: arena.size for name, arena in arenas if arena}.values())
