"""What a library's objects say about the toolchain that built them, and where its C library is."""

import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from budget.cores import Core
from budget.errors import printable

_GCC = "arm-none-eabi-gcc"
_SECONDS = 20
# In the order of a link with --specs=nano.specs --specs=nosys.specs.
_NEWLIB_NANO = ("libstdc++_nano.a", "libm.a", "libgcc.a", "libc_nano.a", "libnosys.a")
C_LIBRARY = re.compile(r"lib[cg]([-_]\w+)?\.a|lib(picolib|c_v\d)\w*\.a|c_\w+\.[lb]|dl\d\w*\.a")

_SIZE_GOALS, _SMALL_ENUMS = (3, 4), 1  # values of Arm's attributes


def is_for_size(attributes: Mapping[str, object]) -> bool:
    """Whether an object's Arm build attributes say that it was optimised for size."""
    return attributes.get("TAG_ABI_OPTIMIZATION_GOALS") in _SIZE_GOALS


def uses_short_enums(attributes: Mapping[str, object]) -> bool:
    """Whether an object's Arm build attributes say that each enum is as small as its values allow."""
    return attributes.get("TAG_ABI_ENUM_SIZE") == _SMALL_ENUMS


def compiler_name(comment: str) -> str:
    """Return a short name for an object's compiler: `GCC 12.2.1` for `GCC: (15:12.2.rel1-1) 12.2.1 20221205`.

    Any other compiler's comment is only cut short.
    """
    gcc = re.fullmatch(r"GCC: .*\) (\d+\.\d+\.\d+).*", comment)
    return f"GCC {gcc[1]}" if gcc else printable(comment, 60)


def link_libraries(core: Core | None, given: Sequence[Path]) -> tuple[str, list[Path]]:
    """Return the C library's name, or "" if none is found, and the archives to link.

    Those are `given`, and then newlib-nano unless they hold a libc.
    """
    if own := next((path.name for path in given if C_LIBRARY.fullmatch(path.name)), None):
        return own, list(given)
    compiler = shutil.which(_GCC)
    if not (compiler and core and core.is_arm):
        return "", list(given)
    found = [path for name in _NEWLIB_NANO if (path := _locate(compiler, core, name))]
    if not any(C_LIBRARY.fullmatch(path.name) for path in found):
        return "", list(given)
    return "newlib-nano", [*given, *found]


def _locate(compiler: str, core: Core, name: str) -> Path | None:
    try:
        command = [compiler, *core.flags, f"-print-file-name={name}"]
        answer = subprocess.run(command, capture_output=True, text=True, timeout=_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return None
    path = Path(answer.stdout.strip())
    return path if path.is_absolute() and path.is_file() else None
