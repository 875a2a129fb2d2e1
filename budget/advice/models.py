"""Advice that needs the op table, which a check with no model should not wait for."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from budget.config import Config
from budget.errors import BudgetError
from budget.firmware import Firmware, LoadedModel
from budget.forecast.table import registration_name
from budget.records.forecast import Advice
from budget.shrink.estimate import estimate_savings
from budget.tflm import registrations
from budget.tflm.tree import TflmTree
from budget.units import KIB


def smallest_registrations(models: Sequence[LoadedModel], config: Config, kernels: str) -> dict[str, str]:
    """Each op's smallest safe registration among these kernels, if all the models share one resolver."""
    graphs = [model.graph for model in models]
    try:
        entries = registrations(graphs, replace(config.target, kernels=kernels), config.ops)
        if config.tflm:
            entries = TflmTree.open(config.tflm).adapt(entries, static_memory=config.target.static_memory)
    except BudgetError:
        # The settings are for another TFLM than the link's, which the verdict says already.
        return {op: op for graph in graphs for op in graph.ops}
    return {entry.op: registration_name(entry.op, entry.specialised) for entry in entries}


def shrinking(firmware: Firmware) -> Iterator[Advice]:
    """Advise to shrink a model. Nearly every file has a few hundred bytes to spare, which are left unsaid."""
    config = firmware.config
    for shared, model in firmware.members:
        if model.settings.shrink:
            continue
        # A measurement that disagrees with the calculation has no buffers to place, and a shared head may be
        # as large as it is for another model's sake.
        arena = model.arena if model.arena.buffers and not shared.group else None
        savings = estimate_savings(model.graph, arena, config.target, config.ops)
        if savings.flash + savings.sram >= KIB:
            holes = ", and its arena has holes" if savings.sram else ""
            yield Advice(
                "shrink",
                f"The model {model.name} holds bytes that TFLM never reads{holes}.",
                "Set 'shrink: true' under it, or run 'budget shrink'. Its outputs stay the same.",
                flash=savings.flash,
                sram=savings.sram,
                source="forecast",
            )
