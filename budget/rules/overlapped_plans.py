"""The rule that a plan which overlaps live tensors suits the kernels of the settings, the link and a run."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from budget.errors import listed
from budget.firmware.state import Firmware, Link, LoadedModel
from budget.records.limits import Failure, Finding, Unverified
from budget.runs.record import in_firmware
from budget.target import Target

if TYPE_CHECKING:
    from budget.shrink.plan_safety import Overlapping

_SHOWN = 3
_REPLAN = "Set 'shrink: true' under the model, which replaces the plan, or use the model without one."
_TURN_OFF = "turn 'overlap' off, or use the model without its offline plan."
_MEASURE = "'budget measure' compares each node's output with and without the plan."
_RUN = "Let the gate run the firmware, give it the report of 'budget measure' with --measurement,"
_RUN_OR_NOT = f"{_RUN} or turn 'overlap' off."
NAME_TREE = "or name the tree that the library was built from, with 'tflm: {path: DIR}'."


def overlapped_plans(firmware: Firmware) -> Iterator[Finding]:
    """Fail an offline plan that lets the kernels overwrite live data, and doubt one that may."""
    link, target = firmware.link, firmware.config.target
    for model in firmware.models:
        found, measurement = model.overlapping, firmware.measurement_of(model)
        inference = measurement and measurement.inference
        was_compared = bool(inference and inference.spoiled is not None)
        # A run of the firmware has its own verdict on each plan.
        if found is None or (not found.unsafe and in_firmware(firmware.runs, model.name)):
            continue
        if found.unsafe:
            fault = (
                f"its offline plan is unsafe with {target.kernel_set.title} kernels: {_first(found.unsafe)}"
            )
            yield Failure("unsafe-plan", f"{model.name}: {fault}.", _REPLAN)
        elif inference and inference.spoiled:
            fault = f"with its offline plan, {inference.spoiled[0]} gives other bytes than without"
            yield Failure("unsafe-plan", f"{model.name}: {fault}.", f"For these kernels, {_TURN_OFF}")
        elif found.unknown and not was_compared:
            fault = f"its offline plan is not known to be safe with these kernels: {_first(found.unknown)}"
            yield Unverified("overlap-unchecked", f"{model.name}: {fault}.", _MEASURE, subject=model.name)
        elif link and link.footprint.has_tflm and not found.unknown:
            yield from _on_link(model, found, link, target, was_compared=was_compared)
        elif found.kernels.difference and not was_compared:
            yield from _before_link(model, found.kernels.difference, firmware)


def _before_link(model: LoadedModel, difference: str, firmware: Firmware) -> Iterator[Finding]:
    """Say that the gate has yet to verify an overlap on other kernels, or doubt it if the gate cannot."""
    from budget.firmware.verifiable import why_no_run

    config, fault = firmware.config, f"{model.name}: {difference}, so only a run can verify its overlap"
    if (why := why_no_run(firmware)) and not config.measure.results:
        fix = _RUN_OR_NOT
        yield Unverified("overlap-unchecked", f"{fault}, and {why}.", fix, subject=model.name)
    else:
        yield f"{fault}. The gate does that."


def _on_link(
    model: LoadedModel, found: Overlapping, link: Link, target: Target, *, was_compared: bool
) -> Iterator[Finding]:
    kernels, simd = link.footprint.kernels, link.footprint.simd
    is_shown = simd is not None if found.routines else kernels is not None
    linked = link.image.symbols()
    missing = [name for name in found.routines if name not in linked] if is_shown else []
    is_other = kernels not in (None, target.kernels) or simd not in (None, target.simd)
    if is_other or missing:
        why = "" if is_other else f", which lacks {listed(missing, _SHOWN)}"
        fault = f"its overlapped plan is for other kernels than those of the link{why}"
        fix = f"Link the library that the settings describe, or {_TURN_OFF}"
        yield Failure("unsafe-plan", f"{model.name}: {fault}.", fix)
    elif not (was_compared or found.kernels.are_known):
        fault = "nothing shows that the link's kernels are of the version that its overlapped plan is for"
        fix = f"{_RUN} {NAME_TREE}"
        if found.kernels.difference:
            fault = f"{found.kernels.difference}, and no run has verified its overlap"
            fix = _RUN_OR_NOT
        yield Unverified("overlap-unchecked", f"{model.name}: {fault}.", fix, subject=model.name)


def _first(faults: Sequence[str]) -> str:
    return faults[0] + (f" (and {len(faults) - 1} more)" if faults[1:] else "")
