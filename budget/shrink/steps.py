"""Shrinks a model step by step, and keeps a step only if it helps."""

import copy
from typing import NamedTuple

from msgspec.structs import replace

from budget.arena.planner import lower_bound
from budget.arena.result import Arena
from budget.config import Config
from budget.config.known_kernels import are_kernels_known
from budget.config.settings import Model
from budget.errors import BudgetError, printable
from budget.evidence import linked_names
from budget.model.coverage import metadata_names, require_covered
from budget.model.flatbuffer import OFFLINE_PLAN
from budget.model.graph import Graph
from budget.model.memo import Memo
from budget.shrink import flash
from budget.shrink.channels import drop_dead_channels
from budget.shrink.edit import Key
from budget.shrink.nodes import drop_needless_reshapes
from budget.shrink.order import reorder
from budget.shrink.overlap_planner import (
    Overlapped,
    all_rerouted,
    extra_work_note,
    is_worth_rerouting,
    overlapped,
)
from budget.shrink.placement import best_plan
from budget.shrink.plan_safety import find_overlaps
from budget.shrink.storage import find_aliases, merge_aliases, why_fixed
from budget.shrink.trials import Trials
from budget.target import DECEMBER_2024, Quirk, Target
from budget.tflm.backends.traced import traced
from budget.tflm.needs import UnknownNeeds
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime

_CONVERTERS_METADATA = ("min_runtime_version", "CONVERSION_METADATA", OFFLINE_PLAN)
_SHOWN_BY_LINKS = (
    Quirk.STATIC_LAYOUTS,
    Quirk.MAYBE_ONE_BATCH,
    Quirk.MORE_ESP_KERNELS,
    Quirk.MAYBE_MORE_ESP_KERNELS,
    Quirk.GENERIC_ESP32,
)
_NO_ROOM = "An offline plan would save SRAM, but is left out: it would make the file larger than it was."


class Stage(NamedTuple):
    """The model after one step."""

    step: str
    graph: Graph
    arena: Arena | None  # None where the memory of some kernel is not known

    @property
    def size(self) -> int:
        """The bytes of the file."""
        return len(self.graph.data)


class Shrunk(NamedTuple):
    """A shrunk model, with what each step did to it and the notes for the user."""

    graph: Graph  # its `data` is the new file, and its tensors still have the names that the file has lost
    stages: tuple[Stage, ...]  # the first is the original
    lower_bound: int | None  # of the head, for the final order of ops and with shared bytes counted once
    notes: tuple[str, ...]
    target: Target  # for which the stages' arenas were computed


_results = Memo[Shrunk]()
_plain_runs: "Memo[_Run]" = Memo()  # so that trying an overlap does not repeat the steps before it


def shrink(
    graph: Graph,
    runtime: Runtime,
    *,
    overlap: bool = False,
    shapes: bool = False,
    rewrites: bool = True,
) -> Shrunk:
    """Return a model with the same outputs on this target, whose file and minimum arena are no larger.

    With `overlap`, outputs may grow into dead inputs. `shapes` says that only the routines which it reaches
    are linked, so that one fewer is a saving. Without `rewrites`, every node and channel stays, as in the
    first release.
    """
    deciding = _deciding(runtime)
    _check_on(runtime, deciding, graph)
    return with_arenas_on(runtime, _Run(graph, deciding, rewrites).result(overlap, shapes))


def _check_on(runtime: Runtime, deciding: Runtime, graph: Graph) -> None:
    """Raise what `runtime` refuses. The steps do that themselves, if they are decided on it."""
    if deciding.target != runtime.target:
        prepare(graph, runtime)


def with_arenas_on(runtime: Runtime, shrunk: Shrunk) -> Shrunk:
    """Return the result with each stage's arena as this runtime has it, which only a report needs."""
    if shrunk.target == runtime.target or not shrunk.stages[-1].arena:
        return shrunk
    trials = Trials(runtime)
    stages = tuple(stage._replace(arena=trials.arena(stage.graph)) for stage in shrunk.stages)
    return shrunk._replace(stages=stages, target=runtime.target)


def _deciding(runtime: Runtime, *, is_dated_by_link: bool = False) -> Runtime:
    """Return the runtime by whose arenas each step is kept or dropped.

    It lacks the differences that only a link shows. Otherwise the model that is generated before the
    link could differ from the one that the gate expects after it.
    """
    target = runtime.target
    if is_dated_by_link and target.is_older:
        target = replace(target, release=DECEMBER_2024, quirks=())
    is_open = target.simd == "mve" and target.cmsis_nn_for == "neither"
    deciding = replace(
        target,
        release=target.release if target.is_older else DECEMBER_2024,
        quirks=tuple(quirk for quirk in target.quirks if quirk not in _SHOWN_BY_LINKS),
        cmsis_nn_for="unknown" if is_open else target.cmsis_nn_for,
    )
    return Runtime(deciding, runtime.declared)


def shrink_as_set(graph: Graph, model: Model, config: Config) -> Shrunk:
    """Shrink a model as its settings ask. Raises BudgetError for an overlap on kernels that are not known.

    The stages have the arenas by which they were decided: see `with_arenas_on`.
    """
    if model.overlap and not are_kernels_known(config):
        raise BudgetError(
            f"nothing says which kernels will run {model.name}, and an overlap that is planned for other "
            "kernels gives wrong answers with no error",
            fix="Give --kernels cmsis-nn or --kernels reference, or set 'kernels:' in budget.yaml.",
        )
    runtime, shapes = Runtime(config.target, config.ops), config.specialise == "shapes" or model.bake
    by_link = any((fact.name, fact.source) == ("release", linked_names.SOURCE) for fact in config.read)
    deciding = _deciding(runtime, is_dated_by_link=by_link)
    # The reader gives one graph for one content, and a result keeps its original, so the id stays unique.
    key = id(graph), deciding.target, tuple(config.ops.items())

    def run() -> Shrunk:
        plain = _plain_runs.get(key, lambda: _Run(graph, deciding, rewrites=True))
        return plain.result(model.overlap, shapes)

    choices = model.overlap, model.overlap and shapes
    _check_on(runtime, deciding, graph)
    return _results.get((*key, *choices), run)


class _Run:
    """The shrinking of one model. `graph` and `arena` are the best so far, and each step may replace them."""

    def __init__(self, original: Graph, runtime: Runtime, rewrites: bool) -> None:
        self.original = self.graph = original
        self.runtime, self.rewrites = runtime, rewrites
        self.trials = Trials(runtime)
        self.trials.prepared(original)
        require_covered(original)
        self.notes: list[str] = []
        self.aliases: dict[Key, Key] = {}
        self.overlapped: Overlapped | None = None
        try:
            self.arena: Arena | None = self.trials.arena(original)
        except UnknownNeeds as error:
            self.arena = None
            self.notes.append(f"Only the file is shrunk: {error.fault}. {error.fix}")
        self.stages = [Stage("original", original, self.arena)]
        self.is_placed = False  # its tensors are free to move, and have been planned
        self.take_plain_steps()

    def take_plain_steps(self) -> None:
        """Take every step that is safe for this model, but for the overlap."""
        if self.graph.has_outside_weights:
            self.graph = self.trials.encoded(self.graph)
            self.notes.append(
                "Its weights lay outside the FlatBuffer, where TFLM does not look, and are now inside."
            )
            self.record("weights inside")
        reason = why_fixed(self.graph, self.runtime)
        if not self.arena and Quirk.SHORT_CONV_DATA in self.runtime.target.quirks:
            reason = reason or "this esp-tflite-micro overruns CONV_2D's data at one alignment of the tail"
        if not reason:
            self.drop_unsafe_plan()
        self.shrink_file(keep_tensors=reason is not None)
        if reason:
            self.notes.append(f"Every tensor stays where it was in the arena, because {reason}.")
        elif self.arena:
            self.shrink_arena()
            self.is_placed = True

    def result(self, overlap: bool, shapes: bool) -> Shrunk:
        """Return what comes of the steps, with an overlap on top if that is asked for. This run is kept."""
        run = copy.copy(self)
        run.notes, run.stages, run.trials = [*self.notes], [*self.stages], copy.copy(self.trials)
        if overlap and run.is_placed:
            run.overlap(shapes)
        return run.finish()

    def finish(self) -> Shrunk:
        """Return the best model so far, with the last notes on it."""
        if self.graph is self.original:
            self.notes.append("Nothing could be saved, so the result is a copy.")
        elif lost := [name for name in metadata_names(self.original) if name not in _CONVERTERS_METADATA]:
            names = ", ".join(printable(name) for name in lost[:20])
            self.notes.append(f"TFLM does not read the metadata {names}, so it is gone. Does your own code?")
        bound = lower_bound(merge_aliases(self.arena.buffers, self.aliases)) if self.arena else None
        if self.overlapped:
            bound = self.overlapped.bound
        return Shrunk(self.graph, tuple(self.stages), bound, tuple(self.notes), self.runtime.target)

    def drop_unsafe_plan(self) -> None:
        """Remove the model's own offline plan, if it overwrites a tensor that is still needed."""
        overlaps = find_overlaps(self.trials.prepared(self.graph))
        if fault := next((each.what for each in overlaps if each.verdict == "unsafe"), None):
            self.graph = self.trials.encoded(replace(self.graph, offline_offsets=None))
            self.arena = self.arena and self.trials.arena(self.graph)
            self.notes.append(f"Its own offline plan is replaced, at whatever cost, because {fault}.")
            self.record("unsafe plan")

    def shrink_file(self, keep_tensors: bool) -> None:
        """Take the steps that make the file smaller. With `keep_tensors`, none removes or merges a tensor."""
        graph = self.graph
        self.offer("unread and repeated fields", graph)
        if self.arena and self.rewrites and not keep_tensors:
            graph = self.rewrite("needless nodes", graph, drop_needless_reshapes(graph, self.runtime))
            graph = self.rewrite("dead channels", graph, drop_dead_channels(graph, self.runtime))
        graph = flash.trim_quantization(graph, self.runtime)
        self.offer("unread quantisation", graph)
        if not keep_tensors:
            graph = flash.drop_unused(graph, self.runtime)
        self.offer("unused tensors", graph)
        graph = flash.merge_data(graph)
        self.offer("identical constants", graph if keep_tensors else flash.merge_tensors(graph))

    def rewrite(self, step: str, graph: Graph, changed: Graph) -> Graph:
        """Offer a step that changes what is computed on the way, and return the graph to go on with."""
        if changed is graph:
            self.record(step)
            return graph
        changed, before = flash.drop_unused(changed, self.runtime), self.graph
        # With other sizes and lifetimes, TFLM's own placement may happen to be worse.
        if not self.is_no_worse(arena := self.trials.arena(changed)):
            plan = best_plan(changed, arena.buffers, find_aliases(changed, self.runtime))
            changed = replace(changed, offline_offsets=plan)
        self.offer(step, changed)
        return graph if self.graph is before else changed

    def offer(self, step: str, graph: Graph) -> None:
        """Keep the graph of a step on the file if it saves bytes, and its arena is no worse.

        The file may be packed more tightly already than it can be written here.
        """
        graph, arena = self.trials.encoded(graph), self.arena and self.trials.arena(graph)
        saved = len(self.graph.data) - len(graph.data)
        is_better = saved > 0 or (saved == 0 and arena and self.arena and arena.used < self.arena.used)
        if is_better and (not arena or self.is_no_worse(arena)):
            self.graph, self.arena = graph, arena
        self.record(step)

    def shrink_arena(self) -> None:
        """Try an offline plan, then one with reshapes in place, and then one for another order of the ops."""
        graph = replace(self.graph, offline_offsets=None)
        arena = self.trials.arena(graph)
        self.plan("placement", graph, arena, {})
        aliases = find_aliases(graph, self.runtime)
        self.plan("reshapes in place", graph if aliases else None, arena, aliases)
        buffers = merge_aliases(arena.buffers, aliases)
        graph = reorder(graph, buffers, aliases, self.runtime)
        arena = self.trials.arena(graph)
        is_lower = lower_bound(merge_aliases(arena.buffers, aliases)) < lower_bound(buffers)
        self.plan("order of ops", graph if is_lower else None, arena, aliases)

    def plan(self, step: str, graph: Graph | None, greedy: Arena, aliases: dict[Key, Key]) -> None:
        """Find the best offline plan for a graph, and keep it if it helps. None only records the step.

        `greedy` is the graph's arena with no plan.
        """
        if graph and self.arena:
            plan = best_plan(graph, greedy.buffers, aliases)
            graph = self.trials.encoded(replace(graph, offline_offsets=plan))
            arena = self.trials.arena(graph)
            is_better = (arena.head, len(graph.data)) < (self.arena.head, len(self.graph.data))
            if is_better and self.is_no_worse(arena):
                if self.has_room(graph):
                    self.graph, self.arena, self.aliases = graph, arena, aliases if plan else {}
            elif self.graph.offline_offsets == plan is not None:
                self.aliases = aliases  # the model came with this very plan
        self.record(step)

    def overlap(self, shapes: bool) -> None:
        """Let outputs grow into inputs if such kernels were traced, or else note that they were not."""
        if traced(self.runtime):
            self.plan_overlaps(shapes)
        else:
            self.notes.append(f"Nothing overlaps, because no kernel was traced for {self.runtime.target}.")
        self.record("overlap")

    def plan_overlaps(self, shapes: bool) -> None:
        """Keep the best overlapped plan. With `shapes`, prefer one that leaves a routine out of the link."""
        assert self.arena
        graph, apart = self.graph, self.arena
        model = self.trials.prepared(graph)
        for found in overlapped(graph, model, apart.head):
            self.adopt(found, self.arena)
        if shapes and (last := all_rerouted(graph, model, self.arena.head)):
            original, current, new = map(self.trials.prepared, (self.original, self.graph, last.graph))
            if is_worth_rerouting(original, current, new, last.rerouted):
                self.adopt(last, apart)
        if self.overlapped and self.overlapped.rerouted:
            self.notes.append(extra_work_note(self.overlapped.rerouted))

    def adopt(self, found: Overlapped, rival: Arena) -> None:
        """Keep an overlapped plan if its arena beats `rival` with no more warnings, and the file has room."""
        graph = self.trials.encoded(found.graph)
        arena = self.trials.arena(graph)
        if (
            arena.minimum < rival.minimum
            and len(arena.warnings) <= len(rival.warnings)
            and self.has_room(graph)
        ):
            self.graph, self.arena, self.overlapped = graph, arena, found

    def has_room(self, graph: Graph) -> bool:
        """Whether a file with a plan is no larger than the original. If it is larger, a note says so."""
        if len(graph.data) > len(self.original.data) and _NO_ROOM not in self.notes:
            self.notes.append(_NO_ROOM)
        return len(graph.data) <= len(self.original.data)

    def is_no_worse(self, arena: Arena) -> bool:
        """Whether an arena has no higher a minimum, and no more warnings, than the best so far."""
        assert self.arena
        # One of the warnings is about a fault in CMSIS-NN's kernels that depends on the order of the ops.
        return arena.minimum <= self.arena.minimum and len(arena.warnings) <= len(self.arena.warnings)

    def record(self, step: str) -> None:
        """Add the best model so far to the stages, under the name of a step."""
        self.stages.append(Stage(step, self.graph, self.arena))
