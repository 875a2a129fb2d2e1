"""Read a firmware: the models of its settings, and its link."""

from pathlib import Path

from budget.config import Config
from budget.firmware import Firmware


def load_firmware(
    config: Config,
    map_path: Path | str | None = None,
    elf: Path | str | None = None,
    *,
    tflm_absent: bool = False,
) -> Firmware:
    """The firmware. With no map, there has to be a model. Neither reader is imported without need."""
    firmware = Firmware(config, tflm_absent=tflm_absent)
    if config.models or map_path is None:
        from budget.firmware.models import with_models

        firmware = with_models(firmware)
    if map_path is not None:
        from budget.firmware.link import with_link

        firmware = with_link(firmware, Path(map_path), Path(elf) if elf else None)
    return firmware


def with_runs(firmware: Firmware) -> Firmware:
    """The firmware with a measurement of each model, if the settings ask for any."""
    config = firmware.config
    if not (config.run_limits or config.measure.results or any(m.measurement for m in firmware.models)):
        return firmware
    if config.run_limits:
        config.require_models()
    if config.models and (config.measure.results or not firmware.tflm_absent):
        from budget.firmware.measurement import with_measurements

        firmware = with_measurements(firmware)
    return firmware._replace(is_run=True)
