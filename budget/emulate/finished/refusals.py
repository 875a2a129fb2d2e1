"""Why a firmware cannot be run at all."""

import re

from budget.cores import V8, V8_1
from budget.emulate.cores import ARM_CORES
from budget.emulate.finished.names import Names
from budget.files import MIB
from budget.linkmap.executable import RISCV, XTENSA, Executable
from budget.records.limits import Unverified
from budget.symbols import EON_INVOKE

_MOST_MEMORY = 192 * MIB
_MOST_SEGMENTS = 256
# DLS and the CSEL family, which compilers for Armv8.1-M use throughout. A constant may look like one.
_NEW_INSTRUCTIONS, _BY_CHANCE = re.compile(rb"[\x40-\x4c]\xf0\x01\xe0|[\x50-\x5f]\xea.[\x80-\xbf]"), 8
_UNPACKERS = re.compile(r"__decompress\d*|__iar_data_init\d*")
HELIUM = f"Arm{V8_1.name}"  # its calls and prologues can be read, although it cannot be run
OTHERWISE = "Check the arena in another way, and accept this."
KEEP = "With LTO, link with -Wl,@$(budget locate keep)."


def true_core(program: Executable) -> str:
    """Return the program's `core`, or HELIUM if its code shows that its file has left that out."""
    return HELIUM if _is_armv8_1(program) else program.core


def refusal(program: Executable, core: str) -> Unverified | None:
    """Return why the emulator cannot take this program, or None if it can. `core` is its `true_core`."""
    if core not in (*ARM_CORES, RISCV, XTENSA):
        return not_run(f"its code is for {core}, which the emulator lacks")
    if not program.functions:
        return not_run("it has no symbols", "Give the file from before it was stripped.")
    if sum(each.size for each in program.segments) > _MOST_MEMORY or len(program.segments) > _MOST_SEGMENTS:
        return not_run(f"it has more than {_MOST_MEMORY // MIB} MiB of memory, or {_MOST_SEGMENTS} sections")
    if any(_UNPACKERS.fullmatch(name) for name in program.addresses):
        return not_run("its linker has packed its initialised data", "Link it without that compression.")
    return None


def without_interpreter(names: Names) -> Unverified | None:
    """Return why the firmware has no interpreter to run, or None if it has one."""
    if names.constructors and names.allocate:
        return None
    if not names.allocate and names.matching(EON_INVOKE):
        return not_run(
            "Edge Impulse's EON has compiled its model, so it has no interpreter", "Check its map."
        )
    lacking = "the constructor of MicroInterpreter" if names.allocate else "MicroInterpreter::AllocateTensors"
    return not_run(f"{lacking} is not among its functions", f"Check that TFLM is linked. {KEEP}")


def not_run(why: str, fix: str = OTHERWISE) -> Unverified:
    """Return the doubt that says why the firmware could not be run."""
    return Unverified("not-run", f"The firmware could not be run: {why}.", fix, subject="emulator")


def _is_armv8_1(program: Executable) -> bool:
    """Whether code that is taken for Armv8-M holds instructions of Armv8.1-M.

    This is for a file that does not name its architecture. The emulator would misread some other
    instructions.
    """
    if program.core != V8.usual_core:
        return False
    code = (program.read(address, size) for address, size, _ in program.functions)
    return (
        sum(not found.start() & 1 for each in code for found in _NEW_INSTRUCTIONS.finditer(each)) > _BY_CHANCE
    )
