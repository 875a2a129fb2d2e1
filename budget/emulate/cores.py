"""Which cores can be emulated, and whether a library's code fits one."""

import re
from pathlib import Path
from typing import NamedTuple

from budget.config.board import Core
from budget.errors import BudgetError


class _Emulated(NamedTuple):
    cpu: str  # the machine's model; the M0 stands for the M0+, and the M33 for the M23
    architectures: tuple[str, ...]  # those whose code the real core runs, as readelf names them


_V6 = ("v6-M", "v6S-M")
_V7E = (*_V6, "v7", "v7E-M")
_CORES = {
    "cortex-m0": _Emulated("m0", _V6),
    "cortex-m0plus": _Emulated("m0", _V6),
    "cortex-m3": _Emulated("m3", (*_V6, "v7")),
    "cortex-m4": _Emulated("m4", _V7E),
    "cortex-m4f": _Emulated("m4", _V7E),
    "cortex-m7": _Emulated("m7", _V7E),
    "cortex-m7dp": _Emulated("m7", _V7E),
    "cortex-m23": _Emulated("m33", (*_V6, "v8-M.baseline")),
    "cortex-m33": _Emulated("m33", (*_V7E, "v8-M.baseline", "v8-M.mainline")),
}
ARM_CORES = tuple(_CORES)


def cpu_for(core: str) -> str:
    """The machine's model for the core of an `Executable`."""
    return _CORES[core].cpu if core in _CORES else core


def emulated_cpu(core: Core) -> str:
    if core.name not in _CORES:
        why = "the emulator has no Helium (MVE) instructions" if core.is_arm else "it is not a Cortex-M"
        raise BudgetError(
            f"{core.name} cannot be emulated: {why}",
            fix=f"'budget arena' computes its arena. These can be measured: {', '.join(_CORES)}.",
        )
    return _CORES[core.name].cpu


def check_attributes(attributes: str, core: Core, library: Path) -> None:
    """`attributes` is what `readelf -A` prints for the linked probe."""
    tags = dict(re.findall(r"Tag_(\w+): (.+?)\s*$", attributes, re.MULTILINE))
    architecture = tags.get("CPU_arch")
    if architecture and architecture not in _CORES[core.name].architectures:
        needs = f"Arm{architecture}{' with Helium' if 'MVE_arch' in tags else ''}"
    elif "FP_arch" in tags and "-mfloat-abi=soft" in core.flags:
        needs = "a floating-point unit"
    else:
        return
    raise BudgetError(
        f"the library's code needs {needs}, which {core.name} does not have",
        file=library,
        fix="Name the board or --core that it was built for. Helium code cannot be emulated.",
    )
