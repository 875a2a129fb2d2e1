"""From BUDGET_ variables to the settings, and from those to the plain facts that declaring targets needs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from budget.config import Config, Overrides, load_config
from budget.config.entry import from_flags
from budget.config.overrides import SETTINGS, value_type
from budget.errors import BudgetError, suggest
from budget.installed import package_digest
from budget.scons.cache import stamp
from budget.workflows.needs import build_needs
from budget.workflows.outputs import generating_settings, measured_files, measured_settings, outputs

# One variable for each flag of the command line.
_FIELDS = {f"BUDGET_{name.upper()}": name for name in SETTINGS}
_CONFIG = "BUDGET_CONFIG"
PATH_VARIABLES = [_CONFIG, *(variable for variable, name in _FIELDS.items() if value_type(name)[0] is Path)]


def load(variables: Mapping[str, Sequence[str]]) -> Config:
    """Return the settings that these construction variables select."""
    overrides = {}
    for name, items in variables.items():
        if name in _FIELDS:
            overrides[_FIELDS[name]] = _typed(name, items, *value_type(_FIELDS[name]))
        elif name != _CONFIG:
            raise BudgetError(f"unknown construction variable {name}", fix=suggest(name, [_CONFIG, *_FIELDS]))
    path = _typed(_CONFIG, variables[_CONFIG], Path, False) if _CONFIG in variables else None
    return load_config(path, Overrides(**overrides))


def take(config: Config) -> dict[str, Any]:
    """Return the settings as JSON values, with each generated file and what it depends on."""
    tree, needs = None, build_needs(config)
    watched = (*config.watched, needs.library) if needs.library else config.watched
    config = replace(config, boards=(), watched=(), assumed={})
    if config.tflm:
        from budget.tflm.tree import TflmTree

        tree = TflmTree.open(config.tflm)
    facts = {
        "config": config,
        "defines": config.target.defines(config.logging),
        "needs": needs._asdict(),
        "core_flags": config.core.flags if config.core else (),
        "runs_interpreter": config.runs_interpreter,
        "has_run_limits": config.has_run_limits,
        "generating": generating_settings(config),
        "outputs": [
            each._asdict()
            | {"models": [(m.name, m.path) for m in each.models], "is_measured": each.is_measured}
            for each in outputs(config, tree)
        ],
        "measurement": measured_settings(config),
        "measured_files": measured_files(config),
        "tflm_headers": sorted({file for each in outputs(config, tree) for file in each.reads}),
        "watched": [[file, stamp(file)] for file in watched],
        "package": package_digest(),
    }
    plain: dict[str, Any] = msgspec.to_builtins(facts, enc_hook=str)
    return plain


def _typed(name: str, items: Sequence[str], kind: Any, is_list: bool) -> Any:
    values = [from_flags({name: item}).items()[name].flag() if kind is bool else kind(item) for item in items]
    if is_list:
        return tuple(values)
    if len(values) != 1:
        raise BudgetError(f"{name} has {len(values)} values", fix="Give it one.")
    return values[0]
