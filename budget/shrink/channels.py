"""Removes the channels that can have no effect on any output. No weight or bias that stays is changed."""

import collections
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget.model.constants import Interval, selected, weighed_channels
from budget.model.graph import Graph, Node, Subgraph, Tensor
from budget.shrink.edit import relinked
from budget.shrink.ranges import Role, channel_ranges, role
from budget.tflm.runtime import Runtime

_FEWEST = 2  # with one channel, weights with a scale for each would count as having one for all
_WORD = 4  # channels that optimised kernels take at a time


class _Bundle(NamedTuple):
    """The nodes that share one set of channels."""

    writers: list[Node]  # the one that mixes them, and those that keep them apart
    readers: list[Node]  # those that mix them into other channels


def drop_dead_channels(graph: Graph, runtime: Runtime) -> Graph:
    """Return the graph without the channels that affect no output, or `graph` itself if there are none.

    A new graph has no offline plan, and may have tensors that nothing uses.
    """
    subgraphs = tuple(_Pruner(subgraph, runtime).result() for subgraph in graph.subgraphs)
    is_same = all(new is old for new, old in zip(subgraphs, graph.subgraphs, strict=True))
    return graph if is_same else replace(graph, subgraphs=subgraphs, offline_offsets=None)


class _Pruner:
    """Removes the dead channels of one subgraph."""

    def __init__(self, subgraph: Subgraph, runtime: Runtime) -> None:
        self.subgraph = subgraph
        self.tensors, self.nodes = list(subgraph.tensors), list(subgraph.nodes)
        self.ends = {tensor.index for tensor in subgraph.inputs + subgraph.outputs}
        self.roles: dict[int, Role] = {
            node.index: found
            for node in subgraph.nodes
            if (found := role(node, runtime)) and self.ends.isdisjoint(t.index for t in node.operands[1:])
        }
        self.users: dict[int, list[Node]] = collections.defaultdict(list)
        for node in subgraph.nodes:
            for tensor in node.operands:
                self.users[tensor.index].append(node)

    def result(self) -> Subgraph:
        """Return the subgraph without its dead channels, or the same object if none can go."""
        mixers = [node for node in self.subgraph.nodes if self.roles.get(node.index) == "mixes"]
        bundles = [bundle for node in mixers if (bundle := self.bundle(node))]
        ranges = channel_ranges(self.subgraph, self.roles) if bundles else {}
        has_changed = False
        # From the end, since a channel that only dead ones read is dead too.
        for bundle in reversed(bundles):
            count = bundle.writers[0].output.shape[-1]
            if len(kept := self.kept(bundle, count, ranges)) < count:
                self.narrow(bundle, count, kept)
                has_changed = True
        return relinked(self.subgraph, self.tensors, self.nodes) if has_changed else self.subgraph

    def bundle(self, first: Node) -> _Bundle | None:
        """Return the nodes that share the channels which `first` writes.

        Returns None if the channels reach an output, or a node that is not followed.
        """
        bundle = _Bundle([first], [])
        for writer in bundle.writers:
            users = self.users[writer.output.index]
            if writer.output.index in self.ends or any(user.index not in self.roles for user in users):
                return None
            for user in users:
                (bundle.readers if self.roles[user.index] == "mixes" else bundle.writers).append(user)
        return bundle

    def kept(self, bundle: _Bundle, count: int, ranges: Mapping[int, Sequence[Interval]]) -> list[int]:
        """Return the channels that stay, of the bundle's `count`, in order."""
        live: set[int] = set()
        for reader in bundle.readers:
            data, weights = reader.input(0), self.operand(reader, 1)
            nothing = (data.zero_point, data.zero_point)
            live |= {c for c in weighed_channels(weights, count) if ranges[data.index][c] != nothing}
        dead = [channel for channel in range(count) if channel not in live]
        # Whole words go, so that each node stays with the routine that it had, and gets no slower.
        gone = set(dead[: max(0, min(len(dead), count - _FEWEST)) // _WORD * _WORD])
        return [channel for channel in range(count) if channel not in gone]

    def narrow(self, bundle: _Bundle, count: int, kept: list[int]) -> None:
        """Cut the bundle's outputs, weights and biases down to the `kept` channels."""
        for node in bundle.writers:
            result = node.output
            self.tensors[result.index] = replace(result, shape=(*result.shape[:-1], len(kept)))
            if self.roles[node.index] != "pools":
                axis = 0 if self.roles[node.index] == "mixes" else 3
                self.put(node, 1, _of_channels(self.operand(node, 1), axis, kept))
            if node.optional(2):
                self.put(node, 2, _of_channels(replace(self.operand(node, 2), shape=(count,)), 0, kept))
        for node in bundle.readers:
            weights = self.operand(node, 1)
            # A dense layer may take in several pixels.
            columns = [start + channel for start in range(0, weights.shape[-1], count) for channel in kept]
            self.put(node, 1, selected(weights, weights.rank - 1, columns))

    def operand(self, node: Node, position: int) -> Tensor:
        """Return an input of a node as the edits so far have left it."""
        return self.nodes[node.index].input(position)

    def put(self, node: Node, position: int, constant: Tensor) -> None:
        """Give a node this constant as an input. It becomes a new tensor, as others may use the old one."""
        self.tensors.append(replace(constant, index=len(self.tensors)))
        inputs = list(self.nodes[node.index].inputs)
        inputs[position] = self.tensors[-1]
        self.nodes[node.index] = replace(node, inputs=tuple(inputs))


def _of_channels(constant: Tensor, axis: int, kept: Sequence[int]) -> Tensor:
    count, narrow = constant.shape[axis], selected(constant, axis, kept)
    if len(constant.scales) != count:
        return narrow
    points = constant.zero_points
    return replace(
        narrow,
        scales=tuple(constant.scales[channel] for channel in kept),
        zero_points=tuple(points[channel] for channel in kept) if len(points) == count else points,
        quantized_dimension=axis,
    )
