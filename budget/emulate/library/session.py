"""Measure one model on a probe: its minimum arena, then one watched inference in exactly that arena."""

import re

from msgspec.structs import replace

from budget import progress
from budget.cores import Core
from budget.emulate.cores import emulated_cpu
from budget.emulate.faults import Fault
from budget.emulate.layout import ObservedLayout
from budget.emulate.library.probe import LARGEST_ARENA, LayoutMismatch, Probe
from budget.emulate.machine import Machine
from budget.emulate.minimum import attempt, smallest
from budget.emulate.runner import Job
from budget.emulate.watched import WatchedInvoke
from budget.errors import BudgetError, printable
from budget.linkmap.executable import Executable
from budget.records.measurement import Inference, Measurement, Overrun
from budget.target import ALIGNMENT, CMSIS_NN, round_up

_MOST_LOG_LINES = 12


def measure_model(
    program: Executable,
    core: Core,
    job: Job,
    *,
    generated: int = 0,
    general: int = 0,
    invoke: bool = True,
    spare: int = 0,
) -> Measurement:
    """Measure one model on a built probe. A fault of the program is raised as a BudgetError.

    `generated` and `general` are the positions of two of the program's resolvers, whose outputs are compared.
    They may be the same one. `spare` is the calculation's `spare_of`, where the search for the minimum
    starts.
    """
    session = _Session(program, core, job, generated)
    try:
        return session.measure(general, invoke, spare)
    except Fault as fault:
        raise session.explain(fault) from None
    except LayoutMismatch:
        raise BudgetError(
            "the library lays TFLM's structures out differently from these headers and settings",
            file=job.graph.source,
            fix="Check that it was built from this tree, whether with TF_LITE_STATIC_MEMORY "
            "(--no-static-memory), and with which other macros (--flag=-DUSE_TFLM_COMPRESSION).",
        ) from None


class _Session:
    def __init__(self, program: Executable, core: Core, job: Job, resolver: int) -> None:
        self._core, self._resolver = core, resolver
        self._probe = Probe(Machine(program, emulated_cpu(core), self._tick), job)
        self._task = "finding the minimum arena"
        self._overruns: tuple[Overrun, ...] = ()

    def measure(self, general: int, invoke: bool, spare: int) -> Measurement:
        """Find the minimum arena, measure the model in it, and compare outputs with the general kernels."""
        probe, resolver = self._probe, self._resolver
        probe.start(resolver, LARGEST_ARENA, watched=False)
        roomy = ObservedLayout(probe)
        used = roomy.head - probe.arena.start + probe.arena.end - roomy.tail
        # An arena that is too small can send TFLM into a loop. One that is not takes no longer than this did.
        limit = 2 * roomy.run.instructions + 1_000_000
        minimum = smallest(
            lambda size: attempt(probe, resolver, size, limit=limit) == "works",
            round_up(used),
            likely=[round_up(used) + spare],
        )
        try:
            found = self._at(minimum, invoke)
        except Fault:
            if not self._is_short_of_memory():
                raise
            # Some kernel allocates during Invoke, so every try has to go that far.
            self._task = "finding the minimum arena, with Invoke"
            probe.start(resolver, LARGEST_ARENA, watched=False)
            probe.allocate()
            probe.invoke()
            minimum = smallest(lambda size: attempt(probe, resolver, size, invoke=True) == "works", minimum)
            found = self._at(minimum, invoke)
        if found.inference and general != resolver:
            found = replace(found, inference=self._compare(found.inference, general))
        below = attempt(probe, resolver, minimum - ALIGNMENT, limit=limit)
        return replace(found, overwrites_below=below == "overwrites")

    def _is_short_of_memory(self) -> bool:
        return self._probe.call == "Invoke" and bool(self._probe.trouble())

    def _at(self, size: int, invoke: bool) -> Measurement:
        probe = self._probe
        probe.start(self._resolver, size, watched=False)
        layout = ObservedLayout(probe)
        inference = self._infer(layout) if invoke else None
        return Measurement(
            core=self._core.name,
            head=layout.head - probe.arena.start,
            tail=probe.arena.end - probe.pointer("tail"),
            minimum=size,
            kernel_bytes=layout.kernel_bytes,
            resource_variables=probe.job.resource_variables,
            allocate_stack=layout.run.stack,
            inference=inference,
            cmsis_nn=any(
                re.match(CMSIS_NN.symbols, symbol.name) for symbol in probe.machine.program.functions
            ),
        )

    def _infer(self, layout: ObservedLayout) -> Inference:
        probe, self._task = self._probe, "running Invoke"
        watched = WatchedInvoke(probe, layout.survey())
        probe.machine.query("budget_watch")
        try:
            inference = watched.run()
        finally:
            self._overruns = watched.writes.overruns
        if probe.trouble():
            raise Fault("the arena had no room for what a kernel asked of it")
        return inference

    def _compare(self, inference: Inference, general: int) -> Inference:
        probe = self._probe
        self._task = "running the general kernels, to compare"
        ours, stack = probe.outputs(), inference.stack
        try:
            probe.start(general, LARGEST_ARENA, watched=False)
            probe.allocate()
            stack = max(stack, probe.invoke().stack)
            pairs = zip(probe.graph.subgraphs[0].outputs, ours, probe.outputs(), strict=True)
            differing = tuple(str(tensor) for tensor, first, second in pairs if first != second)
        except Fault as fault:
            differing = (f"the general kernels fail ({fault})",)
        return replace(
            inference,
            stack=stack,
            resolver="different" if differing else "same",
            differing=differing,
            generated_stack=inference.stack,
        )

    def explain(self, fault: Fault) -> BudgetError:
        """Return the user's error for a fault, with the node, any earlier overruns and TFLM's log."""
        probe = self._probe
        text = f"{probe.call} failed on the emulated {self._core.name}: {fault}"
        lines = [f"Before that: {overrun}" for overrun in self._overruns[:3]]
        lines += (f"TFLM's log: {printable(line, 300)}" for line in probe.log()[:_MOST_LOG_LINES])
        if fault.limit:
            fix = "If it is slow rather than endless, raise --max-instructions."
        elif probe.call == "Invoke":
            fix = "If the kernel needs real data, give it with --input."
        else:
            fix = "Check the model against this library, and that the settings say how it was built."
        place = probe.node.place if probe.node else ""
        return BudgetError(text, file=probe.graph.source, place=place, fix="\n  ".join([fix, *lines]))

    def _tick(self, instructions: int) -> None:
        node, graph = self._probe.node, self._probe.graph
        text = f"{graph.source}: {self._task}"
        if node:
            count = len(graph.subgraphs[node.subgraph].nodes)
            text += f", at {node.place} of {count}, after {instructions / 1e6:,.0f} M instructions"
        progress.say(text)
