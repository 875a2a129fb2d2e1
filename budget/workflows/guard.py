"""Refuse to write an output over an input, or over a file of the user's build."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from budget.config import Config
from budget.errors import BudgetError
from budget.files import is_same_file, is_stream, peek

_BUILD_FILE = (
    r"(?i)(gnu)?makefile(\..+)?|cmakelists\.txt|scons(truct|cript)|kconfig|sdkconfig.*|dockerfile|meson\.build"
    r"|build(\.bazel)?|(compile_commands|package|library|cmake\w*presets|budget\.schema)\.json|readme\.md|partitions\.csv"
    r"|.*\.(mk|cmake|ninja|ini|toml|ya?ml|conf|py|sh|bat|lds?|icf|sct|ioc|uvprojx|ewp|cproject|project"
    r"|[chs]|cc|[ch]pp|cxx|hh|inc|ino|map|elf|axf|a|o|lib|bin|hex|uf2)"
)


def check_output(path: Path, inputs: Iterable[Path], flag: str, *, is_model: bool = False) -> None:
    """Raise BudgetError if `path` must not be written. `flag` is the one that named it."""
    if is_stream(path):
        return
    fix = f"Choose another for {flag}."
    if any(is_same_file(path, other) for other in inputs):
        raise BudgetError("this run already uses the file", file=path, fix=fix)
    names = path.name, Path(os.path.realpath(path)).name
    start = peek(path, 8)
    is_tflite = start[4:] == b"TFL3"
    if (
        start
        and not (is_model and is_tflite)
        and (is_tflite or any(re.fullmatch(_BUILD_FILE, name) for name in names))
    ):
        raise BudgetError("this file exists, and is part of your build", file=path, fix=fix)


def input_files(config: Config) -> list[Path]:
    """Return every file that the settings name."""
    measure, of_models = config.measure, (file for m in config.models for file in (m.path, *m.inputs))
    named = config.path, config.table, config.baseline, measure.library, measure.results
    return [*filter(None, named), *measure.sources, *of_models]
