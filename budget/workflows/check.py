"""The `check` workflow: attribute a link, and hold it against the limits, the board and the models."""

from pathlib import Path

from budget.config import Config
from budget.errors import BudgetError
from budget.firmware.load import load_firmware, with_runs_judged
from budget.records.report import Report
from budget.workflows.assess import assess, with_baseline


def check(
    config: Config,
    map_path: Path | str | None = None,
    elf: Path | str | None = None,
    *,
    image: Path | str | None = None,
    tflm_absent: bool = False,
    keeps_run: bool = False,
    in_build: bool = False,
) -> Report:
    """Give every byte of the link to a component, run the firmware, and enforce the limits.

    The link is a map, an ELF or both. Without `elf`, the one beside the map is used if it is of the same
    link. `image` is a flash image to use in its place, which needs the map.

    `tflm_absent` says that the firmware was knowingly linked without TFLM. Limits on what is missing are then
    reported as not checked, where they would otherwise be errors. With `keeps_run`, a run of the firmware is
    stored beside the ELF, and is not repeated while nothing changes. With `in_build`, the advice on baking
    has no figures, since those take seconds.
    """
    if image and (elf or not map_path):
        raise BudgetError("a flash image goes with a map, and with no ELF", fix="Give MAP --image FILE.")
    if not (map_path or elf):
        raise BudgetError("there is nothing to check", fix="Name the linker's MAP, or the ELF with --elf.")
    runs = config.run and not tflm_absent
    firmware = load_firmware(
        config, map_path, elf, image=image, tflm_absent=tflm_absent, runs=runs, keeps_run=keeps_run
    )
    return assess(with_baseline(with_runs_judged(firmware)), in_build=in_build)
