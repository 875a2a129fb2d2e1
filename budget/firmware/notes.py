"""What there is to say of the models, once their arenas are sized."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from budget.arena.compute import arena_for
from budget.config import Config
from budget.config.known_kernels import are_kernels_shown
from budget.config.settings import Model
from budget.errors import BudgetError, listed, suggest
from budget.evidence.tree import find_root
from budget.firmware.state import Firmware, LoadedModel
from budget.records.limits import Finding, Unverified
from budget.records.measurement import Measurement
from budget.records.report import Fact
from budget.runs.record import in_firmware
from budget.shell import quote
from budget.target import EARLY, Quirk
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime
from budget.units import format_bytes

_SHOWN = 3
_RUN = "'budget check' verifies it, if it can run the firmware."
_MEASURE = "'budget measure' finds the minimum on your own library."


def with_notes(firmware: Firmware) -> Firmware:
    """Return the firmware with the notes and doubts on its models."""
    models, config = firmware.models, firmware.config
    notes = [note for model in models for note in _on_model(model, firmware)]
    if not all(model.baked or firmware.measurement_of(model) for model in models):
        notes += _version_notes(config)
    notes += _on_settings(models, config)
    return firmware._replace(harmless=tuple(_harmless(models, config))).noting(notes)


def _on_model(model: LoadedModel, firmware: Firmware) -> Iterator[Finding]:
    config, measured = firmware.config, firmware.measurement_of(model)
    for each in model.prepared.nodes:
        for fault in each.accepted:
            text = f"{model.name}: you accepted that {each.node.place} is refused: {fault}."
            yield Unverified(
                "refusal-accepted",
                text,
                "Compare its outputs and its arena on the device.",
                subject=model.name,
            )
    # A link shows that the error strings are gone, but not that the debug checks are.
    is_release = not config.logging and config.is_stated("logging")
    for caution in model.arena.warnings:
        is_harmless = caution.severity == "remark" or (caution.severity == "halt" and is_release)
        text, fix = f"{model.name}: {caution.text}.", "Change the model, or try it with 'budget measure'."
        yield text if is_harmless else Unverified("kernel-fault", text, fix, subject=model.name)
    yield from _unchecked_rules(model)
    if model.arena.unknown and not measured:
        fault = (
            f"{model.name}: nothing shows that the fixed arena is enough, because the memory of "
            f"{listed(model.arena.unknown, _SHOWN)} is not known for this build."
        )
        yield Unverified("arena-not-computed", fault, _RUN, subject=model.name)
    if model.arena.parts and config.target.is_older and not model.arena.is_measured:
        fault = f"{model.name}: the rules for a split arena were never run against a TFLM of this age."
        yield Unverified("rule-unchecked", fault, _RUN, subject=model.name)
    if measured:
        was_run = bool(in_firmware(firmware.runs, model.name))
        yield from measurement_notes(model.settings, measured, config, is_of_firmware=was_run)
    if model.baked:
        yield from (f"{model.name}: {note}" for note in model.baked.result.notes)
    elif model.settings.shrink:
        yield (
            f"{model.name}: these figures hold for the shrunk model only, which is for TFLM with "
            f"{config.target.kernels} kernels."
        )


def _on_settings(models: Sequence[LoadedModel], config: Config) -> Iterator[Finding]:
    if config.limits_set_aside:
        yield (
            f"The limits in {config.path} are for the models that it lists, and were not applied. "
            f"To apply them, add --config {quote(config.path or '')}."
        )
    used = sorted({op for model in models for op in (*model.graph.ops, *model.settings.reserve_ops)})
    for op in config.ops:
        if op not in used:
            yield f"The op '{op}' is declared, but no model uses it. {suggest(op, used)}"
    board, is_shown = config.board, are_kernels_shown(config)
    if board and board.usual_kernels and config.target.kernel_set.is_reference and not is_shown:
        yield Unverified(
            "tflm-build",
            f"The arena is for reference kernels, but TFLM for {board.name} is usually built with "
            f"{board.usual_kernels}, which may need more.",
            "Remove 'kernels:', or name your TFLM with 'tflm: {path: DIR}'.",
        )


def measurement_notes(
    model: Model, found: Measurement, config: Config, *, is_of_firmware: bool = False
) -> Iterator[Finding]:
    """Yield what there is to say of a model's measurement."""
    library = config.measure.library
    if config.measure.results and library and not library.exists():
        fault = f"There is no library at {library}, so the stored measurement may be another library's."
        yield Unverified("tflm-missing", fault, "Correct 'tflm: {library: FILE}'.")
    if found.computed is not None and found.computed != found.minimum:
        difference = found.minimum - found.computed
        text = (
            f"{model.name}: the measured minimum, {format_bytes(found.minimum)}, is "
            f"{format_bytes(abs(difference))} {'above' if difference > 0 else 'below'} the computed one, "
            f"{format_bytes(found.computed)}."
        )
        if found.cmsis_nn and config.target.kernel_set.is_reference:
            text += " The library holds CMSIS-NN's kernels: set 'kernels: cmsis-nn'."
        elif not (model.measured or is_of_firmware):
            text += " The generated header has the computed one until you set 'arena: {source: measured}'."
        yield text
    if found.overwrites_below:
        yield (
            f"{model.name}: just below the minimum TFLM reports no error, "
            "but its tail grows over memory in use."
        )
    if found.inference:
        for overrun in found.inference.overruns:
            if not overrun.harmful:
                yield f"{model.name}: {overrun} Under another plan that would destroy a tensor."


def _unchecked_rules(model: LoadedModel) -> Iterator[Unverified]:
    """Yield one item for each doubt about the arena's rules, with all the ops that it concerns."""
    ops_by_doubt: dict[str, list[str]] = {}
    for op, doubt in model.arena.unchecked:
        ops_by_doubt.setdefault(doubt, []).append(op)
    can_be_measured = model.prepared.runtime.backend.can_be_measured
    fix = _MEASURE if can_be_measured else _RUN
    for doubt, ops in ops_by_doubt.items():
        yield Unverified(
            "rule-unchecked", f"{model.name}: {', '.join(ops)}: {doubt}.", fix, subject=model.name
        )


def _version_notes(config: Config) -> Iterator[Finding]:
    if config.tflm and not find_root(config.tflm):
        # A map can be checked where the tree is not at hand.
        fault = f"There is no TFLM tree at {config.tflm}, so its version was not checked."
        yield Unverified("tflm-missing", fault, "Correct 'tflm: {path: DIR}'.")
    elif config.tflm and not config.target.release:
        yield Unverified(
            "tflm-version", f"The tree at {config.tflm} lacks the headers that show its age.", _MEASURE
        )
    if config.target.release == EARLY:
        yield Unverified(
            "tflm-version", "Your TFLM is from before September 2021, and may need more.", _MEASURE
        )
    elif Quirk.FORK in config.target.quirks:
        yield Unverified(
            "tflm-version", "Your TFLM is a vendor's fork, whose kernels may need more.", _MEASURE
        )
    elif Quirk.NEWER in config.target.quirks:
        fault = "Your TFLM is newer than the rules, which are those of October 2026, so it may need more."
        yield Unverified("tflm-version", fault, f"Upgrade tflm-budget. Until then, {_MEASURE}")


def _harmless(models: Sequence[LoadedModel], config: Config) -> Iterator[Fact]:
    """Yield the chip and the version that the build shows against the settings, if they change no minimum."""
    facts = [fact for fact in config.contradictions if fact.name in ("chip", "esp_nn")]
    shown: dict[str, Any] = {fact.name: fact.value for fact in facts}
    if not facts:
        return
    runtimes = Runtime(config.target, config.ops), Runtime(replace(config.target, **shown), config.ops)
    with suppress(BudgetError):
        ours, theirs = ([arena_for(prepare(m.graph, each)).minimum for m in models] for each in runtimes)
        if ours == theirs:
            yield from facts
