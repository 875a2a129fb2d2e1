"""From BUDGET_ variables to the settings, and from those to the plain facts that declaring targets needs."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, get_args, get_origin

from budget.config import Config, Model, Overrides, load_config
from budget.config.entry import from_flags
from budget.errors import BudgetError, suggest
from budget.names import Names
from budget.scons.memo import package_digest

# One variable for each flag of the command line.
_FIELDS = {f"BUDGET_{field.name.upper()}": field for field in fields(Overrides)}
_CONFIG = "BUDGET_CONFIG"


def load(variables: Mapping[str, Sequence[str]]) -> Config:
    """The settings that these construction variables select."""
    overrides = {}
    for name, items in variables.items():
        if name in _FIELDS:
            overrides[_FIELDS[name].name] = _typed(name, items, _FIELDS[name].type)
        elif name != _CONFIG:
            raise BudgetError(f"unknown construction variable {name}", fix=suggest(name, [_CONFIG, *_FIELDS]))
    path = _typed(_CONFIG, variables[_CONFIG], Path | None) if _CONFIG in variables else None
    return load_config(path, Overrides(**overrides))


def take(config: Config) -> dict[str, Any]:
    """The settings as JSON values, with each generated file and what it depends on."""
    headers = []
    if config.tflm:
        from budget.tflm.tree import TflmTree

        headers.append(str(TflmTree.open(config.tflm).resolver_header))
    config = replace(config, boards=())
    outputs = [
        _output(kind, name, models, config, headers)
        for kind in ("resolver", "arena", "model")
        for name, models in config.owners(kind).items()
    ]
    facts = {
        "config": asdict(config) | {"defines": config.target.defines(config.logging)},
        "outputs": outputs,
        "measurement": _measured(config),
        "tflm_headers": headers,
        "package": package_digest(),
    }
    plain: dict[str, Any] = json.loads(json.dumps(facts, default=str))
    return plain


def _measured(config: Config) -> dict[str, Any]:
    """All that a measurement depends on, besides its files."""
    return {
        "models": [(m.name, m.path, m.shrink, m.model_symbol, m.inputs) for m in config.models],
        "build": [repr(config.core), asdict(config.target), config.logging, config.specialise, config.tflm],
        "ops": {op: asdict(its) for op, its in config.ops.items()},
        "measure": asdict(replace(config.measure, results=None)),
        "clock": config.board and config.board.clock,
    }


def _typed(name: str, items: Sequence[str], annotation: Any) -> Any:
    """`annotation` is `tuple[T, ...]` or `T | None`."""
    kind = get_args(annotation)[0]
    values = [from_flags({name: item}).items()[name].flag() if kind is bool else kind(item) for item in items]
    if get_origin(annotation) is tuple:
        return tuple(values)
    if len(values) != 1:
        raise BudgetError(f"{name} has {len(values)} values", fix="Give it one.")
    return values[0]


def _output(
    kind: str, name: str, models: Sequence[Model], config: Config, headers: Sequence[str]
) -> dict[str, Any]:
    """One kind of file, for one model or for the group of `models` that share it."""
    names, first, limit = Names(name), models[0], config.limit("arena", "sram")
    kernels = {"target": asdict(config.target), "ops": {op: asdict(its) for op, its in config.ops.items()}}
    # A shrunk model differs from one target to the next.
    array = {"section": first.model_section, "shrunk_for": kernels if first.shrink else None}
    arena = {
        **kernels,
        "margin": repr(first.margin),
        "size": first.size,
        "measured": first.measured and _measured(config),
        "shrink": [model.shrink for model in models],
        "section": first.arena_section,
        "limit": limit and (repr(limit.amount), config.board and config.board.capacity("sram")),
    }
    outputs: dict[str, tuple[list[str], dict[str, Any], Sequence[str]]] = {
        "resolver": ([names.resolver_header], {**kernels, "specialise": config.specialise}, headers),
        "arena": ([names.arena_header], arena, headers),
        "model": ([names.model_header, names.model_source], array, ()),
    }
    files, depends, reads = outputs[kind]
    return {
        "name": name,
        "models": [(model.name, model.path) for model in models],
        "kind": kind,
        "files": files,
        "depends": {**depends, "arrays": [(model.name, model.model_symbol) for model in models]},
        "reads": reads,
    }
