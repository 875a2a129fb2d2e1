"""The `plan` workflow: forecast a firmware before TFLM or a model is in it, and hold that to the limits."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from budget.api import advising
from budget.api.accounts import (
    arena_needs,
    component_rows,
    one_per_arena,
    overflows,
    with_change,
    with_runs_held,
)
from budget.api.models import SizedModel, model_notes, require_models, size_models, undersized
from budget.api.setup import describe
from budget.api.shrink_advice import advise_shrinking
from budget.config import CORES, Config
from budget.errors import BudgetError
from budget.footprint.advice import Advice, code, ranked
from budget.footprint.forecast import projection, shipped
from budget.footprint.forecast.limits import planned_verdict
from budget.footprint.forecast.projection import Addition
from budget.footprint.forecast.table import Size, Table, op_of, registration_name
from budget.footprint.link_limits import Ledger
from budget.footprint.result import Footprint
from budget.model import Graph
from budget.report import Report
from budget.report.data import ComponentRow, Total
from budget.report.wording import broken_limits, over
from budget.tflm import registrations

if TYPE_CHECKING:
    from budget.api.existing import Existing

HOW_TO_LINK = "For the real figures, link TFLM and run 'budget check'."

_NOTHING = Footprint("", 0, 0, (), ())


def plan(
    config: Config,
    map_path: Path | str | None = None,
    elf: Path | str | None = None,
    *,
    how_to_link: str = HOW_TO_LINK,
) -> Report:
    """TFLM, the models and their arenas on the board, added to the firmware in `map_path` if there is one.

    `how_to_link` ends the note that says which build the forecast assumes.
    """
    require_models(config)
    models = size_models(config)
    own = shipped.own_table(shipped.own_source(config))
    if map_path is None:
        report = Plan(config, models, own).report(how_to_link)
        return with_runs_held(report, models, _NOTHING, config, tflm_absent=True)
    from budget.api.existing import read_existing
    from budget.footprint.forecast.linked import likely_cores

    existing = read_existing(config, models, Path(map_path), Path(elf) if elf else None)
    guess = [] if config.core or own else likely_cores(existing.footprint)[:1]
    assumed = replace(config, core=CORES[guess[0]]) if guess else config
    report = Plan(assumed, models, own, existing).report(how_to_link)
    notes = [
        f"The core was guessed to be {core} from the map's C library. Name it with --core." for core in guess
    ]
    setup = replace(describe(config), map=Path(map_path).name, linker=existing.footprint.linker)
    report = replace(report, setup=setup, notes=(*report.notes, *notes))
    return with_change(with_runs_held(report, models, existing.footprint, config, tflm_absent=True), config)


class Plan:
    """One firmware: what it has, and what the models would add."""

    def __init__(
        self,
        config: Config,
        models: Sequence[SizedModel],
        own: Table | None,
        existing: Existing | None = None,
    ) -> None:
        self._config, self._models, self._own, self._existing = config, models, own, existing
        self._linked = existing.registrations if existing else None
        self._arrays = [m for m in models if not existing or m.name not in existing.with_array]
        self._arenas = one_per_arena(m for m in models if not existing or m.name not in existing.with_arena)
        # A model that the firmware runs already has its resolver, though that may lack an op.
        joining = self._arrays if self._linked is not None else models
        self._table = shipped.table_for(config, own)
        graphs, new = {model.name: model.graph for model in models}, {model.name for model in joining}
        owners = config.owners("resolver")
        resolvers = {
            name: self._resolver(name, [graphs[m.name] for m in its]) for name, its in owners.items()
        }
        self._resolvers = [
            resolvers.pop(name) for name, its in owners.items() if all(m.name in new for m in its)
        ]
        has = existing.footprint.ops if existing else ()
        lacking = {name for names in resolvers.values() for name in names if op_of(name) not in has}
        self._wanted = lacking.union(*self._resolvers)
        self._adds_code = bool(self._resolvers or self._wanted)
        self.is_complete = bool(self._table) or not self._adds_code
        self._additions = [addition for addition in self._added() if any(addition.size)]

    def report(self, how_to_link: str = HOW_TO_LINK, *, advise: bool = True) -> Report:
        config, existing = self._config, self._existing
        footprint = projection.with_additions(existing.footprint if existing else _NOTHING, self._additions)
        spans = [*existing.spans, *projection.spans(footprint, self._additions)] if existing else []
        # An arena that is still to come is an array here, whatever the firmware does for its other models.
        footprint = replace(footprint, arenas=()) if self._arenas else footprint
        ledger = Ledger(footprint, arena_needs(self._models), config.board, not self.is_complete, spans)
        verdicts = tuple(planned_verdict(ledger, limit, has_map=bool(existing)) for limit in config.limits)
        about = existing.about_models if existing else Report()
        rows = {row.name: row for row in about.models or ()}
        notes = (
            *(existing.footprint.notes if existing else ()),
            *model_notes(self._models, config),
            *self._notes(how_to_link),
        )
        failures = (*about.failures, *undersized(self._models), *self._split_arenas())
        return Report(
            setup=describe(config),
            models=tuple(rows.get(model.name) or model.row() for model in self._models),
            regions=footprint.regions or None,
            total=Total(footprint.flash, footprint.sram),
            components=tuple(map(self._sourced, component_rows(ledger))),
            limits=verdicts,
            forecast=self._table.build if self._table and self._adds_code else None,
            advice=(ranked(self._advice()) or None) if advise else None,
            notes=notes,
            failures=(*dict.fromkeys(failures), *overflows(ledger, config), *broken_limits(verdicts)),
        )

    def _resolver(self, owner: str, graphs: Sequence[Graph]) -> set[str]:
        config, table = self._config, self._table
        names = set()
        for entry in registrations(graphs, config.target, config.ops, config.specialise):
            name = registration_name(entry.op, None if entry.is_custom else entry.specialised)
            if table and entry.op not in table.registrations and entry.op not in config.ops:
                raise BudgetError(
                    f"the TFLM that it describes has no {entry.op}, which {owner} uses",
                    file=shipped.own_source(config),
                    fix="Update TFLM and calibrate again, or rewrite the model without that op.",
                )
            names.add(name if table and name in table.registrations else entry.op)
        return names

    def _added(self) -> Iterator[Addition]:
        if self._table:
            routines = self._existing.routines if self._existing else ()
            yield from projection.tflm_code(self._table, self._wanted, self._linked, routines)
            yield from projection.application_code(self._resolvers, self._table)
        for model in self._arrays:
            yield Addition(
                "model", model.name, Size(len(model.graph.data)), bool(model.settings.model_section)
            )
        for model in self._arenas:
            yield Addition("arena", model.arena_name, Size(0, model.size), bool(model.settings.arena_section))

    def _sourced(self, row: ComponentRow) -> ComponentRow:
        if all(addition.component != row.name for addition in self._additions):
            return row
        return replace(row, source="computed" if row.name in ("model", "arena") else "forecast")

    def _split_arenas(self) -> Iterator[str]:
        """An arena is one array, so the sum of a board's banks is not enough."""
        board = self._config.board
        largest = max((b.length for b in board.banks if b.memory == "sram"), default=0) if board else 0
        for model in self._arenas:
            if board and 0 < largest < model.size <= board.capacity("sram"):
                yield over(
                    f"the arena of {model.arena_name}", model.size, f"{board.name}'s largest bank", largest
                )

    def _notes(self, how_to_link: str) -> Iterator[str]:
        config, table, existing = self._config, self._table, self._existing
        if not self.is_complete:
            yield f"{shipped.why_no_table(config)} {how_to_link}"
        elif table and self._adds_code:
            yield f"The forecast assumes {table.build}. {how_to_link}"
            yield from shipped.caveats(config, table, is_own=table is self._own)
            if strangers := sorted(n for n in self._wanted if n not in table.registrations or n == "ethos-u"):
                yield f"The forecast leaves out the code that you supply for {', '.join(strangers)}."
        if not existing:
            yield "The totals leave out your application, with its stack and heap. Add its map with --map."
        elif elsewhere := [f"{a.part}'s {a.component}" for a in self._additions if a.is_elsewhere]:
            yield f"No region counts {' or '.join(elsewhere)}: your linker script places its section."

    def _advice(self) -> Iterator[Advice]:
        existing = self._existing
        if existing:
            running = [model for model in self._models if model not in self._arrays]
            # The kernels that the firmware has to spare may be just those that a new model needs.
            known = running if self._linked is None or not self._arrays else []
            yield from advising.advise_on_link(
                existing.image, existing.footprint, known, self._config, self._own
            )
        if self._linked is None:
            if existing and existing.image.discards is False:
                yield from code.no_garbage_collection(None, is_assumed=True)
            if self._table:
                yield from advising.advise_on_plan(self._models, self._wanted, self._config, self._table)
        yield from advising.advise_on_sizes(self._arenas)
        yield from advise_shrinking(self._models, self._config)
