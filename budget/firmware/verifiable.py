"""Whether anything can show that the user's kernels allow an overlap, or a link with fewer routines."""

from collections.abc import Mapping
from importlib.util import find_spec

from budget.firmware.state import Firmware
from budget.runs.record import in_firmware
from budget.tflm.backends.sources import standing
from budget.tflm.runtime import Runtime


def why_no_run(firmware: Firmware) -> str:
    """Return why the gate cannot run this firmware through an inference. Empty if it should be able to."""
    config = firmware.config
    if not config.run:
        return "'run' is off"
    if config.core and not config.core.emulated_as:
        return f"the emulator cannot be counted on for an inference on {config.core.name}"
    if find_spec("unicorn") is None:
        return "the Unicorn emulator is not installed"
    if any(run.startup and run.startup.invoke_stopped for run in in_firmware(firmware.runs)):
        return "its Invoke does not run to the end on the emulator"
    return ""


def can_verify(firmware: Firmware, digests: Mapping[str, str]) -> bool:
    """Whether the gate can run the firmware, or else finds these files of its TFLM as they were traced."""
    config = firmware.config
    return not why_no_run(firmware) or standing(Runtime(config.target), config.tflm, digests).are_known
