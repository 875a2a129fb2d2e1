"""Check on the user's own kernels that a model's offline plan changes no node's output."""

import hashlib
from collections.abc import Callable, Iterable

from msgspec.structs import replace

from budget import progress
from budget.cores import Core
from budget.emulate.cores import emulated_cpu
from budget.emulate.faults import Fault
from budget.emulate.library.probe import LARGEST_ARENA, Probe
from budget.emulate.machine import Machine
from budget.emulate.runner import Job, Runner
from budget.errors import BudgetError
from budget.linkmap.executable import Executable
from budget.model.flatbuffer import OFFLINE_PLAN
from budget.model.graph import Node, Tensor
from budget.records.measurement import Measurement

Digests = list[tuple[str, bytes]]  # of what each node wrote, in the order of the run


def with_plan_compared(
    found: Measurement, program: Executable, core: Core, job: Job, resolver: int
) -> Measurement:
    """Return the measurement with the node that the model's offline plan spoils, if there is one.

    A measurement of the arena alone is returned as it is.
    """
    if found.inference is None:
        return found
    progress.say(f"{job.graph.source}: comparing the outputs with and without its offline plan")
    try:
        spoiled = spoiled_nodes(program, emulated_cpu(core), job, resolver)
    except Fault as fault:
        raise BudgetError(
            f"it fails without its offline plan, so the two cannot be compared: {fault}",
            file=job.graph.source,
            fix="Check the model against this library.",
        ) from None
    return replace(found, inference=replace(found.inference, spoiled=spoiled))


def spoiled_nodes(program: Executable, cpu: str, job: Job, resolver: int) -> tuple[str, ...]:
    """Return the first node whose output differs without the plan, or nothing.

    Raises Fault if a run fails.
    """
    name = OFFLINE_PLAN.encode()
    # TFLM finds the plan by its name.
    unplanned = replace(job.graph, data=job.graph.data.replace(name, name.lower()), offline_offsets=None)
    digests = []
    for graph in (job.graph, unplanned):
        probe = Probe(Machine(program, cpu), replace(job, graph=graph))
        probe.start(resolver, LARGEST_ARENA, watched=False)
        probe.allocate()
        digests.append(node_digests(probe))
    return first_difference(*digests)


def first_difference(ours: Digests, theirs: Digests) -> tuple[str, ...]:
    """Return the place of the first digest that differs between two runs, as a tuple of one or none."""
    return tuple(mine[0] for mine, other in zip(ours, theirs, strict=False) if mine != other)[:1]


def node_digests(runner: Runner) -> Digests:
    """Run Invoke, and return a digest of each node's outputs, then of the model's as they are left.

    Every node has one, since a softmax at the end hides most errors.
    """
    digests = []

    def note(place: str, subgraph: int, tensors: Iterable[Tensor]) -> None:
        spans = (runner.tensor(subgraph, tensor.index) for tensor in tensors if tensor.type != "resource")
        content = b"".join(runner.machine.read(start, end - start) for start, end in spans)
        digests.append((place, hashlib.sha256(content).digest()))

    def around(node: Node, run: Callable[[], None]) -> None:
        run()
        note(node.place, node.subgraph, node.outputs)

    runner.invoke(around)
    note("the model", 0, runner.graph.subgraphs[0].outputs)
    return digests
