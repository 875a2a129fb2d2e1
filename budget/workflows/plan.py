"""The `plan` workflow: forecast a firmware before TFLM or a model is in it."""

from pathlib import Path

from budget.config import Config
from budget.firmware.load import load_firmware, with_runs_judged
from budget.firmware.projection import HOW_TO_LINK, with_forecast
from budget.forecast.shipped import own_source, own_table
from budget.records.report import Report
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
