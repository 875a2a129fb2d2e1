"""The settings of one run, as plain, frozen data."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import field, replace
from pathlib import Path
from typing import Literal

from budget.config.board import Board, Core
from budget.errors import BudgetError
from budget.frozen import frozen
from budget.records.link import Memory
from budget.records.report import Fact
from budget.target import DeclaredOp, Target
from budget.units import Amount, Percent

Optimize = Literal["default", "size"]

TOTAL, TFLM = "total", "tflm"  # the sums that a limit may name
TFLM_COMPONENTS = ("interpreter", "allocator", "kernels", "resolver", "logging")
COMPONENTS = (*TFLM_COMPONENTS, "model", "arena", "libraries", "application", "reserved", "other")
IN_ARENA = ("interpreter", "kernels", "allocator")  # the components that have a share of the arena
MODEL_FLASH, ARENA_SRAM = ("model", "flash"), ("arena", "sram")  # the limits that need no link
DEFAULT_MARGIN = Percent(10)


@frozen
class Group:
    """Models that share generated code."""

    name: str  # the namespace of that code
    models: tuple[str, ...]  # in the order in which they are allocated
    share: tuple[str, ...]  # "resolver", "arena"
    one_at_a_time: bool = False  # they replace each other in the arena


@frozen
class ArenaPart:
    """One of the two arrays of a split arena."""

    name: str  # one of PARTS
    size: int | None = None
    section: str | None = None
    region: str | None = None
    symbol: str | None = None


@frozen
class Model:
    """One model of the firmware."""

    name: str  # a C++ identifier: the namespace of its generated code
    path: Path
    margin: Amount = DEFAULT_MARGIN  # added to the minimum arena
    size: int | None = None  # a fixed arena, instead of the margin
    model_symbol: str | None = None  # where the firmware does not use the generated names
    arena_symbol: str | None = None
    model_section: str | None = None  # the linker section for the generated array
    arena_section: str | None = None
    measured: bool = False  # the arena's minimum is measured on the user's library, not computed
    inputs: tuple[Path, ...] = ()  # to measure with: raw bytes, one file for each input
    shrink: bool = False  # every workflow gets the shrunk model in place of the file's
    resolver_group: Group | None = None
    arena_group: Group | None = None  # the arena's settings above are then the group's
    separate_variables: bool = False  # the table of resource variables is on another allocator
    overlap: bool = False  # in the shrunk model, outputs may overwrite inputs that are dead
    arena_region: str | None = None  # where the arena has to lie
    stack: int | str | None = None  # the size or the symbol of the stack that inference runs on
    parts: tuple[ArenaPart, ...] = ()  # of its arena, if that is split
    reserve_ops: tuple[str, ...] = ()  # registered too, for the models that will replace it
    linked: bool = True  # the firmware holds it, and does not load it from elsewhere


@frozen
class Limit:
    """A ceiling on the total, on a component or on a memory region."""

    name: str  # "total", or the name of a component or region
    memory: Memory | None  # None for a region
    amount: Amount
    file: Path | None = None  # None for one from the command line
    line: int | None = field(default=None, compare=False, repr=False)  # moving a limit changes nothing
    kind: str = ""  # a key of `budget.limits.KINDS`. `Config.all_limits` fills it in


def is_op(name: str) -> bool:
    """Whether a limit's name is spelt like a builtin op's."""
    return re.fullmatch(r"[A-Z][A-Z0-9_]+", name) is not None


@frozen
class Component:
    """A component of the user's own: whatever matches one of these shell-style patterns."""

    name: str
    objects: tuple[str, ...] = ()  # "drivers/*.o": matched against the end of the path, at a folder boundary
    archives: tuple[str, ...] = ()  # "libfreertos.a", likewise
    symbols: tuple[str, ...] = ()  # "dsp::*": matched against the name without its parameters


def reserved_ops(models: Iterable[Model]) -> tuple[str, ...]:
    return tuple(sorted({op for model in models for op in model.reserve_ops}))


@frozen
class Measuring:
    """How models are run on the user's own library."""

    library: Path | None = None
    cxx: str = "arm-none-eabi-g++"
    sources: tuple[Path, ...] = ()  # the user's kernels: source files, objects or archives
    include: tuple[Path, ...] = ()
    flags: tuple[str, ...] = ()
    max_instructions: int | None = None  # after which one node counts as stuck
    results: Path | None = None  # a stored report of `budget measure`, which takes the place of a run


@frozen
class Config:
    """budget.yaml, with the flags applied and the board looked up."""

    path: Path | None = None
    board: Board | None = None
    core: Core | None = None  # the board's, unless overridden
    target: Target = field(default_factory=Target)
    logging: bool = True
    optimize: Optimize = "default"
    tflm: Path | None = None  # the user's TFLM tree
    table: Path | None = None  # their forecast table, or a library to make one from
    specialise: bool = True  # use CMSIS-NN's type-specialised registrations where they are safe
    models: tuple[Model, ...] = ()
    ops: Mapping[str, DeclaredOp] = field(default_factory=dict)
    components: tuple[Component, ...] = ()
    limits: tuple[Limit, ...] = ()  # with the board's own merged in
    boards: tuple[Board, ...] = ()  # the catalogue and the user's own
    growth: tuple[Limit, ...] = ()  # limits on the change against `baseline`; a percentage is of its figure
    baseline: Path | None = None  # an earlier report or map
    measure: Measuring = field(default_factory=Measuring)
    run_limits: tuple[Limit, ...] = ()  # on "stack" and "instructions", which need a measurement
    limits_set_aside: bool = False  # the file has limits, but for other models than these
    strict: bool = False  # what is unverified fails
    accept: tuple[str, ...] = ()  # but for these kinds
    shapes: bool = False  # link only the CMSIS-NN routines that the models' shapes select
    # The value of each setting that the user left to a default or to the build.
    assumed: Mapping[str, object] = field(default_factory=dict, compare=False, repr=False)
    read: tuple[Fact, ...] = ()  # what the build shows
    contradictions: tuple[Fact, ...] = ()  # what it shows against a setting
    watched: tuple[Path, ...] = field(default=(), compare=False, repr=False)  # the files that were looked for
    run: bool = False  # the gate runs the firmware's own TFLM
    unchosen: tuple[str, ...] = ()  # the boards that the file has settings for, if no board is in use
    warn: tuple[Limit, ...] = ()  # levels on size and on a run, which warn and do not fail
    warn_share: Limit | None = None  # its amount is the share of each limit from which there is a warning
    label: str | None = None

    def is_stated(self, name: str) -> bool:
        """Whether the user gave this setting, or a program has changed it since. Most are the target's."""
        value = getattr(self.target if hasattr(self.target, name) else self, name)
        return name not in self.assumed or self.assumed[name] != value

    def owners(self, kind: str) -> dict[str, tuple[Model, ...]]:
        """The name of each resolver, arena or model array, with the models that it serves."""
        if kind == "routines":
            return {"budget": self.models} if self.shapes and self.models else {}
        by_name = {model.name: model for model in self.models}
        owners = {}
        for model in self.models:
            group = {"resolver": model.resolver_group, "arena": model.arena_group}.get(kind)
            # Shared code that was made for only some of its models would be too small for the firmware.
            if group and set(group.models) <= by_name.keys():
                owners[group.name] = tuple(by_name[name] for name in group.models)
            else:
                owners[model.name] = (model,)
        return owners

    @property
    def all_limits(self) -> tuple[Limit, ...]:
        """The limits on size, on a run and on growth, each with its kind."""
        return (
            *(replace(limit, kind="size" if limit.memory else "region") for limit in self.limits),
            *(replace(limit, kind=limit.name) for limit in self.run_limits),
            *(replace(limit, kind="growth") for limit in self.growth),
        )

    def without_limits(self) -> "Config":
        return replace(self, limits=(), run_limits=(), growth=(), baseline=None, warn=(), warn_share=None)

    def require_models(self) -> None:
        if not self.models:
            fix = "Name a .tflite file, or list it under 'models:' in budget.yaml."
            raise BudgetError("no model is given", file=self.path, fix=fix)

    def limit(self, name: str, memory: Memory) -> Limit | None:
        return next((limit for limit in self.limits if (limit.name, limit.memory) == (name, memory)), None)
