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
    start: int
    end: int


class Job(Struct, frozen=True):
    graph: Graph  # with the shapes that Prepare settles
    resource_variables: int
    inputs: tuple[bytes, ...]
    max_instructions: int | None = None  # for one node, instead of the limit that its size gives

    def allocation_limit(self) -> int:
        return max(work.allocation_limit(self.graph), self.max_instructions or 0)

    def node_limit(self, node: Node) -> int:
        return self.max_instructions or work.node_limit(node, self.graph)


class Runner(ABC):
    """An interpreter on a machine: the probe's, or a finished firmware's."""

    def __init__(self, machine: Machine, job: Job) -> None:
        self.machine, self.job, self.graph = machine, job, job.graph
        self.arena = Span(ARENA, ARENA)
        self.node: Node | None = None
        self._has_failed = False

    @abstractmethod
    def intercept(self, stage: Stage, interceptor: Interceptor) -> None: ...
    @abstractmethod
    def run_invoke(self, limit: int) -> Run: ...
    @abstractmethod
    def node_at(self, address: int) -> Node: ...
    @abstractmethod
    def tensor(self, subgraph: int, index: int) -> Span: ...
    @abstractmethod
    def pointer(self, name: Literal["head", "temp", "tail"]) -> int: ...

    def invoke(self, around: Callable[[Node, Callable[[], None]], None] = lambda node, run: run()) -> Run:
        """`around` is given each node in turn, and the function that runs it."""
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
        nodes = sum(self.job.node_limit(node) for node in self.graph.subgraphs[0].nodes)
        return min(nodes + work.allocation_limit(self.graph), _NO_LIMIT)

    def _note_status(self, status: int) -> None:
        """TFLM goes on to log a kernel's failure, so the run is not cut short here."""
        self._has_failed = self._has_failed or bool(status & 0xFF)
