"""Check today's firmware for `init`: settle the doubts that a setting can, and find those that are left."""

from contextlib import suppress

from msgspec.structs import replace

from budget.config import Config
from budget.config.settings import Model
from budget.errors import BudgetError, ModelRefused
from budget.firmware.found_models import refusal
from budget.firmware.load import load_firmware
from budget.firmware.state import Firmware
from budget.records.limits import Unverified
from budget.records.report import Report
from budget.report.wording import failure_text
from budget.tflm.needs import UnknownNeeds
from budget.workflows.arena import arena
from budget.workflows.assess import assess
from budget.workflows.check import check
from budget.workflows.init.choice import Link


def today(config: Config, link: Link | None) -> Report:
    """Return the gate's report, or without a link that on the models. A refused model is a failure here."""
    try:
        if link:
            return check(config, link.map, link.elf, keeps_run=True, in_build=True)
        return arena(config) if config.models else Report()
    except ModelRefused as error:
        fix = f"{error.fix} If the firmware does not run it, take it out of 'models:'."
        cause = replace(refusal(error.file, error), fix=fix.strip())
    # The link's figures are still there to be had, but no limit can be held without the model.
    bare = replace(config, models=()).without_limits()
    report = assess(load_firmware(bare, link.map, link.elf) if link else Firmware(bare))
    causes = (cause, *(each for each in report.causes or () if each.kind not in ("strict", cause.kind)))
    return replace(report, causes=causes, failures=tuple(map(failure_text, causes)), unverified=())


def with_sized_models(config: Config, link: Link | None, notes: list[str]) -> Config:
    """Return the settings with the linked arena's size for a model whose own cannot be computed.

    A model that neither that nor a run can size is left out. A refused one never is: a file without it would
    pass the very firmware that holds it.
    """
    arrays = [array.size for array in (link.footprint.arenas if link else ()) if not array.pointer_only]
    models, unknown = list[Model](), dict[str, UnknownNeeds]()
    for model in config.models:
        size = None
        try:
            arena(replace(config, models=(model,)))
        except UnknownNeeds as error:
            if arrays and len(config.models) == 1:
                size = max(arrays)
            else:
                unknown[model.name] = error
        except ModelRefused:
            pass  # the check says so, unless its run finds that the firmware has kernels of its own
        models.append(replace(model, size=size))
    config = replace(config, models=tuple(models))
    if not unknown:
        return config
    if link:
        with suppress(UnknownNeeds):
            today(config, link)
            return config
    notes += (f"Left out: {error}" for error in unknown.values())
    return replace(config, models=tuple(model for model in models if model.name not in unknown))


def without_other_models(config: Config, notes: list[str]) -> Config:
    """Leave out the models, which the ELF shows that the link does not hold. The gate judges the linked ones.

    A refused one stays, since it may be what the next link holds.
    """
    refused = []
    for model in config.models:
        try:
            with suppress(UnknownNeeds):
                arena(replace(config, models=(model,)))
        except ModelRefused:
            refused.append(model)
        else:
            notes.append(f"Left out: {model.path.as_posix()}, which is another model than the link holds.")
    return replace(config, models=tuple(refused))


def with_named_arenas(config: Config, link: Link | None, report: Report) -> Config:
    """Return the settings with the symbol of each arena that the report only guesses to be one model's."""
    guessed = {doubt.subject for doubt in report.doubts if doubt.kind == "arena-guessed"}
    if not (link and guessed):
        return config
    with suppress(BudgetError):  # two statics may have one name
        firmware = load_firmware(config, link.map, link.elf)
        symbols = {a.name: a.linked.symbol for a in firmware.arrays if a.linked and a.name in guessed}
        named = replace(
            config, models=tuple(replace(m, arena_symbol=symbols.get(m.name)) for m in config.models)
        )
        places = [
            [a.linked and a.linked.address for a in each.arrays]
            for each in (firmware, load_firmware(named, link.map, link.elf))
        ]
        if places[0] == places[1]:
            return named
    return config


def to_accept(config: Config, link: Link | None) -> list[Unverified]:
    """Return what is unverified today: in the gate, and in `generate`, which has no link."""
    doubts = list(today(config, link).doubts)
    if link:
        with suppress(UnknownNeeds):  # only a run sizes that model
            doubts += today(config, None).doubts
    return doubts
