"""Read a firmware, step by step.

A firmware may have no link or no model, so the readers of each are imported only where they are needed.
"""

from pathlib import Path

from budget.config import Config
from budget.firmware.state import Firmware


def load_firmware(
    config: Config,
    map_path: Path | str | None = None,
    elf: Path | str | None = None,
    *,
    tflm_absent: bool = False,
    runs: bool = False,
    keeps_run: bool = False,
) -> Firmware:
    """Return the firmware of these settings and this link. With no map, there has to be a model.

    The link says which TFLM the models are to be sized for, and they say which of its arrays are theirs.
    """
    firmware, program = Firmware(config, tflm_absent=tflm_absent), Path(elf) if elf else None
    if map_path is None:
        config.require_models()
        return _with_models(firmware)
    from budget.firmware.build import with_build
    from budget.firmware.link import with_link, with_matched_arrays

    firmware = with_link(firmware, Path(map_path), program)
    firmware = with_build(firmware)
    if config.models or runs:
        firmware = _with_models(firmware, runs=runs, elf=program, keeps_run=keeps_run)
    return with_matched_arrays(firmware)


def _with_models(
    firmware: Firmware, *, runs: bool = False, elf: Path | None = None, keeps_run: bool = False
) -> Firmware:
    """Load the models, run them, and size their arenas."""
    from budget.firmware.models import load_model, with_arenas
    from budget.firmware.notes import with_notes
    from budget.firmware.running import with_firmware_run, with_measured_arenas
    from budget.tflm.needs import UnknownNeeds

    graphs = {model.name: load_model(model, firmware.config) for model in firmware.config.models}
    if runs:
        firmware = with_firmware_run(firmware, graphs, elf, keeps=keeps_run)
    if not graphs:
        return firmware
    firmware = with_measured_arenas(firmware, graphs)
    try:
        firmware = with_arenas(firmware, graphs)
    except UnknownNeeds:
        if not any(run.failures for run in firmware.runs):
            raise
        return firmware  # the run has failed, and says why there is no minimum
    return with_notes(firmware)


def with_runs_judged(firmware: Firmware) -> Firmware:
    """Return the firmware with the measurements that its limits need, for a command that enforces those."""
    config = firmware.config
    if any(run.source == "firmware" for run in firmware.runs) and not config.measure.results:
        return firmware._replace(judges_runs=True)
    if not (config.has_run_limits or config.measure.results or firmware.runs):
        return firmware
    if config.has_run_limits:
        config.require_models()
    if config.models and (config.measure.results or not firmware.tflm_absent):
        from budget.firmware.running import with_every_model_measured

        firmware = with_every_model_measured(firmware)
    return firmware._replace(judges_runs=True)
