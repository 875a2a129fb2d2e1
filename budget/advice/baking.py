"""Advice on baking, which is priced by really baking the models on the user's library."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from budget.bake.result import Baked
from budget.config.models import against_baking
from budget.config.settings import TFLM_COMPONENTS
from budget.emulate import work
from budget.errors import BudgetError, listed
from budget.firmware.state import Firmware, LoadedModel
from budget.records.forecast import Advice
from budget.target import round_up
from budget.units import KIB

_QUICK = 20_000_000  # the work of all the models, up to which baking them takes a few seconds


def baking(firmware: Firmware, *, however_long: bool = False) -> Iterator[Advice]:
    """Advise baking every model, if the library is at hand and that saves Flash or SRAM.

    The interpreter goes only with the last model that needs it, so they are priced together. The figures are
    against the firmware as it is, and so include what other advice on TFLM's code would save.
    """
    config, whole, models = firmware.config, firmware.whole, firmware.models
    if not (whole and config.tflm) or firmware.lacks_tflm or any(model.baked for model in models):
        return
    if len(whole.footprint.models) > len(models) or any(model.settings.arena_group for model in models):
        return
    if not however_long and sum(work.size(model.graph) for model in models) > _QUICK:
        return
    if not (results := _baked(models, firmware)):
        return
    own = [row for row in whole.footprint.components if row.name in (*TFLM_COMPONENTS, "model")]
    # Of the C library, only what a program with nothing but TFLM links is counted as going with it.
    flash = sum(row.flash for row in own) + max(each.interpreted.libraries for each in results)
    flash -= sum(each.flash for each in results)
    sram = sum(row.sram for row in own) + sum(a.linked.size if a.linked else a.size for a in firmware.arrays)
    sram -= sum(round_up(each.head) + round_up(each.state) for each in results)
    if max(flash, sram) >= KIB:
        yield Advice(
            "bake",
            "TFLM's interpreter, parsers and Prepare functions work out at every start what is known now.",
            f"Set 'bake: true' under {listed([model.name for model in models], 3)}. The outputs stay the "
            "same. This includes what the other advice on TFLM's code and on the arena's margin saves.",
            flash,
            sram,
            source="measured",
            at_least=len(models) > 1,
        )


def _baked(models: Sequence[LoadedModel], firmware: Firmware) -> list[Baked]:
    """Return each model baked, or nothing if one of them cannot be."""
    from budget.firmware.baking import bake_as_set

    settings = [replace(model.settings, bake=True) for model in models]
    if any(against_baking(each, settings) for each in settings):
        return []
    try:
        return [
            bake_as_set(each, model.prepared, firmware.config)
            for each, model in zip(settings, models, strict=True)
        ]
    except BudgetError:
        return []
