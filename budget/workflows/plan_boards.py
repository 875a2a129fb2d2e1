"""The `plan` workflow for every board: which of them the models fit."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from msgspec.structs import replace

from budget.config import Config
from budget.errors import BudgetError
from budget.firmware.models import load_model, with_arenas
from budget.firmware.notes import with_notes
from budget.firmware.projection import NO_TABLE, with_forecast
from budget.firmware.rows import model_row
from budget.firmware.running import with_measured_arenas
from budget.firmware.state import Firmware
from budget.forecast.shipped import HOW_TO_CALIBRATE, own_source, own_table
from budget.forecast.table import ForecastTable
from budget.limits.size import planned_room
from budget.model.reader import read_model
from budget.records.forecast import FitRow
from budget.records.link import MEMORIES, Memory, Total
from budget.records.report import Report
from budget.report.wording import failure_text
from budget.units import format_bytes, format_capacity
from budget.workflows.assess import verdict_on


class _Need(NamedTuple):
    """What a board's figures follow from, besides its core."""

    build: tuple[str, ...]  # phrases on its TFLM: "CMSIS-NN (DSP)", "short enums"
    models: int
    arenas: int


def plan_boards(configs: Sequence[Config]) -> Report:
    """Return a plan for each of these settings, as `load_board_configs` gives them.

    The smallest board stands first. It fails if no board can fit.
    """
    survey = _Survey()
    # Where only some boards have models, the plan is for those.
    configs = [each for each in configs if each.models] or configs
    rows = [survey.fit(config) for config in configs]
    results = [*survey.models.values(), BudgetError("there is no board to plan for")]
    sized = next((each for each in results if isinstance(each, Firmware)), results[0])
    if isinstance(sized, BudgetError):
        raise sized
    rows = [replace(row, differs=why) for row, why in zip(rows, survey.differences(configs), strict=True)]
    # The smallest is likely to be the cheapest. One whose size is not known goes last.
    rows.sort(key=lambda row: (not row.sram_size, row.sram_size or 0, row.flash_size or 0))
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
        self.models: dict[object, Firmware | BudgetError] = {}
        self._read = cache(read_model)
        self._tables: dict[object, ForecastTable | None] = {}

    def _sized(self, config: Config) -> Firmware | BudgetError:
        # A library serves only some cores, and a board may name its own.
        library = config.core, config.tflm, config.measure, config.logging, config.specialise
        key = config.target.essence, config.models, library if config.reads_library else None
        if key not in self.models:
            try:
                graphs = {model.name: load_model(model, config, self._read) for model in config.models}
                measured = with_measured_arenas(Firmware(config), graphs)
                self.models[key] = with_notes(with_arenas(measured, graphs))
            except BudgetError as error:
                self.models[key] = error
        return self.models[key]

    def differences(self, configs: Sequence[Config]) -> Iterator[str]:
        """Yield for each board the sentences on what sets its figures apart from those of most."""
        sized = map(self._sized, configs)
        needs = [
            _need(f, c) if isinstance(f, Firmware) else None for f, c in zip(sized, configs, strict=True)
        ]
        ((usual, _),) = Counter(filter(None, needs)).most_common(1)
        for config, need in zip(configs, needs, strict=True):
            yield " ".join(_differences(config, need, usual)) if need else ""

    def fit(self, config: Config) -> FitRow:
        """Return whether the models fit the board of these settings, and with how much to spare."""
        assert config.board is not None
        config.require_models()
        row = FitRow(config.board.name, config.core.name if config.core else None, None)
        flash, sram = (config.board.capacity(memory) or None for memory in MEMORIES)
        row = replace(row, flash_size=flash, sram_size=sram)
        if (source := own_source(config)) not in self._tables:
            self._tables[source] = own_table(source)
        own = self._tables[source]
        if isinstance(sized := self._sized(config), BudgetError):
            return replace(row, note=sized.fault)
        firmware = sized._replace(config=replace(config, strict=False))
        firmware = with_forecast(firmware, own if own and own.build.core == row.core else None)
        assert firmware.forecast
        footprint, gap = firmware.forecast.footprint, firmware.forecast.gap
        report = replace(verdict_on(firmware, is_partial=True), total=Total(footprint.flash, footprint.sram))
        row = replace(row, sram=footprint.sram, sram_headroom=_headroom(report, firmware, "sram"))
        if not gap:
            row = replace(row, flash=footprint.flash, flash_headroom=_headroom(report, firmware, "flash"))
        if report.causes:
            cause = report.causes[0]
            return replace(row, fits=False, note=cause.fault if cause.largest else failure_text(cause))
        if gap:
            return replace(row, note=gap)
        if None in (row.flash_headroom, row.sram_headroom):
            return replace(row, note="its memory is not known")
        return replace(row, note=report.doubts[0].fault) if report.doubts else replace(row, fits=True)


def _need(firmware: Firmware, config: Config) -> _Need:
    facts = re.split(r", (?![^(]*\))", str(config.target))  # a comma in brackets parts nothing
    build = *facts, f"logging {'on' if config.logging else 'off'}"
    models = sum(len(model.data) for model in firmware.models if model.settings.linked)
    return _Need(build, models, sum(arena.size for arena in firmware.arrays))


def _differences(config: Config, own: _Need, usual: _Need) -> Iterator[str]:
    """Yield a sentence on each reason why a board needs more or less than most do, or has less room."""
    board = config.board
    assert board
    sizes = ("The models take", own.models, usual.models), ("The arena takes", own.arenas, usual.arenas)
    effects = [
        f"{what} {format_bytes(size)}, against {common:,} B on most"
        for what, size, common in sizes
        if size != common
    ]
    if build := ", ".join(phrase for phrase in own.build if phrase not in usual.build):
        yield f"Its TFLM differs: {build}."
    yield from (f"{effect}." for effect in effects)
    if board.runs_from_ram:
        yield "Code and constants are copied to SRAM, and so count in both memories."
    if board.boot_loader:
        yield f"A boot loader takes {format_capacity(board.boot_loader)} of the Flash."
    if board.static_sram:
        yield f"Only {format_capacity(board.static_sram)} of the SRAM can hold static data."


def _headroom(report: Report, firmware: Firmware, memory: Memory) -> int | None:
    limits = [v.limit for v in report.limits or () if (v.kind, v.memory) == ("total", memory)]
    room = min(filter(None, [planned_room(firmware, memory), *limits]), default=None)
    return None if room is None else room - int(getattr(report.total, memory))
