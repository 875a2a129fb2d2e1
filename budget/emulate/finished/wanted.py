"""What is asked of a run of a firmware, and what it gives for each interpreter."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from budget.model.graph import Graph
from budget.records.limits import Finding
from budget.records.measurement import Measurement, Startup


class Baking(NamedTuple):
    """What is known of a baked model from its baking."""

    data: bytes  # of kModelData
    steps: Mapping[int, tuple[int, int]]  # the subgraph and the node of each step, by its index in kTables
    inputs: tuple[int | None, ...]  # the offset of each in the arena, if it lies there
    head: int
    state: range  # its offsets in the arena
    minimum: int  # of the arena, which it may share
    stack: int  # of Invoke
    instructions: int
    was_run_apart: bool  # its outputs were compared with those of a run in which no tensors overlap


class Given(NamedTuple):
    """A model of the user's."""

    name: str
    graph: Graph
    inputs: tuple[bytes, ...] = ()
    symbol: str | None = None  # of the firmware's model that it is to replace
    is_outside: bool = False  # the firmware loads it, perhaps in place of one of its own
    baking: Baking | None = None  # if it is set to be baked


class Outcome(NamedTuple):
    """What one interpreter did."""

    model: str
    interpreter: int  # counted from 1 among those of this model
    graph: Graph | None  # None for a baked model that is not among the given ones
    startup: Startup
    measurement: Measurement | None
    findings: tuple[Finding, ...]


class Wanted(NamedTuple):
    """What the caller asks of a run of the firmware."""

    models: Sequence[Given] = ()
    replaces: bool = False  # they take the place of the firmware's own; otherwise they should be among those
    invoke: bool = True  # each Invoke is watched, for its figures
    tries_plans: bool = False  # it is also watched wherever a plan overlaps live tensors
    needs_invoke: bool = False  # it has to be run, but a boot will do
    max_instructions: int | None = None
    overlaps: Callable[[Graph], bool] = lambda graph: False  # whether its plan has to be tried without
    spare: Callable[[Sequence[Graph]], int] = lambda graphs: 0  # what their set-up may need beyond `used`


def variables_of(graph: Graph) -> int:
    """Return the number of resource variables that a model has."""
    handles = (node.options for node in graph.nodes if node.op == "VAR_HANDLE")
    return len({(each.get("container"), each.get("shared_name")) for each in handles})
