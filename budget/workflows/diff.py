"""The `diff` workflow: what grew, appeared and went."""

from pathlib import Path

from msgspec.structs import replace

from budget.config import Config
from budget.firmware.baseline import compared, read_figures
from budget.firmware.state import Firmware
from budget.firmware.to_report import setup_of
from budget.records.report import Report
from budget.workflows.assess import assess


def diff(config: Config, old: Path | str, new: Path | str) -> Report:
    """Return the change from `old` to `new`, each a stored report, a map or a model.

    Only growth can fail it.
    """
    after = read_figures(Path(new), config)
    growth_only = replace(config, limits=config.limits_of("growth"), baseline=None)
    report = assess(Firmware(growth_only, comparison=compared(Path(old), after, config)))
    return replace(report, setup=after.setup and replace(after.setup, config=setup_of(config).config))
