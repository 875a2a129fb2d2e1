"""The rule that a link whose routines were narrowed to some shapes can still run its models."""

from collections.abc import Iterator

from budget.config.settings import reserved_ops
from budget.errors import listed
from budget.firmware.state import Firmware
from budget.names import TRAP_PREFIX
from budget.records.limits import Failure, Finding, Unverified

_SHOWN = 3
_AGAIN = "Generate the code for all the models at once, and link again."
_NAME_TREE = "Name the tree that the library was built from, with 'tflm: {path: DIR}'."


def narrowed_routines(firmware: Firmware) -> Iterator[Finding]:
    """Fail a link that has a trap in place of a routine that a model needs, and doubt one that may.

    The link decides, whatever the settings say: its traps may be left from an earlier build.
    """
    link = firmware.link
    if not (link and firmware.models and link.image.mentions(f"{TRAP_PREFIX}arm_")):
        return
    from budget.footprint.why import callers_of_cmsis_nn
    from budget.tflm.backends import sources
    from budget.tflm.backends.cmsis_nn import shapes

    linked = link.image.symbols()
    # A wrapper of the user's own, as for profiling, goes on to the real routine.
    traps = {name for name in shapes.offered(shapes.BY_OP) - linked if TRAP_PREFIX + name in linked}
    if not traps:
        return
    models, tree = [model.prepared for model in firmware.models], firmware.config.tflm
    for model in firmware.models:
        if missing := sorted(traps & shapes.reached([model.prepared])):
            fault = f"its shapes select {listed(missing, _SHOWN)}, which the link replaces by a trap"
            yield Failure("routine-missing", f"{model.name}: {fault}.", _AGAIN)
    if why := shapes.why_unknown(models, tree, reserved_ops(firmware.config.models)):
        fault = f"The link replaces some routines by traps, but {why}."
        yield Failure("routine-missing", fault, "Set 'specialise: on', and link again.")
    elif len(link.footprint.models) > len(models):
        fault = "The link holds more models than the settings list, and its routines may not serve them all."
        yield Unverified("routines-unchecked", fault, "List every model.")
    elif callers := callers_of_cmsis_nn(link.image):
        fault = (
            f"{listed(callers, _SHOWN)} calls CMSIS-NN itself, and may reach a routine that is now a trap."
        )
        yield Unverified("routines-unchecked", fault, "Set 'specialise: on', or check its calls and accept.")
    elif not sources.compare(tree, shapes.SOURCES).are_known:
        fault = "Nothing shows that the link's CMSIS-NN chooses its routines as 'specialise: shapes' assumes."
        yield Unverified("routines-unchecked", fault, _NAME_TREE)
