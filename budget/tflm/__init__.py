"""What TensorFlow Lite Micro does with a model: which ops it has, what they accept and what they allocate."""

from collections.abc import Mapping, Sequence

from budget.model import Graph
from budget.target import DeclaredOp, Target
from budget.tflm.needs import UnknownNeeds
from budget.tflm.prepare import prepare as _prepare
from budget.tflm.resolver import Registration, choose_registrations
from budget.tflm.runtime import Runtime

__all__ = ["Registration", "UnknownNeeds", "check_model", "registrations"]


def check_model(graph: Graph, target: Target, declared: Mapping[str, DeclaredOp] | None = None) -> None:
    """Raise BudgetError if the model would fail on the device."""
    _prepare(graph, Runtime(target, declared))


def registrations(
    graphs: Sequence[Graph],
    target: Target,
    declared: Mapping[str, DeclaredOp] | None = None,
    specialise: bool = True,
    reserved: Sequence[str] = (),
) -> tuple[Registration, ...]:
    """One registration for each op that some node uses or that is reserved, sorted by op."""
    runtime = Runtime(target, declared)
    return choose_registrations([_prepare(graph, runtime) for graph in graphs], specialise, reserved)
