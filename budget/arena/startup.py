"""Replays AllocateTensors: every tail allocation in order, and the peaks on the way."""

from collections.abc import Sequence
from typing import NamedTuple

from budget.arena.head import tail_variables
from budget.arena.result import Allocation, Owner, Phase
from budget.model.graph import Tensor
from budget.target import ALIGNMENT, round_up
from budget.tflm.abi import Abi, tensor_bytes
from budget.tflm.kernel import Needs
from budget.tflm.needs import MAX_SCRATCH_REQUESTS
from budget.tflm.prepare import Prepared


class Peak(NamedTuple):
    """The bytes of arena that are needed at one moment, and why."""

    size: int
    phase: Phase
    reason: str
    tail: int  # the part of `size` that is persistent


class Startup:
    """One MicroAllocator, which may serve several models in turn."""

    def __init__(self, abi: Abi, is_split: bool) -> None:
        self.abi = abi
        self.tail = 0
        self.allocations: list[Allocation] = []
        self.peaks: list[Peak] = []
        arena_allocators = abi.split_allocators if is_split else (abi.arena_allocator,)
        for size in (*arena_allocators, abi.planner, abi.allocator):
            self._keep("allocator objects", "allocator", size, abi.pointer)

    def allocate(self, model: Prepared, needs: Sequence[Needs], planned_buffers: int) -> None:
        """Replay one model's AllocateTensors, adding to the tail and to the peaks.

        `planned_buffers` is the number of buffers in the model's head.
        """
        abi, graph = self.abi, model.graph
        if model.resource_variables and not model.separate_variables:
            for size in (abi.resource_variables, abi.resource_variable * model.resource_variables):
                self._keep("resource variable table", "interpreter", size)
        self._keep("allocator objects", "allocator", abi.option_allocator, abi.pointer)
        self._keep("subgraph records", "interpreter", abi.subgraph * len(graph.subgraphs), abi.pointer)
        for subgraph in graph.subgraphs:
            self._keep("tensor records", "interpreter", abi.eval_tensor * len(subgraph.tensors), abi.pointer)
        for subgraph in graph.subgraphs:
            self._keep(
                "node records", "interpreter", (abi.node + abi.pointer) * len(subgraph.nodes), abi.pointer
            )
        requests = self._prepare(needs)
        if requests:
            self._keep("scratch handles", "allocator", abi.pointer * requests, abi.pointer)
        for tensor in tail_variables(graph):
            self._keep("variable tensors", "interpreter", tensor_bytes(tensor), label=str(tensor))
        self._plan(model, requests, planned_buffers)
        self._keep_views(graph.subgraphs[0].inputs)
        self._keep_views(graph.subgraphs[0].outputs)

    def _prepare(self, needs: Sequence[Needs]) -> int:
        """Replay Parse, Init and Prepare, each over all nodes, and return the number of scratch requests."""
        for need in needs:
            if need.options:
                self._keep("op options", "kernels", *need.options, label=need.node.place)
        for need in needs:
            for size in need.init:
                self._keep("op data", "kernels", size, label=need.node.place)
        requests = 0
        for need in needs:
            for size in need.persistent:
                if need.node.op == "ASSIGN_VARIABLE":
                    self._keep("resource variables", "interpreter", size, label=need.node.place)
                else:
                    self._keep("op buffers", "kernels", size, label=need.node.place)
            # TFLM does not notice the tail growing over live views, so a smaller arena may seem to work.
            size = self._request_table(requests) + need.views + self.tail
            reason = f"temporary tensors while preparing {need.node.place}"
            self.peaks.append(Peak(size, "prepare", reason, self.tail))
            requests += len(need.scratch)
        return requests

    def _plan(self, model: Prepared, requests: int, planned_buffers: int) -> None:
        abi, subgraphs = self.abi, model.graph.subgraphs
        records = requests + sum(len(subgraph.tensors) for subgraph in subgraphs)
        low = self._request_table(requests) + abi.pointer * len(subgraphs) + abi.allocation_info * records
        size = round_up(low) + round_up(abi.planner_entry * planned_buffers) + round_up(self.tail)
        self.peaks.append(Peak(size, "planning", "the memory planner's working tables", round_up(self.tail)))

    def _request_table(self, requests: int) -> int:
        return self.abi.scratch_request * (requests + MAX_SCRATCH_REQUESTS)

    def _keep_views(self, tensors: Sequence[Tensor]) -> None:
        kind = "input and output tensors"
        self._keep(kind, "interpreter", self.abi.pointer * len(tensors))
        for tensor in tensors:
            for size in self.abi.view(tensor):
                self._keep(kind, "interpreter", size, self.abi.pointer, str(tensor))

    def _keep(self, kind: str, owner: Owner, size: int, alignment: int = ALIGNMENT, label: str = "") -> None:
        self.tail = round_up(self.tail + size, alignment)
        self.allocations.append(Allocation(kind, owner, size, self.tail, label))
