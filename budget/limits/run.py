"""Limits on what a run shows, and the rules that hold a run against the link."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from budget.config.settings import Limit
from budget.firmware import Firmware
from budget.limits.judge import LimitKind, Usage
from budget.records.limits import Failure, Finding, Share, Unverified
from budget.records.link import Memory
from budget.report.wording import node_name

if TYPE_CHECKING:
    from budget.records.measurement import Inference, Measurement


class _Run(NamedTuple):
    name: str
    measurement: Measurement | None
    stand_ins: tuple[str, ...] | None = None  # None unless the firmware itself was run


def _runs(firmware: Firmware) -> list[_Run]:
    on_library = {m.name: _Run(m.name, m.measurement) for m in firmware.models if firmware.is_run}
    if firmware.ran is None:
        return list(on_library.values())
    rows = firmware.ran.models or ()
    runs = {
        row.name: _Run(row.name, row.measurement, row.startup.stand_ins if row.startup else ())
        for row in rows
    }
    for name, run in on_library.items():
        # A measurement on a library has a fingerprint, and has run Invoke where the firmware's may not have.
        if name not in runs or (run.measurement and run.measurement.fingerprint):
            runs[name] = run._replace(stand_ins=())
    return list(runs.values()) or [_Run("", None, ())]


def worst(
    figure: Callable[[Measurement, Inference], Usage], memory: Memory | None = None, unit: str = ""
) -> LimitKind:
    """A limit on a figure of each model's run. Each runs by itself, so it is on the one that takes most."""

    def of_model(run: _Run, is_alone: bool) -> Usage:
        found = run.measurement
        if not (found and found.inference):
            return Usage(
                None,
                note="Invoke was not run" if found or run.stand_ins is not None else "TFLM is not linked",
            )
        if run.stand_ins:
            return Usage(None, note="the run leaves out routines in ROM")
        return figure(found, found.inference)._replace(note="" if is_alone else run.name)

    def usage(firmware: Firmware, limit: Limit) -> Usage | None:
        runs = _runs(firmware)
        usages = [of_model(run, len(runs) == 1) for run in runs]
        most = max(usages, key=lambda each: math.inf if each.used is None else each.used, default=None)
        return most and most._replace(memory=memory)

    return LimitKind(usage, unit, is_run=True)


def _stack(found: Measurement, inference: Inference) -> Usage:
    calls = Share("AllocateTensors", found.allocate_stack), Share("Invoke", inference.stack)
    return Usage(found.stack, calls)


def _instructions(found: Measurement, inference: Inference) -> Usage:
    nodes = (Share(f"node {node_name(n.subgraph, n.node, n.op)}", n.instructions) for n in inference.nodes)
    return Usage(inference.instructions, nodes)


RUN_KINDS = {"stack": worst(_stack, "sram"), "instructions": worst(_instructions)}


def defects(firmware: Firmware) -> Iterator[Failure]:
    """Fail for whatever went wrong in the runs."""
    for model in _runs(firmware):
        inference = model.measurement and model.measurement.inference
        for overrun in inference.overruns if inference else ():
            if overrun.harmful:
                yield Failure("overrun", f"{model.name}: {overrun}")
        if inference and inference.differing:
            fault = (
                f"the generated resolver and the general kernels disagree: {'; '.join(inference.differing)}"
            )
            yield Failure("outputs-differ", f"{model.name}: {fault}.", "Set 'specialise: off'.")


def room_for_runs(firmware: Firmware) -> Iterator[Finding]:
    """Fail where the link has too little arena for what was measured."""
    if not (firmware.is_run and firmware.whole):
        return
    for arena, model in firmware.members:
        found = model.measurement
        if found is None:
            continue
        size = sum(each.linked.size if each.linked else each.size for each in arena.parts or (arena,))
        if arena.parts and found.computed is not None and found.minimum > found.computed:
            fault = (
                f"{model.name}: your TFLM needs more than was computed, and so may either part of the arena."
            )
            yield Unverified("rule-unchecked", fault, "Verify their sizes with 'budget check --run'.")
        if not model.arena.is_measured and size < found.minimum:
            fault = (
                f"{model.name}: the arena of {size:,} B is below the measured minimum, {found.minimum:,} B."
            )
            yield Failure("arena-too-small", fault, "Set 'arena: {source: measured}'.")
