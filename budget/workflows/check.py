"""The `check` workflow: attribute a link, and hold it against the limits, the board and the models."""

from pathlib import Path

from budget.config import Config
from budget.firmware.load import load_firmware, with_runs_judged
from budget.records.report import Report
from budget.workflows.assess import assess, with_baseline


def check(
    config: Config,
    map_path: Path | str,
    elf: Path | str | None = None,
    *,
    tflm_absent: bool = False,
    keeps_run: bool = False,
) -> Report:
    """Give every byte of the link to a component, and enforce the limits.

    `tflm_absent` says that the firmware was knowingly linked without TFLM. Limits on what is missing are then
    reported as not checked, where they would otherwise be errors. With `keeps_run`, a run of the firmware is
    stored beside the ELF, and is not repeated while nothing changes.
    """
    beside = elf_beside(Path(map_path))
    runs = config.run and not tflm_absent
    elf = beside if runs and not elf and beside.is_file() else elf
    firmware = load_firmware(config, map_path, elf, tflm_absent=tflm_absent, runs=runs, keeps_run=keeps_run)
    return assess(with_baseline(with_runs_judged(firmware)))


def elf_beside(map_path: Path) -> Path:
    """Return the usual place of a map's program: firmware.elf, for firmware.map or firmware.elf.map."""
    return map_path.with_name(f"{map_path.stem.removesuffix('.elf')}.elf")
