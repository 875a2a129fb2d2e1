"""Which cores can be emulated, and whether a library's code fits one."""

from collections.abc import Mapping
from pathlib import Path

from budget.cores import CORES, Core, core_of
from budget.errors import BudgetError

ARM_CORES = tuple(core.name for core in CORES.values() if core.emulated_as)


def cpu_for(core: str) -> str:
    """Return the machine's model for the core of an `Executable`."""
    return CORES[core].emulated_as if core in ARM_CORES else core


def emulated_cpu(core: Core) -> str:
    """Return the machine's model for a core that a library is to be measured on, or refuse the core."""
    if not core.emulated_as:
        why = "the emulator has no Helium (MVE) instructions" if core.is_arm else "it is not a Cortex-M"
        raise BudgetError(
            f"{core.name} cannot be emulated: {why}",
            fix=f"'budget arena' computes its arena. These can be measured: {', '.join(ARM_CORES)}.",
        )
    return core.emulated_as


def check_attributes(attributes: Mapping[str, int], core: Core, library: Path) -> None:
    """Refuse a library whose code the core cannot run. `attributes` are Arm's, of a program that links it."""
    built_for, own = core_of("EM_ARM", attributes), core.architecture
    assert own
    if not (built_for and built_for.architecture):
        needs = "another kind of processor than a Cortex-M"
    elif built_for.architecture.name not in (own.name, *own.includes):
        needs = f"Arm{built_for.architecture.name}"
    elif attributes.get("TAG_FP_ARCH") and not core.fpu:
        needs = "a floating-point unit"
    else:
        return
    raise BudgetError(
        f"the library's code needs {needs}, which {core.name} does not have",
        file=library,
        fix="Name the board or --core that it was built for. Helium code cannot be emulated.",
    )
