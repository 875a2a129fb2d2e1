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
    split = [row.name for row in (ran and ran.models) or () if row.startup and row.startup.is_split]
    expected = {model.name for model in firmware.models if model.arena.parts}
    for name in (name for name in split if name.partition(" (")[0] not in expected):
        fault = f"{name}: its arena is in two parts, which have no one minimum."
        own.append(Unverified("setup-not-followed", fault, "Set 'arena: {split: true}' under the model."))
    is_whole = ran and ran.models and not any(each.kind in GAPS for each in own)
    is_invoked = ran and all(row.measurement and row.measurement.inference for row in ran.models or ())
    settled = (
        (*_SETTLED, *["kernels-unseen"] * bool(is_invoked or not firmware.hides_types)) if is_whole else ()
    )
    if is_whole and split:
        # The run shows that both parts are enough as TFLM is told of them. Only the map shows their arrays.
        settled = (
            *(k for k in settled if not k.startswith("arena-")),
            "arena-not-computed",
            "rule-unchecked",
        )
    elif is_whole and expected:
        fault = (
            f"{', '.join(sorted(expected))}: the arena is set to be split, and the firmware gives TFLM one."
        )
        own.append(Unverified("setup-not-followed", fault, "Give MicroAllocator::Create both arrays."))
    yield from (each for each in findings if isinstance(each, str) or each.kind not in settled)
    yield from own
