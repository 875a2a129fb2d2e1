"""The rules on what a run has shown: its defects, and whether the link has room for it."""

from collections.abc import Iterator

from budget.firmware.state import Firmware
from budget.records.limits import Failure, Finding, Unverified
from budget.runs.record import in_firmware


def defects(firmware: Firmware) -> Iterator[Failure]:
    """Fail for whatever went wrong in the runs."""
    for run in firmware.judged_runs:
        inference = run.inference
        if not inference:
            continue
        for overrun in inference.overruns:
            if overrun.harmful:
                yield Failure("overrun", f"{run.label}: {overrun}")
        if inference.differing:
            fault = (
                f"the generated resolver and the general kernels disagree: {'; '.join(inference.differing)}"
            )
            yield Failure("outputs-differ", f"{run.label}: {fault}.", "Set 'specialise: off'.")


def room_for_runs(firmware: Firmware) -> Iterator[Finding]:
    """Fail where the link has too little arena for what was measured."""
    if not (firmware.judges_runs and firmware.whole):
        return
    for arena, model in firmware.members:
        found = firmware.measurement_of(model)
        if found is None:
            continue
        size = sum(each.linked.size if each.linked else each.size for each in arena.parts or (arena,))
        if arena.parts and found.computed is not None and found.minimum > found.computed:
            fault = (
                f"{model.name}: your TFLM needs more than was computed, and so may either part of the arena."
            )
            yield Unverified(
                "rule-unchecked", fault, "Verify their sizes with 'budget check --elf'.", subject=model.name
            )
        if not model.arena.is_measured and size < found.minimum:
            fault = (
                f"{model.name}: the arena of {size:,} B is below the measured minimum, {found.minimum:,} B."
            )
            yield Failure("arena-too-small", fault, "Set 'arena: {source: measured}'.")


def heap_within_memory(firmware: Firmware) -> Iterator[Failure]:
    """Fail for an arena from the heap that runs past the end of its memory. Many heaps never check that."""
    regions = (
        [range(r.origin, r.origin + r.length) for r in firmware.link.layout.all if r.length]
        if firmware.link
        else []
    )
    for run in in_firmware(firmware.runs):
        seen = run.startup
        if seen and seen.place == "heap" and seen.address and seen.size:
            starts_inside = any(seen.address in region for region in regions)
            if starts_inside and not any(seen.address + seen.size - 1 in region for region in regions):
                fault = (
                    f"{run.label}: its arena of {seen.size:,} B, from the heap, runs past the end of the RAM."
                )
                yield Failure("heap-too-small", fault, "Free some RAM, or use a smaller arena.")
