"""Each generated file, with the files and settings that it depends on. Every build front reads this."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from budget.config import Config, Model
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
    settings: dict[str, Any]
    reads: tuple[Path, ...]  # besides the models


def outputs(config: Config, tree: TflmTree | None) -> Iterator[Output]:
    kernels = {"target": asdict(config.target), "ops": {op: asdict(its) for op, its in config.ops.items()}}
    headers = (tree.resolver_header,) if tree else ()
    limits = [
        (limit.name, repr(limit.amount))
        for name in ("arena", *PARTS)
        if (limit := config.limit(name, "sram"))
    ]
    owners = [(kind, name, models) for kind in EVERY_KIND for name, models in config.owners(kind).items()]
    for kind, name, models in owners:
        names, first = Names(name), models[0]
        shrinking = [(model.shrink, model.overlap, model.overlap and config.shapes) for model in models]
        is_traced = kind == ROUTINES or any(model.overlap for model in models)
        deciding = _kernel_sources(config) if is_traced else ()
        # A stored measurement can hold a model to the way in which it was shrunk then.
        stored = config.measure.results
        deciding += (stored,) if stored and stored.is_file() and any(m.shrink for m in models) else ()
        settings: dict[str, Any] = {
            "arrays": [(m.name, m.model_symbol, m.linked, m.reserve_ops) for m in models]
        }
        if kind == "resolver":
            settings |= {**kernels, "specialise": config.specialise, "shrink": shrinking}
            yield Output(kind, name, models, (names.resolver_header,), settings, headers + deciding)
        elif kind == ROUTINES:
            settings |= {**kernels, "shrink": shrinking}
            yield Output(kind, name, models, (ROUTINES_SOURCE, ROUTINES_OPTIONS), settings, deciding)
        elif kind in ("arena", STARTUP):
            settings |= {
                **kernels,
                "margin": repr(first.margin),
                "size": first.size,
                "section": first.arena_section,
            }
            settings["variables"] = [model.separate_variables for model in models]
            settings["shrink"] = shrinking
            settings["measured"] = first.measured and measured_settings(config)
            settings["limit"] = limits and (limits, config.board and config.board.capacity("sram"))
            settings["groups"] = repr((first.resolver_group, first.arena_group, first.parts))
            file = names.arena_header if kind == "arena" else names.startup_header
            yield Output(kind, name, models, (file,), settings, headers + deciding)
        else:
            # A shrunk model differs from one target to the next, and so does the check of an overlapped plan.
            settings |= {**kernels, "section": first.model_section, "shrink": shrinking}
            yield Output(kind, name, models, (names.model_header, names.model_source), settings, deciding)


def _kernel_sources(config: Config) -> tuple[Path, ...]:
    """The files of the tree that decide what its kernels allow."""
    from budget.tflm.backends.overlap import source_files

    return source_files(config.target, config.tflm)


def measured_files(config: Config) -> list[Path]:
    """The files that a measurement reads, besides the models and the library."""
    return [*config.measure.sources, *(file for model in config.models for file in model.inputs)]


def measured_settings(config: Config) -> dict[str, Any]:
    """All that a measurement depends on, besides its files."""
    return {
        "models": [(m.name, m.path, m.shrink, m.overlap, m.model_symbol, m.inputs) for m in config.models],
        "build": [repr(config.core), asdict(config.target), config.logging, config.specialise, config.tflm],
        "ops": {op: asdict(its) for op, its in config.ops.items()},
        "measure": asdict(replace(config.measure, results=None)),
        "shapes": config.shapes,
        "clock": config.board and config.board.clock,
    }
