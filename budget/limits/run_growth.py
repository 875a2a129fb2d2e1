"""Limits on the change in what a run shows: instructions, time and stack."""

from budget.config.settings import Limit
from budget.firmware.state import Firmware
from budget.limits.judge import Usage
from budget.limits.run import NO_CLOCK, gravest
from budget.records.change import Figure, ModelChange
from budget.records.limits import Share
from budget.records.models import ModelRow
from budget.records.report import Report

_STORE_AGAIN = "Store the baseline again with this limit set, so that the gate measures it."


def has_run(firmware: Firmware, new: Report) -> bool:
    """Whether a run's growth is this command's concern: it judges a whole link, or has a run's figures."""
    is_gate = firmware.link and not (firmware.forecast or firmware.tflm_absent)
    return bool(is_gate) or any(model.run_figures for model in new.models or ())


def run_growth(limit: Limit, changes: tuple[ModelChange, ...], new: Report) -> Usage:
    """Return the growth of the model that comes closest to the limit. Each model runs by itself."""
    by_name, models = {change.name: change for change in changes}, new.models or ()
    usages = [_of_model(limit.name, model, by_name.get(model.name), len(models) == 1) for model in models]
    return gravest(limit, usages) or Usage(None, note="no model was run")


def _of_model(key: str, model: ModelRow, change: ModelChange | None, is_alone: bool) -> Usage:
    now = model.run_figures.get(key)
    if now is None:
        return (
            NO_CLOCK
            if model.run_figures and key == "time"
            else Usage(None, note="no whole inference was run")
        )
    # Like a component that the baseline lacks, a new model grows from nothing.
    figure = change and (Figure.of(0, now) if change.status == "added" else getattr(change, key))
    if not (change and figure):
        return Usage(None, note="the baseline has no such figure", cure=_STORE_AGAIN)
    scale = now / (model.run_figures["instructions"] or 1)
    grown = (
        Share(f"node {layer.title}", round(layer.instructions.change * scale))
        for layer in (change.layers or ())
        if key != "stack" and layer.instructions and layer.instructions.change > 0
    )
    return Usage(figure.change, grown, note="" if is_alone else model.name, whole=figure.old)
