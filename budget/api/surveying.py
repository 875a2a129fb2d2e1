"""The `plan` workflow without a board: which boards the models fit."""

from collections.abc import Sequence
from dataclasses import replace

from budget.api.models import SizedModel, require_models, size_models
from budget.api.planning import Plan
from budget.config import Config, Memory
from budget.errors import BudgetError
from budget.footprint.forecast.limits import NO_TABLE
from budget.footprint.forecast.shipped import HOW_TO_CALIBRATE, own_source, own_table
from budget.footprint.forecast.table import Table
from budget.footprint.limits import capacity
from budget.report import Report
from budget.report.data import ModelRow
from budget.report.forecasting import FitRow
from budget.target import Target


def plan_boards(configs: Sequence[Config]) -> Report:
    """A plan for each of these settings, as `load_board_configs` gives them. It fails if no board can fit."""
    survey = _Survey()
    rows = [survey.fit(config) for config in configs]
    if not survey.models:
        raise survey.refusals[0] if survey.refusals else BudgetError("there is no board to plan for")
    # The tightest first: it is likely to be the cheapest.
    rows.sort(key=lambda row: (not row.fits, row.sram_headroom or 0, row.flash_headroom or 0))
    notes = [
        "These figures are TFLM (forecast), the models and their arenas. The headroom must also hold your "
        "application, with its stack and heap. For one board's figures, name it with --board."
    ]
    if any(row.note == NO_TABLE for row in rows):
        notes.append(f"Some boards have no forecast table for these settings. {HOW_TO_CALIBRATE}")
    usual = {c.board.usual_kernels for c in configs if c.board and c.target.is_modelled}
    notes += [f"The arena memory of {name} kernels is not modelled." for name in sorted(usual) if name]
    models = next(iter(survey.models.values()))
    return Report(
        models=tuple(ModelRow(model.name, len(model.graph.data), model.graph.ops) for model in models),
        fits=tuple(rows),
        notes=tuple(notes),
        failures=("no board fits.",) if all(row.fits is False for row in rows) else (),
    )


class _Survey:
    """Most boards share their arenas and tables with others."""

    def __init__(self) -> None:
        self.models: dict[Target, list[SizedModel]] = {}
        self.refusals: list[BudgetError] = []
        self._tables: dict[object, Table | None] = {}

    def fit(self, config: Config) -> FitRow:
        assert config.board is not None
        require_models(config)
        row = FitRow(config.board.name, config.core.name if config.core else None, None)
        if (source := own_source(config)) not in self._tables:
            self._tables[source] = own_table(source)
        own = self._tables[source]
        try:
            if config.target not in self.models:
                self.models[config.target] = size_models(config)
        except BudgetError as error:
            self.refusals.append(error)
            return replace(row, note=error.fault)
        plan = Plan(config, self.models[config.target], own if own and own.build.core == row.core else None)
        report = plan.report(advise=False)
        assert report.total is not None
        row = replace(row, sram=report.total.sram, sram_headroom=_headroom(report, config, "sram"))
        if plan.is_complete:
            row = replace(row, flash=report.total.flash, flash_headroom=_headroom(report, config, "flash"))
        if not report.ok:
            return replace(row, fits=False, note=report.failures[0].partition(" Largest: ")[0])
        if not plan.is_complete:
            return replace(row, note=NO_TABLE)
        if None in (row.flash_headroom, row.sram_headroom):
            return replace(row, note="its memory is not known")
        return replace(row, fits=True)


def _headroom(report: Report, config: Config, memory: Memory) -> int | None:
    limits = [v.limit for v in report.limits or () if (v.kind, v.memory) == ("total", memory)]
    room = min(filter(None, [capacity(memory, config.board), *limits]), default=None)
    return None if room is None else room - int(getattr(report.total, memory))
