"""What a run of the firmware has established, so that the map need not."""

from collections.abc import Iterable, Iterator

from budget.firmware import Firmware
from budget.records.limits import Failure, Finding, Unverified

# With one of these, some interpreter, resolver or arena was not seen.
GAPS = ("not-run", "setup-not-followed", "model-differs")
# What the map says of these is a guess beside what the run says.
_SETTLED = (
    *("arena-not-found", "arena-guessed", "arena-unsized", "arena-on-heap", "arena-too-small"),
    *("model-not-found", "model-not-listed", "model-unseen", "model-differs"),
    *("tflm-version", "tflm-build"),
)


def with_run(firmware: Firmware, findings: Iterable[Finding]) -> Iterator[Finding]:
    """The findings of the rules that the run leaves standing, and then its own."""
    ran = firmware.ran
    own: list[Failure | Unverified] = [*(ran.causes or ()), *(ran.unverified or ())] if ran else []
    is_whole = ran and ran.models and not any(each.kind in GAPS for each in own)
    is_invoked = ran and all(row.measurement and row.measurement.inference for row in ran.models or ())
    settled = (
        (*_SETTLED, *["kernels-unseen"] * bool(is_invoked or not firmware.hides_types)) if is_whole else ()
    )
    yield from (each for each in findings if isinstance(each, str) or each.kind not in settled)
    yield from own
