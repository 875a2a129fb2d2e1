"""The `check` workflow: attribute a link, and hold it against the limits, the board and the models."""

from pathlib import Path

from budget.config import Config
from budget.firmware.load import load_firmware, with_runs
from budget.records.report import Report
from budget.workflows.assess import assess, with_baseline


def check(
    config: Config, map_path: Path | str, elf: Path | str | None = None, *, tflm_absent: bool = False
) -> Report:
    """Give every byte of the link to a component, and enforce the limits.

    `tflm_absent` says that the firmware was knowingly linked without TFLM. Limits on what is missing are then
    reported as not checked, where they would otherwise be errors.
    """
    return assess(with_baseline(with_runs(load_firmware(config, map_path, elf, tflm_absent=tflm_absent))))
