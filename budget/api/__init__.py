"""The workflows. SCons, the command line and Python scripts all call these, and get the same report.

    arena(config) -> Report
    generate(config, out, *, kinds=KINDS, check=False, depfile=None) -> Report
    render_sources(config, kinds=KINDS) -> dict[str, str]
    check(config, map_path, elf=None, *, tflm_absent=False) -> Report
    plan(config, map_path=None, elf=None, *, how_to_link=HOW_TO_LINK) -> Report
    plan_boards(configs) -> Report
    calibrate(library, out, *, core=None, tflm_version="", with_libraries=()) -> Report
    explain(config, *, plan=True, address=None, base=None, map_path=None) -> Report
    measure(config, *, arena_only=False) -> Report
    shrink(config, out) -> Report
    diff(config, old, new) -> Report
    why(name, map_path, elf=None) -> Report
    combine(report_paths) -> Report
    boards(config, *, only_chosen=False) -> Report
    init(folder=".", overrides=None, *, map_path=None, elf=None, headroom="10%") -> Report

Each is imported on first use, so that no workflow pays for the libraries of another.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from budget.api.calibrating import calibrate
    from budget.api.checking import check
    from budget.api.combining import combine
    from budget.api.diffing import diff
    from budget.api.explaining import explain
    from budget.api.generating import generate, render_sources
    from budget.api.listing import boards
    from budget.api.measuring import measure
    from budget.api.planning import plan
    from budget.api.shrinking import shrink
    from budget.api.sizing import arena
    from budget.api.starting import init
    from budget.api.surveying import plan_boards
    from budget.api.tracing import why

__all__ = [
    "arena",
    "boards",
    "calibrate",
    "check",
    "combine",
    "diff",
    "explain",
    "generate",
    "init",
    "measure",
    "plan",
    "plan_boards",
    "render_sources",
    "shrink",
    "why",
]

_MODULES = {
    "arena": "sizing",
    "boards": "listing",
    "calibrate": "calibrating",
    "check": "checking",
    "combine": "combining",
    "diff": "diffing",
    "explain": "explaining",
    "measure": "measuring",
    "generate": "generating",
    "init": "starting",
    "plan": "planning",
    "plan_boards": "surveying",
    "render_sources": "generating",
    "why": "tracing",
    "shrink": "shrinking",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
