"""Advice that needs the op table, which a check with no model should not wait for."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from budget.advice.startup import starting
from budget.config import Config
from budget.config.known_kernels import kernels_hint
from budget.config.settings import reserved_ops
from budget.errors import BudgetError
from budget.evidence.arduino import is_sketch
from budget.firmware.state import Firmware, LoadedModel
from budget.firmware.verifiable import can_verify
from budget.forecast.routines import spared_flash
from budget.forecast.table import registration_name
from budget.names import ROUTINES_OPTIONS, ROUTINES_SOURCE
from budget.records.forecast import Advice
from budget.shrink.estimate import Savings, estimate_overlap, estimate_savings
from budget.tflm.backends.cmsis_nn import shapes
from budget.tflm.backends.traced import traced
from budget.tflm.prepare import prepare
from budget.tflm.resolver import choose_registrations
from budget.tflm.runtime import Runtime
from budget.tflm.tree import TflmTree
from budget.units import KIB

LINK_ROUTINES = f"Link with the generated {ROUTINES_SOURCE} and @{ROUTINES_OPTIONS}."


def smallest_registrations(models: Sequence[LoadedModel], config: Config, kernels: str) -> dict[str, str]:
    """Return each op's smallest safe registration among these kernels, if the models share one resolver."""
    graphs, reserved = [model.graph for model in models], reserved_ops(model.settings for model in models)
    runtime = Runtime(replace(config.target, kernels=kernels), config.ops)
    try:
        entries = choose_registrations([prepare(graph, runtime) for graph in graphs], True, reserved)
        if config.tflm:
            entries = TflmTree.open(config.tflm).adapt(entries, static_memory=config.target.static_memory)
    except BudgetError:
        # The settings are for another TFLM than the link's, which the verdict says already.
        return {op: op for ops in (reserved, *(graph.ops for graph in graphs)) for op in ops}
    return {entry.op: registration_name(entry.op, entry.specialised) for entry in entries}


def shrinking(firmware: Firmware) -> Iterator[Advice]:
    """Yield the advice on shrinking the models, narrowing the routines and simplifying the start.

    Each is priced as if the models were shrunk first, so the savings add up.
    """
    for shared, model in (member for member in firmware.members if member[1].settings.linked):
        yield from _on_model(model, firmware, is_shared=bool(shared.group))
    if not all(model.baked for model in firmware.models):
        yield from _shapes(firmware)
        yield from starting(firmware)


def _on_model(model: LoadedModel, firmware: Firmware, *, is_shared: bool) -> Iterator[Advice]:
    """Advise shrinking one model, and overlapping its tensors.

    Nearly every file has a few hundred bytes to spare, which are left unsaid.
    """
    # A measurement that disagrees with the calculation has no buffers to place, and a shared head may be
    # as large as it is for another model's sake.
    arena, runtime = model.arena if model.arena.buffers and not is_shared else None, model.prepared.runtime
    may_overlap = not model.settings.overlap and can_overlap(firmware)
    if model.settings.shrink:
        savings = Savings(0, 0, estimate_overlap(model.prepared, arena) if arena and may_overlap else 0)
    else:
        savings = estimate_savings(model.graph, arena, runtime, overlap=may_overlap)
    # A baked model holds none of the file's tables, which are most of what shrinking saves.
    if savings.flash + savings.sram >= KIB and not model.baked:
        holes = ", and its arena can be smaller" if savings.sram else ""
        yield Advice(
            "shrink",
            f"The model {model.name} holds bytes that TFLM never reads or needs{holes}.",
            "Set 'shrink: true' under it, or run 'budget shrink'. Its outputs stay the same.",
            flash=savings.flash,
            sram=savings.sram,
            source="forecast",
            action=f"set 'shrink: true' under {model.name}",
        )
    if savings.overlap >= KIB:
        yield Advice(
            "shrink-overlap",
            f"The layers of {model.name} keep each output apart from an input that is not needed again.",
            "Set 'shrink: {overlap: true}' under it. Its outputs stay the same, but it may run slower."
            + kernels_hint(firmware.config),
            sram=savings.overlap,
            source="forecast",
            action=f"set 'shrink: {{overlap: true}}' under {model.name}",
        )


def _shapes(firmware: Firmware) -> Iterator[Advice]:
    link, change = firmware.link, "Set 'specialise: shapes'."
    is_linked = bool(link and link.footprint.has_interpreter)
    if firmware.config.specialise == "shapes":
        if not is_linked:
            return
        change = LINK_ROUTINES
    flash = spare_routines(firmware, firmware.models).total()
    if flash >= KIB and can_narrow(firmware):
        yield Advice(
            "shrink-shapes",
            "CMSIS-NN's routines are linked for shapes of layer that no model has.",
            change,
            flash,
            source="map" if is_linked else "forecast",
            at_least=True,
            action="link only the routines that 'specialise: shapes' keeps",
        )


def spare_routines(firmware: Firmware, models: Sequence[LoadedModel]) -> Counter[str]:
    """Return the Flash of the firmware's routines that these models never reach, by op."""
    link, forecast, prepared = firmware.link, firmware.forecast, [model.prepared for model in models]
    flash: Counter[str] = Counter()
    if link and link.footprint.has_interpreter:
        gone = shapes.spared(prepared)
        for piece in (piece for piece in link.image.pieces() if piece.symbol in gone):
            flash[gone[piece.symbol]] += piece.size
    elif forecast and forecast.table and forecast.table is not forecast.own_table:
        flash = spared_flash(prepared, forecast.table)
    return flash


def can_narrow(firmware: Firmware) -> bool:
    """Whether the build can take 'specialise: shapes', and the gate could then verify it."""
    config, link = firmware.config, firmware.link
    if reserved_ops(config.models) or is_of_sketch(config) or not can_verify(firmware, shapes.SOURCES):
        return False
    # A model that we were not told of may need any routine.
    return not link or len(link.footprint.models) <= len(firmware.models)


def can_overlap(firmware: Firmware) -> bool:
    """Whether the kernels are of a kind that allows an overlap, and the gate could then verify it."""
    facts = traced(Runtime(firmware.config.target))
    return bool(facts and can_verify(firmware, facts.sources))


def is_of_sketch(config: Config) -> bool:
    """Whether these are the settings of an Arduino sketch, which has no compiler or linker options."""
    return bool(config.path and is_sketch(config.path.parent))
