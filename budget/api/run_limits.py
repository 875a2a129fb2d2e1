"""Hold measurements against the `stack` and `instructions` limits, and against the link."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from budget.api import measured
from budget.api.models import SizedModel, require_models
from budget.config import Config, Limit
from budget.emulate.result import Measurement, describe_overrun
from budget.footprint.limits import Share, Usage, Verdict, judge
from budget.footprint.result import Footprint
from budget.report import Report
from budget.report.explain_sections import node_name
from budget.report.wording import broken_limits, over
from budget.units import format_bytes


def with_runs(
    report: Report, models: Sequence[SizedModel], footprint: Footprint, config: Config, tflm_absent: bool
) -> Report:
    """The report on a link, with the models' measurements held against it and against the limits."""
    if config.run_limits:
        require_models(config)
    can_measure = not tflm_absent or config.measure.results is not None
    rows, notes, found = [], list(report.notes), []
    for model, row in zip(models, report.models or (), strict=True):
        if can_measure and not model.measurement:
            measurement = measured.obtain(model.settings, model.graph, config)
            notes += (f"{model.name}: {note}" for note in measured.notes(model.settings, measurement, config))
            model, row = replace(model, measurement=measurement), replace(row, measurement=measurement)
        rows.append(row)
        found.append(model)
    report = replace(report, models=tuple(rows) or None, notes=tuple(notes))
    return _held_to_link(
        held_to_limits(report, found, config, why_not="TFLM is not linked"), found, footprint
    )


def held_to_limits(report: Report, models: Sequence[SizedModel], config: Config, *, why_not: str) -> Report:
    """`report`, with the verdicts and with whatever else went wrong in the runs.

    `why_not` is why a limit is not checked if some model has had no inference.
    """
    found = {model.name: model.measurement for model in models}
    verdicts = tuple(_verdict(limit, found, why_not) for limit in config.run_limits)
    defects = (f"{name}: {text}" for name, each in found.items() if each for text in _defects(each))
    return replace(
        report,
        limits=(*(report.limits or ()), *verdicts) if verdicts else report.limits,
        failures=(*report.failures, *defects, *broken_limits(verdicts)),
    )


def _held_to_link(report: Report, models: Sequence[SizedModel], footprint: Footprint) -> Report:
    """`report`, with a failure where the link has too little stack or arena for what was measured."""
    reserved = footprint.component("reserved")
    parts = [part for part in reserved.parts if "stack" in part.name.lower()] if reserved else []
    # An RTOS links several stacks, and the inference runs on one of them.
    stack = max((item.sram for part in parts for item in part.contributors), default=0)
    notes, failures = [], []
    for model, row in zip(models, report.models or (), strict=True):
        found = model.measurement
        if found is None:
            continue
        if not stack:
            notes.append(
                f"{model.name}: the map shows no stack reservation of its own to compare with the measured "
                f"{format_bytes(found.stack)}. Set 'limits: {{stack: SIZE}}' to what the inference may take."
            )
        elif found.stack > stack:
            failures.append(
                f"{over(f'{model.name}: the measured stack', found.stack, 'what the link reserves', stack)} "
                "Reserve more, with room for the callers and for interrupts."
            )
        size = (row.arena.linked if row.arena else None) or model.size
        if not model.arena.is_measured and size < found.minimum:
            failures.append(
                f"{model.name}: the arena of {format_bytes(size)} is below the measured minimum, "
                f"{format_bytes(found.minimum)}. Set 'arena: {{source: measured}}'."
            )
    return replace(report, notes=(*report.notes, *notes), failures=(*report.failures, *failures))


def _verdict(limit: Limit, found: dict[str, Measurement | None], why_not: str) -> Verdict:
    """Each model runs by itself, so the limit is on the one that takes the most."""
    usages = [_usage(limit.name, name if len(found) > 1 else "", each) for name, each in found.items()]
    known = [usage for usage in usages if usage]
    usage = (
        max(known, key=lambda usage: usage.used or 0) if known and all(usages) else Usage(None, note=why_not)
    )
    return replace(
        judge(limit, "sram", usage, None), kind="run", memory="sram" if limit.name == "stack" else None
    )


def _usage(figure: str, model: str, found: Measurement | None) -> Usage | None:
    if found is None or found.inference is None:
        return None
    inference = found.inference
    if figure == "stack":
        calls = (Share("AllocateTensors", found.allocate_stack), Share("Invoke", inference.stack))
        return Usage(found.stack, calls, model)
    nodes = (Share(f"node {node_name(n.subgraph, n.node, n.op)}", n.instructions) for n in inference.nodes)
    return Usage(inference.instructions, tuple(nodes), model)


def _defects(found: Measurement) -> Iterator[str]:
    if found.inference is None:
        return
    yield from (describe_overrun(overrun) for overrun in found.inference.overruns if overrun.harmful)
    if found.inference.differing:
        yield (
            "the generated resolver and the general kernels disagree: "
            f"{'; '.join(found.inference.differing)}. Set 'specialise: off'."
        )
