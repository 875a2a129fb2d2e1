"""One inference, with each node's instructions counted and its writes watched."""

from collections import Counter
from collections.abc import Callable

from budget.emulate import work
from budget.emulate.layout import Key, Survey
from budget.emulate.runner import Runner
from budget.emulate.writes import WriteWatch
from budget.model.graph import Node
from budget.records.measurement import Inference, NodeRun


class WatchedInvoke:
    def __init__(self, runner: Runner, survey: Survey) -> None:
        self._runner, self.writes = runner, WriteWatch(runner, survey)
        self._calls: Counter[Key] = Counter()
        self._instructions: Counter[Key] = Counter()
        self._counted = 0

    def run(self) -> Inference:
        run, nodes = self._runner.invoke(self._around), []
        for node in self._runner.graph.nodes:
            key, macs = (node.subgraph, node.index), work.macs(node)
            calls = self._calls[key]
            nodes.append(NodeRun(*key, node.op, calls, self._instructions[key], macs and macs * calls))
        return Inference(run.stack, run.instructions, tuple(nodes), self.writes.overruns, "unspecialised")

    def _around(self, node: Node, run: Callable[[], None]) -> None:
        machine = self._runner.machine
        before = machine.instructions - self._counted
        with self.writes.during(node):
            run()
        own = machine.instructions - self._counted - before
        self._calls[node.subgraph, node.index] += 1
        self._instructions[node.subgraph, node.index] += own
        self._counted += own
