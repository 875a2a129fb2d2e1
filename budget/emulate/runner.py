"""What the two ways of running TFLM share: a model with its inputs, and an interpreter that runs it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, NamedTuple

from msgspec import Struct

from budget.emulate import work
from budget.emulate.faults import Fault
from budget.emulate.machine import Interceptor, Machine, Run
from budget.model.graph import Graph, Node

ARENA = 0x6000_0000
_NO_LIMIT = 2**62
Stage = Literal["init", "prepare", "invoke"]


class Span(NamedTuple):
    """A range of addresses, which does not include its end."""

    start: int
    end: int


class Job(Struct, frozen=True):
    """A model to be run, with its inputs."""

    graph: Graph  # with the shapes that Prepare settles
    resource_variables: int
    inputs: tuple[bytes, ...]
    max_instructions: int | None = None  # for one node, instead of the limit that its size gives

    def allocation_limit(self) -> int:
        """Return the number of instructions after which AllocateTensors is taken to be stuck."""
        return max(work.allocation_limit(self.graph), self.max_instructions or 0)

    def node_limit(self, node: Node) -> int:
        """Return the number of instructions after which the node is taken to be stuck."""
        return self.max_instructions or work.node_limit(node, self.graph)


class Runner(ABC):
    """An interpreter on a machine: the probe's, or a finished firmware's."""

    def __init__(self, machine: Machine, job: Job) -> None:
        self.machine, self.job, self.graph = machine, job, job.graph
        self.arena = Span(ARENA, ARENA)
        self.node: Node | None = None
        self._has_failed = False

    @abstractmethod
    def intercept(self, stage: Stage, interceptor: Interceptor) -> None:
        """Send each call of this stage's function, in every kernel, to the interceptor."""

    @abstractmethod
    def run_invoke(self, limit: int) -> Run:
        """Call Invoke with the inputs as they are.

        Raises Fault if it fails or exceeds `limit` instructions.
        """

    @abstractmethod
    def node_at(self, address: int) -> Node:
        """Return the model's node whose TfLiteNode is at this address."""

    @abstractmethod
    def tensor(self, subgraph: int, index: int) -> Span:
        """Return the addresses that a tensor's data now takes."""

    @abstractmethod
    def pointer(self, name: Literal["head", "temp", "tail"]) -> int:
        """Return the address at which the allocator's head or temporaries now end, or its tail starts."""

    def invoke(self, around: Callable[[Node, Callable[[], None]], None] = lambda node, run: run()) -> Run:
        """Write the job's inputs into the model's, and run Invoke.

        `around` is given each node in turn, and the function that runs it.
        """
        for tensor, content in zip(self.graph.subgraphs[0].inputs, self.job.inputs, strict=True):
            if content and not tensor.is_constant:
                self.machine.write(self.tensor(0, tensor.index).start, content)

        def run_node(proceed: Callable[[int], int], _: int, address: int) -> None:
            node, caller = self.node_at(address), self.node
            limit = self.job.node_limit(node)
            self.node = node
            try:
                around(node, lambda: self._note_status(proceed(limit)))
            except Fault as fault:
                if fault.limit == limit:  # an endless WHILE, rather than the node that it had got to
                    self.node = node
                raise
            self.node = self.node if self._has_failed else caller

        self._has_failed = False
        self.intercept("invoke", run_node)
        return self.run_invoke(self.invoke_limit())

    def invoke_limit(self) -> int:
        """Return the number of instructions after which a whole inference is taken to be stuck."""
        nodes = sum(self.job.node_limit(node) for node in self.graph.subgraphs[0].nodes)
        return min(nodes + work.allocation_limit(self.graph), _NO_LIMIT)

    def _note_status(self, status: int) -> None:
        """Remember whether a kernel failed. TFLM goes on to log that, so the run is not cut short here."""
        self._has_failed = self._has_failed or bool(status & 0xFF)
