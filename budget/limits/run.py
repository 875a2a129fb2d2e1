"""Limits on what a run shows."""

import math
from collections.abc import Callable, Iterable

from budget.config.settings import Limit
from budget.firmware.state import Firmware
from budget.limits.judge import LimitKind, Usage, ceiling
from budget.records.layers import node_name
from budget.records.limits import Share
from budget.records.link import Memory
from budget.records.measurement import RUN_UNITS, Inference, Measurement
from budget.runs.record import Run

NO_CLOCK = Usage(None, note="the clock is not known", cure="Name the board, or give yours a 'clock'.")


def worst(
    figure: Callable[[Measurement, Inference], Usage], memory: Memory | None = None, unit: str = ""
) -> LimitKind:
    """Return a kind of limit on a figure of each model's run.

    Each model runs by itself, so the limit is on the one that takes most.
    """

    def of_model(run: Run, is_alone: bool) -> Usage:
        found = run.measurement
        if not (found and found.inference):
            was_run = found or run.source == "firmware"
            return Usage(None, note="Invoke was not run" if was_run else "TFLM is not linked")
        if run.has_stand_ins:
            return Usage(None, note="the run leaves out routines in ROM")
        own = figure(found, found.inference)
        return own if is_alone or own.used is None else own._replace(note=run.label)

    def usage(firmware: Firmware, limit: Limit) -> Usage | None:
        runs = firmware.judged_runs
        most = gravest(limit, (of_model(run, len(runs) == 1) for run in runs))
        return most and most._replace(memory=memory)

    return LimitKind(usage, unit, is_run=True)


def gravest(limit: Limit, usages: Iterable[Usage]) -> Usage | None:
    """Return the one that breaks the limit most, or else one that is not known, or else the closest to it."""

    def rank(usage: Usage) -> tuple[bool, float]:
        excess = math.inf if usage.used is None else usage.used - (ceiling(limit, usage.whole) or 0)
        return 0 < excess < math.inf, excess

    return max(usages, key=rank, default=None)


def _stack(found: Measurement, inference: Inference) -> Usage:
    calls = Share("AllocateTensors", found.allocate_stack), Share("Invoke", inference.stack)
    return Usage(found.stack, calls)


def _instructions(found: Measurement, inference: Inference) -> Usage:
    nodes = (Share(f"node {node_name(n.subgraph, n.node, n.op)}", n.instructions) for n in inference.nodes)
    return Usage(inference.instructions, nodes)


def _time(found: Measurement, inference: Inference) -> Usage:
    if (time := found.figures.get("time")) is None:
        return NO_CLOCK
    nodes = _instructions(found, inference).shares
    return Usage(time, (Share(node.name, node.bytes * time // inference.instructions) for node in nodes))


RUN_KINDS = {
    "stack": worst(_stack, "sram"),
    "time": worst(_time, unit=RUN_UNITS["time"]),
    "instructions": worst(_instructions),
}
