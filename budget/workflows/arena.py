"""The `arena` workflow: what can be known from the models alone."""

from budget.config import Config
from budget.firmware.load import load_firmware
from budget.records.report import Report
from budget.workflows.assess import assess, with_baseline


def arena(config: Config) -> Report:
    """Report each model's ops and arena, held to the limits on the arena's SRAM and the model's Flash."""
    firmware = load_firmware(config)
    return assess(with_baseline(firmware) if config.baseline else firmware)
