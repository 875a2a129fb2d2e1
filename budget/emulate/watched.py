"""One inference, with each node's instructions counted and its writes watched."""

from collections import Counter
from collections.abc import Callable

from budget.emulate import work
from budget.emulate.layout import Key, Survey
from budget.emulate.runner import Runner
from budget.emulate.writes import WriteWatch
from budget.model.graph import Node
from budget.records.measurement import Inference, NodeRun


def node_run(node: Node, calls: int, instructions: int) -> NodeRun:
    """Return the record of a node that has taken these instructions over all its calls."""
    macs = work.macs(node)
    return NodeRun(node.subgraph, node.index, node.op, calls, instructions, macs and macs * calls)


class WatchedInvoke:
    """One run of Invoke, which charges each instruction and each stray write to a node."""

    def __init__(self, runner: Runner, survey: Survey) -> None:
        self._runner, self.writes = runner, WriteWatch(runner, survey)
        self._calls: Counter[Key] = Counter()
        self._instructions: Counter[Key] = Counter()
        self._counted = 0

    def run(self) -> Inference:
        """Run the inference, and return its stack, each node's instructions and the overruns."""
        run, nodes = self._runner.invoke(self._around), []
        for node in self._runner.graph.nodes:
            key = node.subgraph, node.index
            nodes.append(node_run(node, self._calls[key], self._instructions[key]))
        return Inference(
            stack=run.stack,
            instructions=run.instructions,
            nodes=tuple(nodes),
            overruns=self.writes.overruns,
            resolver="unspecialised",
        )

    def _around(self, node: Node, run: Callable[[], None]) -> None:
        machine = self._runner.machine
        before = machine.instructions - self._counted
        with self.writes.during(node):
            run()
        own = machine.instructions - self._counted - before
        self._calls[node.subgraph, node.index] += 1
        self._instructions[node.subgraph, node.index] += own
        self._counted += own
