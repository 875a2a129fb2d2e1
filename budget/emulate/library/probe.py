"""The host's side of probe.cc: one model, on one resolver, in an arena of a chosen size."""

from typing import Literal

from budget.emulate.faults import Fault
from budget.emulate.machine import Interceptor, Machine, Run
from budget.emulate.runner import ARENA, Job, Runner, Span, Stage
from budget.files import MIB
from budget.model.graph import Node

LARGEST_ARENA = 256 * MIB
GUARD = 1 * MIB  # of RAM on each side of the arena, so that a run goes on after an overrun, as on a device
OVERLAP = 2  # what `budget_trouble` returns if the tail overlapped, and no allocation was refused

_MODEL = 0x1000_0000
SYSTEM_CONTROL = 0xE000_0000, 0x10_0000  # its address and size; kernels may read the cycle counter
_LOG_SIZE = 4096

_STAGES: tuple[Stage, ...] = ("init", "prepare", "invoke")


class Probe(Runner):
    """The interpreter of probe.cc, which the host drives by calling its `budget_*` functions."""

    def __init__(self, machine: Machine, job: Job, *, model_at: int = _MODEL, arena_at: int = ARENA) -> None:
        super().__init__(machine, job)
        self.model_at, self._arena_at = model_at, arena_at
        self.call = "the set-up"  # what is running, for a message
        self._nodes: dict[int, Node] = {}
        machine.load(model_at, job.graph.data)

    def start(self, resolver: int, size: int, *, watched: bool) -> None:
        """Reset the machine, and make an interpreter with this resolver and an arena of `size` bytes.

        With `watched` the allocator notes any `trouble`, which takes a little stack.
        """
        self.create_allocator(resolver, size)
        if watched:
            self.machine.query("budget_watch")
        self.create_interpreter()

    def create_allocator(self, resolver: int, size: int) -> None:
        """Reset the machine, fill this resolver, and make an allocator on an arena of `size` bytes."""
        machine, arena = self.machine, self._arena_at
        machine.reset()
        self.arena, self.call, self.node, self._nodes = Span(arena, arena + size), "the set-up", None, {}
        machine.add_ram(arena - GUARD, size + 2 * GUARD)
        machine.add_ram(*SYSTEM_CONTROL)
        if not machine.query("budget_start", resolver):
            raise Fault("an op could not be added to the resolver")
        machine.query("budget_create_allocator", arena, size)

    def create_interpreter(self) -> None:
        """Make the interpreter, on the allocator that `create_allocator` made."""
        self.machine.query("budget_create_interpreter", self.model_at, self.job.resource_variables)

    def intercept(self, stage: Stage, interceptor: Interceptor) -> None:
        """Take over this stage's function in every kernel of the resolver."""
        registration = 0
        while slot := self.machine.query("budget_slot", registration, _STAGES.index(stage)):
            self.machine.intercept(slot, interceptor)
            registration += 1

    def allocate(self, limit: int | None = None) -> Run:
        """Call AllocateTensors.

        Raises Fault if it fails or exceeds `limit`, which by default is the job's.
        """
        return self._call("AllocateTensors", "budget_allocate", limit or self.job.allocation_limit())

    def run_invoke(self, limit: int) -> Run:
        """Call Invoke. Raises Fault unless it returns success."""
        return self._call("Invoke", "budget_invoke", limit)

    def node_at(self, address: int) -> Node:
        """Return the node whose TfLiteNode is at this address. Raises LayoutMismatch if there is none."""
        if not self._nodes:
            query = self.machine.query
            self._nodes = {query("budget_node", node.subgraph, node.index): node for node in self.graph.nodes}
        if address not in self._nodes:
            raise LayoutMismatch
        return self._nodes[address]

    def tensor(self, subgraph: int, index: int) -> Span:
        """Ask the probe where a tensor's data is, and how long."""
        start = self.machine.query("budget_tensor", subgraph, index)
        return Span(start, start + self.machine.query("budget_tensor_size", subgraph, index))

    def outputs(self) -> tuple[bytes, ...]:
        """Return the bytes that each of the model's outputs now holds."""
        spans = (self.tensor(0, tensor.index) for tensor in self.graph.subgraphs[0].outputs)
        return tuple(self.machine.read(start, end - start) for start, end in spans)

    def pointer(self, name: Literal["head", "temp", "tail"]) -> int:
        """Ask the probe for one of the allocator's three pointers."""
        return self.machine.query(f"budget_{name}")

    def trouble(self) -> int:
        """Return the watched allocator's flags: 1 if it refused an allocation, plus `OVERLAP`; else 0."""
        return self.machine.query("budget_trouble")

    def log(self) -> list[str]:
        """Return the lines that TFLM has logged since the start, without the empty ones."""
        text = self.machine.read(self.machine.program.addresses["budget_log"], _LOG_SIZE).partition(b"\0")[0]
        return [line.strip() for line in text.decode(errors="replace").splitlines() if line.strip()]

    def _call(self, name: str, function: str, limit: int) -> Run:
        self.call = name
        run = self.machine.call(function, limit=limit)
        if status := run.value & 0xFF:
            raise Fault(f"it returned status {status}")
        return run


class LayoutMismatch(Exception):
    """The library's structures are not laid out as the probe's headers and flags say."""
