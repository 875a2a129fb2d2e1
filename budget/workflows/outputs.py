"""Each generated file, with the files and settings that it depends on. Every build front reads this."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from msgspec.structs import replace

from budget.config import Config
from budget.config.settings import Model
from budget.names import ROUTINES_OPTIONS, ROUTINES_SOURCE, Names
from budget.records.link import PARTS

if TYPE_CHECKING:
    from budget.tflm.tree import TflmTree

KINDS = ("resolver", "arena", "model")
ROUTINES = "routines"  # come with the resolver, under 'specialise: shapes'
STARTUP = "startup"  # only on request
EVERY_KIND = (*KINDS, ROUTINES, STARTUP)


class Output(NamedTuple):
    """One kind of file, for one model or for the group that shares it."""

    kind: str
    name: str
    models: tuple[Model, ...]
    files: tuple[str, ...]
    reads: tuple[Path, ...]  # besides the models

    @property
    def is_measured(self) -> bool:
        """Whether it is made from a measurement."""
        return self.kind in ("arena", STARTUP) and self.models[0].measured

    @property
    def is_baked(self) -> bool:
        """Whether it is made from a baked model."""
        return self.kind in ("arena", "model", STARTUP) and any(model.bake for model in self.models)


def outputs(config: Config, tree: TflmTree | None) -> Iterator[Output]:
    """Yield each file that can be generated for these settings."""
    for kind in EVERY_KIND:
        for name, models in config.owners(kind).items():
            reads = list(_deciding_files(models, config))
            if tree and kind in ("resolver", "arena", STARTUP):
                reads.insert(0, tree.resolver_header)
            output = Output(kind, name, models, _files(kind, Names(name)), tuple(reads))
            yield output._replace(reads=(*reads, *_baking_files(config, tree))) if output.is_baked else output


def generating_settings(config: Config) -> Config:
    """Return the settings that a generated file may depend on: all, but for a few that cannot matter.

    A setting too many costs only time, since a file that comes out the same is not written again.
    """
    on_arenas = (limit for limit in config.limits_of("size") if limit.name in ("arena", *PARTS))
    limits = tuple(replace(limit, line=None) for limit in on_arenas)
    return replace(config, label=None, baseline=None, limits=limits, warn_share=None)


def _files(kind: str, names: Names) -> tuple[str, ...]:
    return {
        "resolver": (names.resolver_header,),
        "arena": (names.arena_header,),
        "model": (names.model_header, names.model_source),
        ROUTINES: (ROUTINES_SOURCE, ROUTINES_OPTIONS),
        STARTUP: (names.startup_header,),
    }[kind]


def _deciding_files(models: tuple[Model, ...], config: Config) -> Iterator[Path]:
    """Yield the files that decide how the models are shrunk."""
    # A stored measurement can hold a model to the way in which it was shrunk then.
    stored = config.measure.results
    if stored and stored.is_file() and any(model.shrink for model in models):
        yield stored


def _baking_files(config: Config, tree: TflmTree | None) -> Iterator[Path]:
    """Yield the files that baking reads, besides the models and TFLM's headers."""
    if library := config.measure.library or (tree and tree.find_library()):
        yield library
    yield from measured_files(config)
    # Models that share an arena decide where each other's state lies.
    yield from (model.path for model in config.models if model.bake and model.arena_group)


def measured_files(config: Config) -> list[Path]:
    """Return the files that a measurement reads, besides the models and the library."""
    return [*config.measure.sources, *(file for model in config.models for file in model.inputs)]


def measured_settings(config: Config) -> dict[str, Any]:
    """Return all that a measurement depends on, besides its files."""
    return {
        "models": [
            (m.name, m.path, m.shrink, m.overlap, m.bake, m.model_symbol, m.inputs) for m in config.models
        ],
        "build": [config.core, config.target, config.logging, config.specialise, config.tflm],
        "ops": config.ops,
        "measure": replace(config.measure, results=None),
        "clock": config.board and config.board.clock,
    }
