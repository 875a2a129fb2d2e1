"""The workflows. SCons, the command line and Python scripts all call these, and get the same report.

Each is imported on first use, so that no workflow pays for the libraries of another.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from budget.workflows.arena import arena
    from budget.workflows.boards import boards
    from budget.workflows.calibrate import calibrate
    from budget.workflows.check import check
    from budget.workflows.diff import diff
    from budget.workflows.explain import explain
    from budget.workflows.generate import generate, render_sources
    from budget.workflows.history import history
    from budget.workflows.init.create import init, write_schema
    from budget.workflows.init.update import update_limits
    from budget.workflows.measure import measure, measure_firmware
    from budget.workflows.plan import plan
    from budget.workflows.plan_boards import plan_boards
    from budget.workflows.report import combine
    from budget.workflows.shrink import shrink
    from budget.workflows.why import why

__all__ = [
    "arena",
    "boards",
    "calibrate",
    "check",
    "combine",
    "diff",
    "explain",
    "generate",
    "history",
    "init",
    "measure",
    "measure_firmware",
    "plan",
    "plan_boards",
    "render_sources",
    "shrink",
    "update_limits",
    "why",
    "write_schema",
]

# The others are in modules of their own names.
_MODULES = {
    "combine": "report",
    "init": "init.create",
    "measure_firmware": "measure",
    "render_sources": "generate",
    "update_limits": "init.update",
    "write_schema": "init.create",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"budget.workflows.{_MODULES.get(name, name)}"), name)

    def __dir__():
        return __all__
