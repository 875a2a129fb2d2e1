"""Bake one model on the user's own library, from the first run to the self-check."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from budget import progress
from budget.bake import passes, routines
from budget.bake.freeze import Freezer
from budget.bake.image import Image, lay_out, node_bytes
from budget.bake.layout import Layout, Room, as_planned, with_slides
from budget.bake.library_code import archive_digest, library_code
from budget.bake.lift import Lifter
from budget.bake.linked import Linked
from budget.bake.placing import placed
from budget.bake.programs import NAME, c_library, compile_interpreted, link_baked, price_interpreted
from budget.bake.recording import Refusal
from budget.bake.result import Baked
from budget.bake.self_check import Mismatch, SelfCheck
from budget.bake.source import program_text
from budget.bake.stock import FIRST, SECOND, Stock
from budget.bake.trial import run_trial
from budget.codegen.baked import baked_source
from budget.codegen.model import model_header
from budget.emulate.cores import emulated_cpu
from budget.emulate.cpu import Trap
from budget.emulate.faults import Fault
from budget.emulate.library.build import Recipe, probe_objects, workshop, write_resolvers
from budget.emulate.library.kept import digest_of, kept
from budget.emulate.library.probe import LayoutMismatch
from budget.emulate.runner import Job
from budget.errors import listed
from budget.files import LIBRARY_LIMIT, read_bytes
from budget.installed import package_digest
from budget.linkmap.archive import Archive, read_archive
from budget.model.graph import Node
from budget.names import Names
from budget.records.models import Buffer
from budget.shrink.plan_safety import find_overlaps
from budget.shrink.storage import why_fixed
from budget.tflm.prepare import Prepared
from budget.tflm.resolver import Registration, choose_registrations

_RECORDER = Path(__file__).with_name("recorder.cc")
_STAMP = 4  # bytes


class Order(NamedTuple):
    """A model to bake, with what its settings allow."""

    model: Prepared
    inputs: tuple[bytes, ...]  # real ones to try first, if the user has any
    typed_kernels: bool
    slides: bool  # outputs may overwrite inputs that are dead
    keeps_inputs: bool  # an input that TFLM leaves intact has to stay so
    max_instructions: int | None = None


def bake(order: Order, recipe: Recipe) -> Baked:
    """Return the baked model, which is kept for the next call with the same inputs. Raises Refusal."""
    others = (path for path in recipe.own.sources if path.suffix == ".a")
    archives = {path: read_archive(path) for path in (recipe.library, *others)}
    declared, header = _routines(recipe, archives.values())
    chosen = choose_registrations([order.model], order.typed_kernels)
    registrations = recipe.tree.adapt(chosen, static_memory=recipe.target.static_memory)
    with workshop(recipe) as folder:
        text = routines.structures_header(header, routines.structures(declared))
        (folder / "budget_structures.h").write_text(text, encoding="utf-8")
        write_resolvers(folder, recipe.tree, [registrations])
        compile_recorder = cache(partial(probe_objects, recipe, folder, _RECORDER))
        compile_interpreted(recipe, folder, compile_recorder)  # side by side, since each takes seconds
        objects = compile_recorder()
        digests = {path: archive_digest(archive) for path, archive in archives.items()}
        files = [
            digests[path].encode() if path in digests else read_bytes(path, "object", LIBRARY_LIMIT)
            for path in (recipe.library, *objects)
        ]
        build = recipe.target, recipe.core, recipe.own.flags, recipe.tree.include_prefix
        settings = order.slides, order.keeps_inputs, *build, declared, registrations
        key = [package_digest().encode(), repr(settings).encode(), order.model.graph.data, *order.inputs]
        oven = _Oven(order, recipe, folder, objects, declared, registrations)
        content = kept([*key, *files], lambda: msgspec.msgpack.encode(oven.bake(digests[recipe.library])))
    return msgspec.msgpack.decode(content, type=Baked)


def _routines(recipe: Recipe, archives: Collection[Archive]) -> tuple[list[routines.Routine], Path | None]:
    """Return the routines of CMSIS-NN's that the user's archives hold, and the header that declares them."""
    members = (bytes(member) for archive in archives for _, member in archive.members)
    if any(member.startswith(b"BC") or b".gnu.lto_" in member for member in members):
        raise Refusal("the library is built for link-time optimisation, so its code is not final")
    header = routines.find_header(recipe.tree.root, recipe.own.include)
    defined = {name for archive in archives for name in archive.index}
    return routines.declared_routines(header, defined) if header else [], header


class _Oven:
    def __init__(
        self,
        order: Order,
        recipe: Recipe,
        folder: Path,
        objects: Sequence[Path],
        declared: Sequence[routines.Routine],
        registrations: Sequence[Registration],
    ) -> None:
        self._order, self._recipe, self._folder, self._objects = order, recipe, folder, objects
        self._declared, self._cpu = declared, emulated_cpu(recipe.core)
        self._own = tuple(each for each in registrations if each.method == "AddCustom")

    def bake(self, library: str) -> Baked:
        """Bake the model with its tensors free to move, or else with TFLM's own layout."""
        model = self._order.model
        progress.say(f"{model.graph.source}: baking", at_once=True)
        links = [
            Linked(self._recipe, self._objects, self._folder / f"{name}.elf", at.code, at.data)
            for name, at in (("first", FIRST), ("second", SECOND))
        ]
        try:
            if why_fixed(model.graph, model.runtime):
                return self._attempt(links, library, is_free=False)
            try:
                return self._attempt(links, library, is_free=True)
            except Mismatch as mismatch:
                if find_overlaps(model):  # which only a run with the tensors apart can verify
                    raise
                note = f"it has TFLM's own layout, which is larger, because with any other {mismatch}."
                result = self._attempt(links, library, is_free=False)
                return msgspec.structs.replace(result, notes=(note, *result.notes))
        except Mismatch as mismatch:
            raise Refusal(f"its self-check fails: {mismatch}") from None
        except (Fault, Trap) as fault:
            raise Refusal(f"your TFLM fails on it: {fault}") from None
        except LayoutMismatch:
            raise Refusal(
                "the library lays TFLM's structures out differently from its headers and these settings"
            ) from None

    def _attempt(self, links: Sequence[Linked], library: str, *, is_free: bool) -> Baked:
        order, graph = self._order, self._order.model.graph
        job = Job(graph, order.model.resource_variables, (), order.max_instructions)
        first, second = (
            Stock(linked, self._cpu, job, at, spreads=is_free)
            for linked, at in zip(links, (FIRST, SECOND), strict=True)
        )
        trial = run_trial(first, [order.inputs] if order.inputs else [])
        sizes = first.structure_sizes(routines.structures(self._declared))
        freezer = Freezer(first, second, sizes, [each.op for each in self._own])
        recording = freezer.recording(trial, [*self._declared, *routines.COPIES])

        layout = as_planned(recording.buffers, recording.head)
        idle = [node for node in graph.nodes if (node.subgraph, node.index) not in trial.reached]
        was_run_apart = is_free and trial.has_finished
        if was_run_apart and order.slides:
            layout = with_slides(layout, graph, order.model.runtime, trial.instructions)
        recording = placed(recording, layout, graph, first.abi.node_inputs)
        if is_free:
            room = Room(layout, graph, keeps_inputs=order.keeps_inputs)
            recording = passes.narrow_shifts(
                passes.dense_as_convolution(recording, room, trial.instructions), room
            )
            layout = layout._replace(head=room.head)

        image = lay_out(recording, first)
        program = program_text(image, Lifter(links[0], trial.idle), len(graph.subgraphs), self._own)
        linked = link_baked(
            self._recipe, self._folder, self._files(image, layout, program), self._objects[1:]
        )
        run = SelfCheck(linked, self._cpu, image, layout, second, is_spread=is_free).run(trial)
        return Baked(
            data=image.data + bytes.fromhex(digest_of([program.encode()]))[:_STAMP],
            program=program,
            tables=4 * len(image.tables),
            head=layout.head,
            state=image.state,
            buffers=tuple(_buffers(layout)),
            tensor_size=first.abi.tensor,
            own=self._own,
            steps={index: step.node for index, step in image.steps.items() if step.node},
            node_bytes=tuple(node_bytes(recording, image, graph)),
            was_run_apart=was_run_apart,
            library=library,
            code=tuple(library_code(linked)),
            flash=linked.flash,
            c_library=c_library(linked),
            notes=tuple(_unchecked(idle)),
            stack=run.stack,
            instructions=run.instructions,
            interpreted=price_interpreted(self._recipe, self._folder, self._objects[1:], len(graph.data)),
        )

    def _files(self, image: Image, layout: Layout, program: str) -> dict[str, str]:
        names, prefix = Names(NAME), self._recipe.tree.include_prefix
        source = baked_source(
            NAME,
            image.data,
            program,
            owner=NAME,
            state_at=layout.head,
            size=0,
            own=self._own,
            include_prefix=prefix,
        )
        return {names.model_header: model_header(NAME, image.data), names.model_source: source}


def _unchecked(idle: Sequence[Node]) -> Iterator[str]:
    if idle:
        places = listed([node.place for node in idle], 3)
        yield f"no trial reached {places}, which the self-check could not compare. Give 'inputs:' that do."


def _buffers(layout: Layout) -> Iterator[Buffer]:
    """Yield each buffer of the head, once for each place that it has."""
    for buffer, places in layout.places.items():
        subgraph, index = buffer.tensor or buffer.node or (0, 0)
        # On TFLM's clock, a node of the first subgraph runs at the step after its index.
        for (node, offset), (later, _) in itertools.pairwise((*places, (buffer.last, 0))):
            first, last = max(buffer.first, node + 1), min(buffer.last, later)
            if 0 <= first <= last:
                kind: Literal["tensor", "scratch"] = "tensor" if buffer.tensor else "scratch"
                yield Buffer(buffer.name, kind, subgraph, index, buffer.size, first, last, offset)
