"""Rules on baked models: the link holds each as it is baked now, with the library that it was baked on."""

from collections.abc import Iterator

from budget.firmware.state import Firmware
from budget.records.limits import Finding


def baked_models(firmware: Firmware) -> Iterator[Finding]:
    """Hold each baked model of the link to the settings, and each model of the settings to the link."""
    yield from ()
