"""The gate's run of the firmware: make it or find it stored, and size the arenas by it."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from budget.arena.result import Allocation, Arena
from budget.config import Config
from budget.config.settings import Model
from budget.errors import BudgetError
from budget.files import LIBRARY_LIMIT, read_bytes, write_files
from budget.firmware import Firmware, LoadedModel, SizedArena
from budget.firmware.finished import run_finished
from budget.firmware.measurement import REASONS, digest_of, phase_of
from budget.firmware.overlap import may_overlap
from budget.installed import FOLDER
from budget.model.graph import Graph
from budget.records.measurement import Measurement
from budget.records.models import ModelRow
from budget.records.report import Report
from budget.report import read_report, render
from budget.tflm.releases import own_ops


def gate_run(
    firmware: Firmware, models: Sequence[tuple[Model, Graph]], elf: Path | None, keeps: bool
) -> Report:
    """With `keeps`, the result is stored beside the ELF, so that the same firmware is not run twice."""
    if elf is None:
        raise BudgetError("running the firmware needs its ELF", fix="Pass it with --elf, or give --no-run.")
    config = firmware.config
    kept = elf.with_name(f"{elf.name}.run.json") if keeps else None
    has_stack = any(model.stack is not None for model, _ in models)
    invoke = bool(config.has_run_limits or has_stack) and not config.measure.results
    overlapping = [may_overlap(graph, config) for _, graph in models]
    invoke = invoke or any(overlapping) or firmware.hides_types
    settings = (invoke, overlapping, config.measure.max_instructions, config.board and config.board.clock)
    parts = [repr(settings).encode(), read_bytes(elf, "ELF", LIBRARY_LIMIT)]
    parts += (source.read_bytes() for source in sorted(FOLDER.glob("emulate/**/*.py")))  # for an upgrade
    for model, graph in models:
        parts += (
            f"{model.name} {model.linked} {model.model_symbol}".encode(),
            graph.data,
            *(read_bytes(f, "input", LIBRARY_LIMIT) for f in model.inputs),
        )
    fingerprint = digest_of(parts)
    with contextlib.suppress(BudgetError):
        stored = read_report(kept) if kept and kept.is_file() else Report()
        if {row.startup and row.startup.fingerprint for row in stored.models or ()} == {fingerprint}:
            return stored
    ran = run_finished(config, models, elf, replaces=False, invoke=invoke)
    rows = (
        replace(row, startup=replace(row.startup, fingerprint=fingerprint))
        for row in ran.models or ()
        if row.startup
    )
    ran = replace(ran, models=tuple(rows))
    if kept:
        with contextlib.suppress(BudgetError):  # the folder may be read-only
            write_files({kept: render(ran, "json")})
    return ran


def with_own_ops(config: Config, models: Sequence[tuple[Model, Graph]], ran: Report) -> Config:
    """Custom ops that only the firmware knows need no declaration, once their model has been run."""
    own = {
        op: mine for model, graph in models if _rows(ran, model.name) for op, mine in own_ops(graph).items()
    }
    return replace(config, ops={**own, **config.ops})


def measured_minimum(ran: Report | None, name: str) -> int | None:
    return max((row.measurement.minimum for row in _rows(ran, name) if row.measurement), default=None)


def as_run(arena: SizedArena, ran: Report, config: Config) -> SizedArena:
    """With the measured minimum in place of the computed one. The header's size stays."""
    rows = [row for model in arena.members for row in _rows(ran, model.name)]
    sizes = [
        row.startup.size for row in rows if row.startup and row.startup.place == "heap" and row.startup.size
    ]
    heap = max(sizes, default=None)
    members = tuple(_member(model, ran, config, heap) for model in arena.members)
    return arena._replace(members=members, size=arena.size if arena.parts else heap or arena.size)


def _rows(ran: Report | None, name: str) -> list[ModelRow]:
    """A model may have several interpreters."""
    return [row for row in (ran and ran.models) or () if row.name.partition(" (")[0] == name]


def _member(model: LoadedModel, ran: Report, config: Config, heap: int | None) -> LoadedModel:
    own = _rows(ran, model.name)
    if not own:
        return model
    model = model._replace(row=replace(model.row, startup=own[0].startup))
    worst = max(own, key=lambda row: row.measurement.minimum if row.measurement else 0)
    found, is_followed = worst.measurement, worst.startup and worst.startup.followed
    # A supplied resolver and allocator may take less than the firmware's.
    if found is None or model.arena.parts or not (is_followed or found.minimum > model.arena.minimum):
        return model
    is_computed = not (model.arena.unknown or model.arena.is_measured)
    found = replace(found, computed=model.arena.minimum if is_computed else None)
    needs, row = _needs(model.arena, found), model.row.arena
    assert row
    # The rules take a model's measurement for its whole stack.
    is_whole = found.inference and worst.startup and not worst.startup.stand_ins
    figures = replace(
        row,
        head=needs.head,
        tail=needs.tail,
        used=needs.used,
        minimum=needs.minimum,
        source="measured",
        phase=needs.phase,
        reason=needs.reason,
        declared=(),
        unchecked=(),
        at_most=False,
    )
    return model._replace(
        settings=replace(model.settings, size=heap or model.settings.size),
        arena=needs,
        row=replace(model.row, arena=figures, measurement=found),
        measurement=model.measurement or (found if is_whole and not config.measure.results else None),
    )


def _needs(computed: Arena, found: Measurement) -> Arena:
    """The computed plan explains the arena, so it is kept where it agrees."""
    needs = replace(computed, is_measured=True, declared=(), unchecked=(), unknown=(), at_most=False)
    if (computed.head, computed.tail, computed.minimum) == (found.head, found.tail, found.minimum):
        return needs
    kernels = min(computed.shares["kernels"], found.tail)  # a run does not see whose the tail is
    return replace(
        needs,
        head=found.head,
        tail=found.tail,
        minimum=found.minimum,
        phase=phase_of(found),
        reason=REASONS[phase_of(found)],
        allocations=(
            Allocation("op data", "kernels", kernels, kernels),
            Allocation("records", "interpreter", found.tail - kernels, found.tail),
        ),
    )
