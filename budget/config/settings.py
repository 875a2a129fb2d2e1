"""The settings of one run, as plain, frozen data."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from budget.config.board import Board
from budget.cores import Core
from budget.errors import BudgetError
from budget.records.limits import Unverified, acceptance
from budget.records.link import Memory
from budget.records.report import Fact
from budget.target import DeclaredOp, Target
from budget.units import Amount, Percent, parse_count, parse_size, parse_time

Optimize = Literal["default", "size"]
# "on" uses CMSIS-NN's typed registrations where they are safe. "shapes" also links only the routines that the
# models' shapes select.
Specialise = Literal["off", "on", "shapes"]

TOTAL, TFLM = "total", "tflm"  # the sums that a limit may name
TFLM_COMPONENTS = ("interpreter", "allocator", "kernels", "resolver", "logging")
COMPONENTS = (*TFLM_COMPONENTS, "model", "arena", "libraries", "application", "reserved", "other")
IN_ARENA = ("interpreter", "kernels", "allocator")  # the components that have a share of the arena
MODEL_FLASH, ARENA_SRAM = ("model", "flash"), ("arena", "sram")  # the limits that need no link
DEFAULT_MARGIN = Percent(10)
# The limits on what only a measurement can show, and how each is read.
RUN_LIMITS = {"stack": parse_size, "time": parse_time, "instructions": parse_count}


class Group(Struct, frozen=True):
    """Models that share generated code."""

    name: str  # the namespace of that code
    models: tuple[str, ...]  # in the order in which they are allocated
    share: tuple[str, ...]  # "resolver", "arena"
    one_at_a_time: bool = False  # they replace each other in the arena


class ArenaPart(Struct, frozen=True):
    """One of the two arrays of a split arena."""

    name: str  # one of PARTS
    size: int | None = None
    section: str | None = None
    region: str | None = None
    symbol: str | None = None


class Model(Struct, frozen=True):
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
    bake: bool = False  # the firmware replays a recording of TFLM, and holds no interpreter for it
    is_ever_baked: bool = False  # for some board or variant, so the application uses its start-up header

    @property
    def has_own_allocator(self) -> bool:
        """Whether its interpreter has an allocator to itself, which its resource variables are on too."""
        is_shared = self.arena_group and not self.arena_group.one_at_a_time
        return not (is_shared or self.separate_variables)

    @property
    def fixed_sizes(self) -> list[int | None]:
        """The size that is set for each array of its arena, or None where the margin decides."""
        return [part.size for part in self.parts] or [self.size]


class Limit(Struct, frozen=True):
    """A ceiling on a size, on a figure of a run, or on growth."""

    kind: str  # a key of `budget.limits.kinds.KINDS`: "size", "region", "growth", or one of RUN_LIMITS
    name: str  # "total", or the name of a component or region
    memory: Memory | None  # None for a region
    amount: Amount
    file: Path | None = None  # None for one from the command line
    line: int | None = None
    only_warns: bool = False  # it is a level of `warn`
    needs_run: bool = False  # only a measurement shows its figure, which `name` then is

    @property
    def keys(self) -> tuple[str, ...]:
        """The way to it from the top of its section of budget.yaml."""
        if self.memory:
            return self.name, self.memory
        return (self.name,) if self.needs_run else ("regions", self.name)

    @property
    def key(self) -> str:
        """Its name as a doubt's subject: "total.flash", "regions.CCM", "stack" or "growth.total.flash"."""
        key = ".".join(self.keys)
        return f"growth.{key}" if self.kind == "growth" else key


def is_op(name: str) -> bool:
    """Whether a limit's name is spelt like a builtin op's."""
    return re.fullmatch(r"[A-Z][A-Z0-9_]+", name) is not None


class Component(Struct, frozen=True):
    """A component of the user's own: whatever matches one of these shell-style patterns."""

    name: str
    objects: tuple[str, ...] = ()  # "drivers/*.o": matched against the end of the path, at a folder boundary
    archives: tuple[str, ...] = ()  # "libfreertos.a", likewise
    symbols: tuple[str, ...] = ()  # "dsp::*": matched against the name without its parameters


def reserved_ops(models: Iterable[Model]) -> tuple[str, ...]:
    """Return the ops that any of these models reserves for its successors, sorted, each once."""
    return tuple(sorted({op for model in models for op in model.reserve_ops}))


class Measuring(Struct, frozen=True):
    """How models are run on the user's own library."""

    library: Path | None = None
    cxx: str = "arm-none-eabi-g++"
    sources: tuple[Path, ...] = ()  # the user's kernels: source files, objects or archives
    include: tuple[Path, ...] = ()
    flags: tuple[str, ...] = ()
    max_instructions: int | None = None  # after which one node counts as stuck
    results: Path | None = None  # a stored report of `budget measure`, which takes the place of a run
    is_from_build: bool = False  # the library and its flags are the build's own; it may not be built yet


class Config(Struct, frozen=True):
    """The settings of one command: budget.yaml, with the flags applied and the board looked up."""

    path: Path | None = None
    board: Board | None = None
    core: Core | None = None  # the board's, unless overridden
    target: Target = Target()
    logging: bool = True
    optimize: Optimize = "default"
    tflm: Path | None = None  # the user's TFLM tree
    table: Path | None = None  # their forecast table, or a library to make one from
    specialise: Specialise = "on"
    models: tuple[Model, ...] = ()
    ops: Mapping[str, DeclaredOp] = {}
    components: tuple[Component, ...] = ()
    limits: tuple[Limit, ...] = ()  # of every kind, with the warning levels and the board's own
    boards: tuple[Board, ...] = ()  # the catalogue and the user's own
    baseline: Path | None = None  # an earlier report or map
    measure: Measuring = Measuring()
    limits_set_aside: bool = False  # the file has limits, but for other models than these
    strict: bool = False  # what is unverified fails
    accept: tuple[str, ...] = ()  # what may stay unverified: whole kinds, and KIND:SUBJECT
    # The value of each setting that the user left to a default or to the build.
    assumed: Mapping[str, object] = {}
    read: tuple[Fact, ...] = ()  # what the build shows
    contradictions: tuple[Fact, ...] = ()  # what it shows against a setting
    watched: tuple[Path, ...] = ()  # the files that were looked for
    run: bool = True  # the gate runs the firmware
    unchosen: tuple[str, ...] = ()  # the boards that the file has settings for, if no board is in use
    warn_share: Limit | None = None  # its amount is the share of each limit from which there is a warning
    label: str | None = None
    variant: str | None = None  # the kind of build whose settings apply, as the file spells it
    variants: tuple[str, ...] = ()  # those that the file has for this board, or for every board
    build: Path | None = None  # the Zephyr build folder that was read
    is_host: bool = False  # that build is for a PC, so it gets code, and nothing is held to a limit

    def is_stated(self, name: str) -> bool:
        """Whether the user gave this setting, or a program has changed it since. Most are the target's."""
        value = getattr(self.target if hasattr(self.target, name) else self, name)
        return name not in self.assumed or self.assumed[name] != value

    def accepts(self, doubt: Unverified) -> bool:
        """Whether the user lets this doubt pass, for its subject or with its whole kind."""
        return doubt.kind in self.accept or acceptance(doubt.kind, doubt.subject) in self.accept

    def owners(self, kind: str) -> dict[str, tuple[Model, ...]]:
        """Return the name of each resolver, arena or model array, with the models that it serves."""
        if kind == "routines":
            return {"budget": self.models} if self.specialise == "shapes" and self.models else {}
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
    def allows_typed_kernels(self) -> bool:
        """Whether a resolver may register CMSIS-NN's kernels for one data type."""
        return self.specialise != "off"

    @property
    def enforced(self) -> tuple[Limit, ...]:
        """The limits that can fail a check."""
        return tuple(limit for limit in self.limits if not limit.only_warns)

    @property
    def has_run_limits(self) -> bool:
        """Whether some limit can only be checked against a measurement."""
        return any(limit.needs_run for limit in self.enforced)

    @property
    def reads_library(self) -> bool:
        """Whether some model's figures and code come from running TFLM's library."""
        return any(model.bake or (model.measured and not self.measure.results) for model in self.models)

    @property
    def runs_interpreter(self) -> bool:
        """Whether the gate runs an interpreter in the firmware, whose functions LTO then has to keep.

        Baked models need none, and keeping its functions would link all of it.
        """
        return self.run and not (self.models and all(model.bake for model in self.models))

    def limits_of(self, *kinds: str) -> tuple[Limit, ...]:
        """Return the enforced limits of these kinds."""
        return tuple(limit for limit in self.enforced if limit.kind in kinds)

    def only_for(self, kind: str, owner: str) -> "Config":
        """Return the settings with just the models that one resolver, arena or model array serves.

        A baked model keeps those that share its arena, since they decide where its state lies.
        """
        own = self.owners(kind)[owner]
        group = own[0].arena_group if own[0].bake and kind in ("model", "startup") else None
        return replace(self, models=self.owners("arena").get(group.name, own) if group else own)

    def without_limits(self) -> "Config":
        """Return the settings with no limits, no warning levels and no baseline."""
        return replace(self, limits=(), baseline=None, warn_share=None)

    def require_models(self) -> None:
        """Raise BudgetError if the settings list no model."""
        if not self.models:
            fix = "Name a .tflite file, or list it under 'models:' in budget.yaml."
            raise BudgetError("no model is given", file=self.path, fix=fix)

    def limit(self, name: str, memory: Memory) -> Limit | None:
        """Return the limit on the size of the total or of a component, if there is one."""
        return next(
            (each for each in self.limits_of("size") if (each.name, each.memory) == (name, memory)), None
        )
