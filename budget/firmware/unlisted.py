"""The doubt on a baked model that the settings do not list."""

from collections.abc import Iterator

from budget.firmware.state import Firmware
from budget.records.limits import Unverified


def unlisted_baked_models(firmware: Firmware) -> Iterator[Unverified]:
    """Yield a doubt for each. No run can settle it, since other constants give wrong outputs and no error."""
    listed = {model.name for model in firmware.config.models}
    for name in firmware.link.footprint.baked if firmware.link else ():
        if name not in listed:
            fault = (
                f"The link holds the baked model '{name}', which is not listed, "
                "so nothing shows that it is baked with the library that is linked."
            )
            yield Unverified("model-not-listed", fault, "List it with 'bake: true'.", subject=name)
