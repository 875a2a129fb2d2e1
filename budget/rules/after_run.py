"""What a run of the firmware has established, so that the map need not."""

from collections.abc import Iterable, Iterator

from budget.firmware.state import Firmware
from budget.records.kinds import A_BOOT, ANY_RUN, EVERY_KERNEL, GAPS, KINDS, ONE_ARENA, TWO_ARENAS
from budget.records.limits import Finding, Unverified
from budget.runs.record import in_firmware


def after_run(firmware: Firmware, findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield the findings of the rules that the firmware's run leaves standing, and then the run's own."""
    runs = in_firmware(firmware.runs)
    split = [run for run in runs if run.startup and run.startup.is_split]
    expected = sorted(model.name for model in firmware.models if model.arena.parts)
    own = [finding for run in firmware.runs for finding in run.findings]
    for run in split:
        if run.model not in expected:
            fault = f"{run.label}: its arena is in two parts, which have no one minimum."
            own.append(
                Unverified(
                    "setup-not-followed",
                    fault,
                    "Set 'arena: {split: true}' under the model.",
                    subject=run.label,
                )
            )
    if not runs or any(finding.kind in GAPS for finding in own):
        yield from (*findings, *own)
        return
    if expected and not split:
        fault = f"{', '.join(expected)}: the arena is set to be split, and the firmware gives TFLM one."
        own.append(
            Unverified(
                "setup-not-followed", fault, "Give MicroAllocator::Create both arrays.", subject=expected[0]
            )
        )
    seen = {ANY_RUN, TWO_ARENAS if split else ONE_ARENA}
    if all(run.was_invoked for run in runs) or not firmware.hides_types:
        seen.add(EVERY_KERNEL)
    is_booted = all(run.startup and run.startup.invoked for run in runs)
    if is_booted and not any(model.settings.reserve_ops for model in firmware.models):
        seen.add(A_BOOT)
    yield from (each for each in findings if isinstance(each, str) or KINDS[each.kind].settled_by not in seen)
    yield from own
