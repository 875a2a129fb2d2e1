"""Read a firmware: the models of its settings, and its link."""

from functools import partial
from pathlib import Path

from budget.config import Config
from budget.firmware import Firmware


def load_firmware(
    config: Config,
    map_path: Path | str | None = None,
    elf: Path | str | None = None,
    *,
    tflm_absent: bool = False,
    runs: bool = False,
    keeps_run: bool = False,
) -> Firmware:
    """The firmware. With no map, there has to be a model. Neither reader is imported without need."""
    firmware = Firmware(config, tflm_absent=tflm_absent)
    if map_path is None:
        return _with_models(firmware)
    from budget.firmware.link import with_link

    file = Path(elf) if elf else None
    sized = partial(_with_models, run=(file, keeps_run) if runs else None)
    return with_link(firmware, Path(map_path), file, sized if config.models or runs else lambda bare: bare)


def _with_models(firmware: Firmware, run: tuple[Path | None, bool] | None = None) -> Firmware:
    from budget.firmware.models import with_models, with_run

    return with_run(firmware, *run) if run else with_models(firmware)


def with_runs(firmware: Firmware) -> Firmware:
    """The firmware with a measurement of each model, if the settings ask for any."""
    config = firmware.config
    if firmware.ran and not config.measure.results:
        return firmware._replace(is_run=True)
    if not (config.has_run_limits or config.measure.results or any(m.measurement for m in firmware.models)):
        return firmware
    if config.has_run_limits:
        config.require_models()
    if config.models and (config.measure.results or not firmware.tflm_absent):
        from budget.firmware.measurement import with_measurements

        firmware = with_measurements(firmware)
    return firmware._replace(is_run=True)
