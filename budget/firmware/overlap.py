"""Find the live tensors that each model's plan overlaps, and what is known of the kernels that do it."""

from collections.abc import Iterator

from budget.config import Config
from budget.errors import BudgetError
from budget.firmware import Overlapping, SizedArena
from budget.model.graph import Graph
from budget.records.limits import Failure, Finding, Unverified
from budget.records.measurement import Measurement
from budget.shrink.overlaps import find_overlaps, has_overlaps
from budget.tflm.backends import sources
from budget.tflm.backends.overlap import traced
from budget.tflm.prepare import Prepared
from budget.tflm.runtime import Runtime


def with_overlaps(arena: SizedArena, config: Config) -> SizedArena:
    members = (model._replace(overlapping=_overlapping(model.prepared, config)) for model in arena.members)
    return arena._replace(members=tuple(members))


def _overlapping(model: Prepared, config: Config) -> Overlapping | None:
    if not (overlaps := find_overlaps(model)):
        return None
    facts = traced(model.runtime)
    seen = sources.compare(config.tflm, facts.sources) if facts else sources.Sources()
    unsafe = tuple(each.what for each in overlaps if each.verdict == "unsafe")
    unknown = tuple(each.what for each in overlaps if each.verdict == "unknown" or seen.changed)
    safe = (each.node for each in overlaps if each.verdict == "safe" and each.node)
    routines = {name for node in safe for name in facts.routines(node)} if facts else set()
    return Overlapping(unsafe, unknown, tuple(sorted(routines)), seen.are_known)


def may_overlap(graph: Graph, config: Config) -> bool:
    """For a model of a finished firmware, whose TFLM may take what the settings' one refuses."""
    try:
        return has_overlaps(graph, Runtime(config.target, config.ops))
    except BudgetError:
        return True


def of_compared_plan(name: str, found: Measurement | None) -> Iterator[Finding]:
    """What the run of a finished firmware showed of a plan that overlaps."""
    spoiled = found.inference.spoiled if found and found.inference else None
    if spoiled:
        fault = f"{name}: in the firmware, {spoiled[0]} gives other bytes once no tensors overlap."
        yield Failure("unsafe-plan", fault, "Shrink the model for the kernels that it links.")
    elif spoiled is None:
        fault = f"{name}: its offline plan overlaps live tensors, and the run could not try it without."
        yield Unverified("overlap-unchecked", fault, "Run Invoke too, or 'budget measure' on the library.")
