"""The `plan` workflow: forecast a firmware before TFLM or a model is in it, on one board or on all."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from budget.config import Config
from budget.config.settings import Model
from budget.errors import BudgetError
from budget.firmware.load import load_firmware, with_runs_judged
from budget.firmware.models import load_model, with_arenas
from budget.firmware.notes import with_notes
from budget.firmware.projection import HOW_TO_LINK, NO_TABLE, with_forecast
from budget.firmware.rows import model_row
from budget.firmware.running import with_measured_arenas
from budget.firmware.state import Firmware
from budget.forecast.shipped import HOW_TO_CALIBRATE, own_source, own_table
from budget.forecast.table import ForecastTable
from budget.limits.size import planned_room
from budget.model.reader import read_model
from budget.records.forecast import FitRow
from budget.records.link import Memory
from budget.records.report import Report
from budget.report.wording import failure_text
from budget.target import Target
from budget.workflows.assess import assess, with_baseline


def plan(
    config: Config,
    map_path: Path | str | None = None,
    elf: Path | str | None = None,
    *,
    how_to_link: str = HOW_TO_LINK,
    tflm_absent: bool = False,
) -> Report:
    """Forecast TFLM, the models and their arenas on the board, added to the firmware in `map_path` if any.

    `how_to_link` ends the note that says which build the forecast assumes. `tflm_absent` says that a
    build knowingly leaves TFLM out, so that a limit which cannot be forecast does not fail it.
    """
    config.require_models()
    firmware = load_firmware(config, map_path, elf)
    firmware = with_runs_judged(with_forecast(firmware, own_table(own_source(config)), how_to_link))
    return assess(with_baseline(firmware) if map_path else firmware, is_partial=tflm_absent)


def plan_boards(configs: Sequence[Config]) -> Report:
    """Return a plan for each of these settings, as `load_board_configs` gives them.

    It fails if no board can fit.
    """
    survey = _Survey()
    # Where only some boards have models, the plan is for those.
    rows = [survey.fit(config) for config in [each for each in configs if each.models] or configs]
    results = [*survey.models.values(), BudgetError("there is no board to plan for")]
    sized = next((each for each in results if isinstance(each, Firmware)), results[0])
    if isinstance(sized, BudgetError):
        raise sized
    # The tightest first: it is likely to be the cheapest.
    rows.sort(key=lambda row: (not row.fits, row.sram_headroom or 0, row.flash_headroom or 0))
    notes = [
        "These figures are TFLM (forecast), the models and their arenas. The headroom must also hold your "
        "application, with its stack and heap. For one board's figures, name it with --board."
    ]
    if any(row.note == NO_TABLE for row in rows):
        notes.append(f"Some boards have no forecast table for these settings. {HOW_TO_CALIBRATE}")
    return Report(
        models=tuple(model_row(model.settings, model.graph) for model in sized.models),
        fits=tuple(rows),
        notes=tuple(notes),
        failures=("no board fits.",) if all(row.fits is False for row in rows) else (),
    )


class _Survey:
    """Plans for one board after another. Most share their arenas and tables with others."""

    def __init__(self) -> None:
        self.models: dict[tuple[Target, tuple[Model, ...]], Firmware | BudgetError] = {}
        self._read = cache(read_model)
        self._tables: dict[object, ForecastTable | None] = {}

    def _sized(self, config: Config) -> Firmware | BudgetError:
        key = config.target.essence, config.models
        if key not in self.models:
            try:
                graphs = {model.name: load_model(model, config, self._read) for model in config.models}
                measured = with_measured_arenas(Firmware(config), graphs)
                self.models[key] = with_notes(with_arenas(measured, graphs))
            except BudgetError as error:
                self.models[key] = error
        return self.models[key]

    def fit(self, config: Config) -> FitRow:
        """Return whether the models fit the board of these settings, and with how much to spare."""
        assert config.board is not None
        config.require_models()
        row = FitRow(config.board.name, config.core.name if config.core else None, None)
        if (source := own_source(config)) not in self._tables:
            self._tables[source] = own_table(source)
        own = self._tables[source]
        if isinstance(sized := self._sized(config), BudgetError):
            return replace(row, note=sized.fault)
        firmware = sized._replace(config=replace(config, strict=False))
        firmware = with_forecast(firmware, own if own and own.build.core == row.core else None)
        report = assess(firmware, advise=False, is_partial=True)
        assert report.total and firmware.forecast
        gap = firmware.forecast.gap
        row = replace(row, sram=report.total.sram, sram_headroom=_headroom(report, firmware, "sram"))
        if not gap:
            row = replace(row, flash=report.total.flash, flash_headroom=_headroom(report, firmware, "flash"))
        if report.causes:
            cause = report.causes[0]
            return replace(row, fits=False, note=cause.fault if cause.largest else failure_text(cause))
        if gap:
            return replace(row, note=gap)
        if None in (row.flash_headroom, row.sram_headroom):
            return replace(row, note="its memory is not known")
        return replace(row, note=report.doubts[0].fault) if report.doubts else replace(row, fits=True)


def _headroom(report: Report, firmware: Firmware, memory: Memory) -> int | None:
    limits = [v.limit for v in report.limits or () if (v.kind, v.memory) == ("total", memory)]
    room = min(filter(None, [planned_room(firmware, memory), *limits]), default=None)
    return None if room is None else room - int(getattr(report.total, memory))
