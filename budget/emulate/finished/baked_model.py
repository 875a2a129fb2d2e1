"""Call a baked model's functions in a firmware, to see what it accepts and what an inference takes."""

import bisect
from collections import Counter
from collections.abc import Callable
from functools import partial

from budget.emulate.finished.device import Device
from budget.emulate.finished.names import BakedCode
from budget.emulate.finished.wanted import Given
from budget.emulate.inputs import model_inputs
from budget.emulate.machine import Run
from budget.emulate.watched import node_run
from budget.linkmap.listing import Symbol
from budget.records.measurement import Inference
from budget.symbols import plain_name

_ANY_SIZE = 2**31 - 1
_FOURTH_ARGUMENT = 20  # its offset in a step


class BakedRunner:
    """One baked model on a device. `given` is the user's model, if it is known how that was baked."""

    def __init__(self, device: Device, code: BakedCode, given: Given | None, limit: int) -> None:
        self._device, self._machine, self._code, self._limit = device, device.machine, code, limit
        self._given = given
        self._calls: Counter[int] = Counter()  # by the index of a step
        self._instructions: Counter[int] = Counter()
        self._counted = 0
        device.reset()
        arrays = (each for each in self._machine.program.objects if plain_name(each.name).endswith("::arena"))
        self.arena: Symbol | None = next((a for a in arrays if self._accepts(a.address, _ANY_SIZE)), None)

    def least_size(self) -> int:
        """Return the size of the smallest arena that Create accepts, or 0 if the arena was not found."""
        arena = self.arena
        return (
            bisect.bisect(range(_ANY_SIZE), False, key=partial(self._accepts, arena.address)) if arena else 0
        )

    def allocate(self) -> Run:
        """Call AllocateTensors. Raises Fault."""
        self._device.begin_strictly()
        self._device.allows_hardware = False
        return self._machine.call(self._code.allocate[0].address, limit=self._limit)

    def infer(self) -> tuple[int, Inference]:
        """Call Invoke, and return its status and what it took. Raises Fault."""
        given, machine, tables = self._given, self._machine, self._code.tables
        baking = given and given.baking
        if given and baking and tables and self.arena:
            for offset, content in zip(baking.inputs, given.inputs or model_inputs(given.graph), strict=True):
                if offset is not None:
                    machine.write(self.arena.address + offset, content)
            for index in baking.steps:
                step = tables.address + 4 * index
                machine.intercept(step, partial(self._on_step, index, step))
        run = machine.call(self._code.invoke[0].address, limit=self._limit)
        nodes = []
        for node in given.graph.nodes if given and baking and self._calls else ():
            assert baking
            steps = baking.steps.items()
            # A node that baking has left no work for has no step, but all of a subgraph run equally often.
            calls = (self._calls[index] for index, (subgraph, _) in steps if subgraph == node.subgraph)
            own = (self._instructions[index] for index, key in steps if key == (node.subgraph, node.index))
            nodes.append(node_run(node, max(calls, default=0), sum(own)))
        return run.value & 0xFF, Inference(
            run.stack, run.instructions, tuple(nodes), (), "own", watched=False
        )

    def _accepts(self, address: int, size: int) -> bool:
        answers = (
            self._machine.query(f.address, self._code.address, address, size) for f in self._code.create
        )
        return any(answer & 0xFF for answer in answers)

    def _on_step(self, index: int, step: int, proceed: Callable[[int], int], *_: int) -> None:
        """Run a step, and charge it with its instructions but for those of the steps that it runs in turn."""
        machine = self._machine
        # A gate counts in the register of the fourth argument.
        machine.cpu.set_argument(3, machine.words(step + _FOURTH_ARGUMENT, 1)[0])
        before = machine.instructions - self._counted
        proceed(self._limit)
        own = machine.instructions - self._counted - before
        self._calls[index] += 1
        self._instructions[index] += own
        self._counted += own
