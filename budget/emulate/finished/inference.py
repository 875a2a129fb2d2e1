"""Run Invoke on a firmware's interpreter, finding its nodes and its tensors without TFLM's headers."""

from collections import defaultdict
from typing import Literal

from msgspec.structs import replace

from budget.arena.lifetimes import NEVER, lifetimes
from budget.emulate.faults import Fault
from budget.emulate.finished.device import Device
from budget.emulate.finished.imitation import Interpreter
from budget.emulate.layout import Key, Place, Survey, tensor_places
from budget.emulate.machine import Interceptor, Run
from budget.emulate.runner import Job, Runner, Span, Stage
from budget.emulate.watched import WatchedInvoke
from budget.model.graph import Node
from budget.records.measurement import Inference
from budget.target import round_up
from budget.tflm.abi import tensor_bytes

_INVOKE = 3  # its place among a registration's functions
_NODE_WORDS = range(7, 12)  # before the pointer to its registration
_TENSOR_WORDS, _MOST_RANK = 3, 16


class Requests:
    """A record of the scratch that each node asks for, and of where each interpreter keeps its tables."""

    def __init__(self, device: Device) -> None:
        self._cpu = device.machine.cpu
        self._pending: list[tuple[int, int]] = []
        self._scratch: list[tuple[Key, int]] = []
        self.by_model: dict[int, tuple[int, int, list[tuple[Key, int]]]] = {}
        handlers = {
            "StartModelAllocation": self._on_start,
            "RequestScratchBufferInArena": self._on_request,
            "FinishPrepareNodeAllocations": self._on_node,
            "FinishModelAllocation": self._on_finish,
        }
        found = {name: device.names.find(f"tflite::MicroAllocator::{name}") for name in handlers}
        if all(found.values()) and found["FinishModelAllocation"][0].position("SubgraphAllocations") == 2:
            for name, handler in handlers.items():
                device.machine.hook(found[name][0].address, handler)

    def _on_start(self) -> None:
        self._pending, self._scratch = [], []

    def _on_request(self) -> None:
        self._pending.append((self._cpu.argument(2), self._cpu.argument(1)))

    def _on_node(self) -> None:
        self._scratch += (((subgraph, self._cpu.argument(1)), size) for subgraph, size in self._pending)
        self._pending = []

    def _on_finish(self) -> None:
        self.by_model[self._cpu.argument(1)] = self._cpu.argument(2), self._cpu.argument(3), self._scratch


class Inferrer(Runner):
    """A `Runner` for a firmware's interpreter whose tensors have been allocated."""

    def __init__(self, device: Device, interpreter: Interpreter, job: Job, requests: Requests) -> None:
        super().__init__(device.machine, job)
        assert interpreter.model and interpreter.arena.pointers
        self._device, self._this, self._model = device, interpreter.address, interpreter.model
        self.arena, self._pointers = interpreter.arena.given, interpreter.arena.pointers
        self._tables = requests.by_model.get(self._model.root)
        self._nodes: dict[int, Node] = {}
        self._tensors: list[int] = []
        self._slots: set[int] = set()
        self.status = 0

    def begin(self) -> bool:
        """Get ready for Invoke. Returns whether the nodes and the tensors were found."""
        self._device.begin_strictly()
        self._device.allows_hardware = False
        return bool(self._tables and any(self._find_nodes(self._tables[0], stride) for stride in (8, 12)))

    def spread(self) -> None:
        """Give each tensor of the head a place of its own, in the upper half of a roomy arena."""
        free = round_up((self._pointers.head + self._pointers.tail) // 2)
        for number, subgraph in enumerate(self.graph.subgraphs):
            for tensor in subgraph.tensors:
                start, end = self.tensor(number, tensor.index)
                if self.arena.start <= start < self._pointers.head:
                    if free + end - start > self._pointers.tail:
                        raise Fault("there is no room to lay its tensors apart")
                    record = self._tensors[number] + 4 * _TENSOR_WORDS * tensor.index
                    self.machine.write(free, self.machine.read(start, end - start))
                    self.machine.write(record, free.to_bytes(4, "little"))
                    free += round_up(end - start)

    def infer(self) -> Inference:
        """Run Invoke and return what it took. If the nodes are not found, it runs unwatched, on zeros."""
        if self.begin() and self._tables:
            return replace(WatchedInvoke(self, self._survey(*self._tables[1:])).run(), resolver="own")
        self.machine.write(self.arena.start, bytes(self._pointers.head - self.arena.start))
        run = self.run_invoke(self.invoke_limit())
        return Inference(run.stack, run.instructions, (), (), "own", watched=False)

    def run_invoke(self, limit: int) -> Run:
        """Call the firmware's Invoke, and keep what it returns in `status`. Raises Fault unless that is 0."""
        run = self.machine.call(self._device.names.invoke[0].address, self._this, limit=limit)
        self.status = run.value & 0xFF
        if self.status:
            raise Fault(f"it returned status {self.status}")
        return run

    def intercept(self, stage: Stage, interceptor: Interceptor) -> None:
        """Take over the invoke function of each of the model's kernels, whatever `stage` is."""
        for slot in self._slots:
            self.machine.intercept(slot, interceptor)

    def node_at(self, address: int) -> Node:
        """Return the node whose TfLiteNode is at this address. Raises Fault if there is none."""
        if address not in self._nodes:
            raise Fault("a kernel was given a node that is not the model's")
        return self._nodes[address]

    def tensor(self, subgraph: int, index: int) -> Span:
        """Return the addresses of a tensor's data, by the shape that the interpreter now has for it."""
        words = self.machine.words
        data, dimensions = words(self._tensors[subgraph] + 4 * _TENSOR_WORDS * index, 2)
        shape = words(dimensions + 4, min(words(dimensions, 1)[0], _MOST_RANK))
        tensor = replace(self.graph.subgraphs[subgraph].tensors[index], shape=shape)
        return Span(data, data + tensor_bytes(tensor))

    def pointer(self, name: Literal["head", "temp", "tail"]) -> int:
        """Return the value that was last written to one of the allocator's three pointers."""
        return int(getattr(self._pointers, name))

    def _find_nodes(self, table: int, stride: int) -> bool:
        """Find the nodes and the tensors in a table of subgraphs, and return whether `stride` fits it.

        A subgraph's entry is longer with compression, and a node without TF_LITE_STATIC_MEMORY.
        """
        self._nodes, self._tensors, self._slots = {}, [], set()
        words = self.machine.words
        try:
            for number, subgraph in enumerate(self.graph.subgraphs):
                nodes, tensors = words(table + stride * number, 2)
                self._tensors.append(tensors)
                length = next((n for n in _NODE_WORDS if self._is_registration(nodes + 4 * n)), 0)
                for node in subgraph.nodes:
                    address = nodes + 4 * (length + 1) * node.index
                    if not self._is_registration(address + 4 * length):
                        return False
                    self._nodes[address] = node
                    self._slots.add(words(address + 4 * length, 1)[0] + 4 * _INVOKE)
        except Fault:
            return False
        return True

    def _is_registration(self, slot: int) -> bool:
        try:
            pointers = self.machine.words(self.machine.words(slot, 1)[0], _INVOKE + 1)
        except Fault:
            return False
        return bool(pointers[_INVOKE]) and all(
            not each or each & ~1 in self._device.names.plain for each in pointers
        )

    def _survey(self, handles: int, scratch: list[tuple[Key, int]]) -> Survey:
        """Return a map of the arena.

        Which op data is whose is not known, so any node may write to the tail.
        """
        steps, words = lifetimes(self.graph).nodes, self.machine.words
        starts = words(words(handles, 1)[0], len(scratch)) if scratch else ()
        private: dict[Key, list[Place]] = defaultdict(list)
        nodes = {(node.subgraph, node.index): node for node in self.graph.nodes}
        for (key, size), start in zip(scratch, starts, strict=True):
            if key in nodes:
                name = f"scratch {len(private[key])} of {nodes[key].place}"
                private[key].append(Place(name, Span(start, start + size), *steps.get(key, (NEVER, NEVER))))
        tail, times = self._pointers.tail, {key: first for key, (first, _) in steps.items()}
        return Survey(tensor_places(self), private, (Span(tail, self.arena.end),), times, tail)
