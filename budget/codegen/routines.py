"""The source and the linker's options that keep unreachable routines out of a link."""

from collections.abc import Sequence

from budget.codegen.text import BANNER, MARK
from budget.names import ROUTINES_OPTIONS, TRAP_PREFIX
from budget.tflm.backends.cmsis_nn.routines import BUILD, CONDITION


def routines_source(unreached: Sequence[str]) -> str:
    """Return C++ with a trap for each routine that no model reaches.

    The library's own code still chooses, so a wrong list cannot go unseen.
    """
    if not unreached:
        return f"{BANNER}\n/* No routine can be left out. */\n"
    traps = "".join(f"void {TRAP_PREFIX}{name}() {{ __builtin_trap(); }}\n" for name in unreached)
    return f"""{BANNER}
/* No model reaches these routines. Link with @{ROUTINES_OPTIONS}, and each call of one comes here instead. */
#if !({CONDITION})
#error "'specialise: shapes' chose the routines of {BUILD}. Check the board in budget.yaml."
#endif

extern "C" {{
{traps}}}
"""


def routines_options(unreached: Sequence[str]) -> str:
    """Return a response file that has the link send each call of an unreached routine to its trap.

    Such a file can hold no comment, so its mark is an idle option. With --cref, the map shows whether any
    code but TFLM's calls CMSIS-NN.
    """
    options = [f'"-Wl,--wrap={MARK}"', *(f"-Wl,--wrap={name}" for name in unreached)]
    if unreached:
        options.append("-Wl,--cref")
    return "".join(f"{option}\n" for option in options)
