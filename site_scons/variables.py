"""The variables of this repository's build: BOARD= and the others."""

from pathlib import Path
from typing import Any

from SCons.Errors import StopError
from SCons.Script import ARGUMENTS, GetLaunchDir, Help

from budget.errors import suggest
from budget.files import expand_home

_VARIABLES = {
    "BOARD": "the board to build for; 'budget boards' lists them (default: the one in budget.yaml)",
    "VARIANT": "one of the variants in budget.yaml, to build into build/<board>-<variant>/",
    "MODEL": "a .tflite file to build in place of the example's",
    "KERNELS": "reference or cmsis-nn: what TFLM was built with (default: as in budget.yaml)",
    "CONFIG": "the file of settings and limits (default: budget.yaml)",
    "TFLM": "your TFLM tree. Without it, the inference code is not linked, but forecast",
    "TFLM_LIB": "your libtensorflow-microlite.a (default: budget.yaml's, or the only one under TFLM)",
    "BASELINE": "an earlier report.json, to show the change and enforce the limits on growth",
    "VERBOSE": "1 prints each command in full",
}
_PATHS = ("MODEL", "CONFIG", "TFLM", "TFLM_LIB", "BASELINE")


def read_variables() -> dict[str, Any]:
    """Each variable by name: its text, its Path, or None where it is not given."""
    lines = "".join(f"  {name + '=':<10} {text}\n" for name, text in _VARIABLES.items())
    Help(f"Builds examples/kws into build/<board>/ and holds it to the budget.\n\n{lines}")
    # SCons itself accepts any name, so BORAD= would quietly build for the default board.
    for name in ARGUMENTS:
        if name not in _VARIABLES:
            raise StopError(f"unknown variable {name}=. {suggest(name, _VARIABLES)}")
    values: dict[str, Any] = {name: ARGUMENTS.get(name) or None for name in _VARIABLES}
    for name in _PATHS:
        if values[name]:
            values[name] = Path(GetLaunchDir(), expand_home(values[name]))
    if values["VERBOSE"] not in (None, "0", "1"):
        raise StopError(f"VERBOSE={values['VERBOSE']} is not understood. Write 0 or 1.")
    return values
