"""Hold the models that are found in a firmware to the rules on wrong outputs, though nobody lists them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from msgspec.structs import replace

from budget.config import Config
from budget.config.settings import Model
from budget.emulate.finished.held import held_models
from budget.errors import BudgetError, ModelRefused
from budget.firmware.build import as_in_program
from budget.linkmap.executable import Executable
from budget.model.graph import Graph
from budget.model.reader import parse_model
from budget.records.limits import Failure, Finding, Unverified
from budget.shrink.plan_safety import find_overlaps
from budget.target import DeclaredOp, Quirk
from budget.tflm.needs import node_needs
from budget.tflm.prepare import Prepared, prepare
from budget.tflm.releases import own_ops
from budget.tflm.runtime import Runtime


def faults_in_program(
    program: Executable, models: Sequence[tuple[Model, Graph]], config: Config
) -> Iterator[Finding]:
    """Judge the given models, and those of the firmware's own that they do not replace."""
    config = as_in_program(config, program.addresses)
    own = held_models(program)
    for model, graph in models:
        yield from faults_of_model(model.name, graph.data, config)
        symbol = model.model_symbol
        replaced = [each for each in own if symbol in (each.name, each.name.rpartition("::")[2])]
        replaced = replaced or [each for each in own if each.graph.data.startswith(graph.data)] or own[:1]
        own = [each for each in own if each not in replaced]
    for each in own:
        yield from faults_of_model(each.name, each.graph.data, config)


def faults_of_model(name: str, data: bytes, config: Config) -> Iterator[Finding]:
    """Yield what the settings' TFLM would get wrong in a model. Bytes that are no model yield nothing."""
    try:
        graph = parse_model(data, name)
        model = prepare(graph, Runtime(config.target, _benefit_of_doubt(graph, config)))
    except ModelRefused as error:
        yield refusal(name, error)
        return
    except BudgetError:
        return
    with suppress(BudgetError):
        # What is declared is taken to be unknown, so the plan is judged with the user's own declarations.
        yield from _unsafe_plan(name, model._replace(runtime=Runtime(config.target, config.ops)))
        for warning in model.runtime.backend.warnings(node_needs(model, partly=True), config.target):
            if warning.severity == "fault":  # a run shows whether a debug check halts
                yield Unverified(
                    "kernel-fault", f"{name}: {warning.text}.", "Change the model.", subject=name
                )


def _unsafe_plan(name: str, model: Prepared) -> Iterator[Failure]:
    if unsafe := [each.what for each in find_overlaps(model) if each.verdict == "unsafe"]:
        kernels = model.runtime.target.kernel_set.title
        fault = f"{name}: its offline plan is unsafe with {kernels} kernels: {unsafe[0]}."
        yield Failure("unsafe-plan", fault, "Shrink the model for these kernels, or link one without a plan.")


def refusal(name: str, error: ModelRefused) -> Failure:
    """Return the failure of a firmware that holds a refused model."""
    return Failure(
        "model-refused", ": ".join(filter(None, (name, error.place, f"{error.fault}."))), error.fix
    )


def _benefit_of_doubt(graph: Graph, config: Config) -> dict[str, DeclaredOp]:
    """Declare what the firmware may have and upstream lacks. If it has not, TFLM itself says so.

    Those are its own custom ops and, on an older TFLM or a vendor's, more ops and more types.
    """
    target, declared = config.target, {**own_ops(graph), **config.ops}
    if Runtime(target).is_exact and target.is_modelled and Quirk.FORK not in target.quirks:
        return declared
    for node in graph.nodes:
        mine = declared.get(node.op, DeclaredOp())
        accepted = {*mine.accept, "missing", "types", "constants"}
        if any(tensor.type == "uint8" for tensor in node.operands):
            accepted.add("quantisation")
        declared[node.op] = replace(mine, accept=tuple(accepted))
    return declared
