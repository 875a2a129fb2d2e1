"""The rule that a link whose routines were narrowed to some shapes can still run its models."""

from collections.abc import Iterator

from budget.config.settings import reserved_ops
from budget.errors import listed
from budget.firmware.state import Firmware, Link, LoadedModel
from budget.names import TRAP_PREFIX
from budget.records.limits import Failure, Finding, Unverified
from budget.rules.overlapped_plans import NAME_TREE
from budget.runs.record import in_firmware
from budget.target import CMSIS_NN

_SHOWN = 3
_AGAIN = "Generate the code for all the models at once, and link again."
_RUN = "Let the gate run the firmware from its ELF,"
_WIDEN = "or set 'specialise: on'."


def narrowed_routines(firmware: Firmware) -> Iterator[Finding]:
    """Fail a link that has a trap in place of a routine that a model needs, and doubt one that may.

    The link decides, whatever the settings say: its traps may be left from an earlier build.
    """
    link, config = firmware.link, firmware.config
    if not firmware.models:
        return
    is_narrowed = config.specialise == "shapes" and config.target.kernel_set is CMSIS_NN
    if link and link.image.mentions(f"{TRAP_PREFIX}arm_"):
        yield from _on_link(firmware, link)
    elif is_narrowed and not (link and link.footprint.has_tflm):
        yield from _before_link(firmware)


def _before_link(firmware: Firmware) -> Iterator[Finding]:
    """Say that the gate has yet to verify the routines of another TFLM, or doubt them if it cannot."""
    from budget.firmware.verifiable import why_no_run
    from budget.tflm.backends.cmsis_nn import shapes
    from budget.tflm.backends.sources import standing

    kernels = standing(firmware.models[0].prepared.runtime, firmware.config.tflm, shapes.SOURCES)
    if kernels.difference:
        fault = f"Only a run can verify 'specialise: shapes', because {kernels.difference}"
        if why := why_no_run(firmware):
            yield Unverified("routines-unchecked", f"{fault}, and {why}.", f"{_RUN} {_WIDEN}")
        else:
            yield f"{fault}. The gate does that."


def _on_link(firmware: Firmware, link: Link) -> Iterator[Finding]:
    from budget.footprint.why import callers_of_cmsis_nn
    from budget.tflm.backends.cmsis_nn import shapes
    from budget.tflm.backends.sources import standing

    linked = link.image.symbols()
    # A wrapper of the user's own, as for profiling, goes on to the real routine.
    traps = {name for name in shapes.offered(shapes.BY_OP) - linked if TRAP_PREFIX + name in linked}
    if not traps:
        return
    models, config = [model.prepared for model in firmware.models], firmware.config
    unproven = [model for model in firmware.models if not _has_run_whole(model, firmware)]
    for model in unproven:
        if missing := sorted(traps & shapes.reached([model.prepared])):
            fault = f"its shapes select {listed(missing, _SHOWN)}, which the link replaces by a trap"
            yield Failure("routine-missing", f"{model.name}: {fault}.", _AGAIN)
    if why := shapes.why_unknown(models, reserved_ops(config.models)):
        fault = f"The link replaces some routines by traps, but {why}."
        yield Failure("routine-missing", fault, "Set 'specialise: on', and link again.")
        return
    if len(link.footprint.models) > len(models):
        fault = "The link holds more models than the settings list, and its routines may not serve them all."
        yield Unverified("routines-unchecked", fault, "List every model.")
    elif callers := callers_of_cmsis_nn(link.image):
        fault = (
            f"{listed(callers, _SHOWN)} calls CMSIS-NN itself, and may reach a routine that is now a trap."
        )
        yield Unverified("routines-unchecked", fault, "Set 'specialise: on', or check its calls and accept.")
    elif unproven and not (kernels := standing(models[0].runtime, config.tflm, shapes.SOURCES)).are_known:
        why = kernels.difference or "nothing shows how the link's CMSIS-NN chooses its routines"
        names = listed([model.name for model in unproven], _SHOWN)
        fault = f"A layer of {names} may reach a trap: {why}, and no run has gone through every layer."
        was_invoked = any(run.was_invoked for run in in_firmware(firmware.runs, unproven[0].name))
        run = "Give the model 'inputs' that take every branch," if was_invoked else _RUN
        yield Unverified("routines-unchecked", fault, f"{run} {_WIDEN if kernels.difference else NAME_TREE}")


def _has_run_whole(model: LoadedModel, firmware: Firmware) -> bool:
    """Whether the firmware has run each node that may call CMSIS-NN. A trap would have stopped it.

    An inference runs the whole of the first subgraph. Of the others, only a watched one shows what it ran.
    """
    runs = [run for run in in_firmware(firmware.runs, model.name) if run.was_invoked]
    seen = {(n.subgraph, n.node) for run in runs if run.inference for n in run.inference.nodes if n.calls}
    optimised = model.prepared.runtime.backend.overrides
    nested = (node for node in model.graph.nodes if node.subgraph and node.op in optimised)
    return bool(runs) and all((node.subgraph, node.index) in seen for node in nested)
