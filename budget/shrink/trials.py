"""The arenas and the files of the graphs that shrinking tries.

Many a step leaves a graph as it was, or changes only its offline plan, and on a long model each of these
results takes a second. So the latest ones are kept.
"""

from msgspec.structs import replace

from budget.arena.compute import arena_for
from budget.arena.result import Arena
from budget.model.encode import encode
from budget.model.graph import Graph
from budget.tflm.prepare import Prepared, prepare
from budget.tflm.runtime import Runtime


class Trials:
    """Works on one version of a model after another, for one runtime."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._prepared: tuple[Graph, Prepared] | None = None
        self._computed: tuple[Graph, Arena] | None = None
        self._written: Graph | None = None

    def prepared(self, graph: Graph) -> Prepared:
        """Return the graph as Prepare leaves it. Raises BudgetError for what would fail on the device."""
        if self._prepared:
            last, model = self._prepared
            # Only for several subgraphs is there a check on the offline plan.
            if _is_same(graph, last) or (len(graph.subgraphs) == 1 and graph.subgraphs == last.subgraphs):
                return model._replace(graph=replace(graph, subgraphs=model.graph.subgraphs))
        self._prepared = graph, prepare(graph, self._runtime)
        return self._prepared[1]

    def arena(self, graph: Graph) -> Arena:
        """Return the graph's arena. Raises UnknownNeeds if the memory of some kernel is not known."""
        if not (self._computed and _is_same(graph, self._computed[0])):
            self._computed = graph, arena_for(self.prepared(graph))
        return self._computed[1]

    def encoded(self, graph: Graph) -> Graph:
        """Return the graph with its `data` written anew, as the file that it would be."""
        last = self._written
        is_known = last and _is_same(graph, last) and _stores(graph) == _stores(last)
        data = last.data if last and is_known else encode(graph, self._writable_shapes(graph))
        self._written = replace(graph, data=data, has_outside_weights=False)
        return self._written

    def _writable_shapes(self, graph: Graph) -> frozenset[tuple[int, int]]:
        # Older TFLMs set a rewritten shape in the model itself, if that is in RAM.
        return frozenset(
            (node.subgraph, tensor.index)
            for node in graph.nodes
            if self._runtime.access(node).is_opaque
            or ((kernel := self._runtime.kernel(node)) and kernel.reshape)
            for tensor in node.outputs
        )


def _is_same(one: Graph, other: Graph) -> bool:
    return one.offline_offsets == other.offline_offsets and one.subgraphs == other.subgraphs


def _stores(graph: Graph) -> list[int]:
    """Return the identity of each tensor's data: only the bytes of one object are stored once."""
    return [id(tensor.data) for subgraph in graph.subgraphs for tensor in subgraph.tensors]
