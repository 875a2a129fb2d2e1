"""Find the live tensors that each model's plan overlaps, and what is known of the kernels that do it."""

from budget.config import Config
from budget.firmware import Overlapping, SizedArena
from budget.shrink.overlaps import find_overlaps
from budget.tflm.backends import sources
from budget.tflm.backends.overlap import traced
from budget.tflm.prepare import Prepared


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
