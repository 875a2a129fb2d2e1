"""Rules on baked models: the link holds each as it is baked now, with the library that it was baked on."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from budget.errors import listed, printable
from budget.firmware.state import Firmware, Link, LoadedModel
from budget.firmware.unlisted import unlisted_baked_models
from budget.records.limits import Failure, Finding, Unverified

if TYPE_CHECKING:
    from budget.bake.result import Baked

_SHOWN = 3
_AGAIN = "Generate the code again, and link that."


def baked_models(firmware: Firmware) -> Iterator[Finding]:
    """Hold each baked model of the link to the settings, and each baked one of the settings to the link."""
    link = firmware.link
    if not link or firmware.forecast:
        return
    for model in firmware.models:
        name, is_in_link = model.name, model.name in link.footprint.baked
        if model.baked and is_in_link:
            yield from _same_source(model, model.baked.result, link)
            yield from _same_library(name, model.baked.result, link, firmware)
        elif model.baked and not firmware.tflm_absent:
            yield _not_baked(model, link)
        elif is_in_link:
            fault = f"{name}: the link holds it baked, and the settings do not bake it."
            yield Failure("other-model", fault, "Set 'bake: true' for it, or generate the code again.")
    yield from unlisted_baked_models(firmware)


def _not_baked(model: LoadedModel, link: Link) -> Failure:
    name, array = model.name, link.arrays.get(model.name)
    if array and link.footprint.has_interpreter and not model.is_in(array):
        fault = f"{name}: it is set to be baked, but the link interprets '{printable(array.symbol)}'."
    else:
        fault = f"{name}: it is set to be baked, but the link holds no code that runs it so."
    fix = f"Generate the code again, and run the model through {name}::CreateInterpreter. Or turn 'bake' off."
    return Failure("other-model", fault, fix)


def _same_source(model: LoadedModel, baked: Baked, link: Link) -> Iterator[Finding]:
    """Compare the linked array with the baked one, which ends in a stamp of all the generated code."""
    name = model.name
    array = next((each for each in link.footprint.models if each.symbol == f"{name}::kModelData"), None)
    if array is None:
        fault = f"{name}: the map does not show its array, so its source may be out of date."
        yield Unverified("model-not-found", fault, "Pass the ELF.", subject=name)
        return
    if array.content is None and array.may_be_of_size(len(baked.data)):
        fault = f"{name}: '{array.symbol}' has the baked model's size, but a map does not show its bytes."
        yield Unverified("model-unseen", fault, "Pass the ELF.", subject=name)
    elif not model.is_in(array):
        fault = f"the linked {name}_model.cc was baked from another model, library or setting"
        yield Failure("other-model", f"{name}: {fault}.", _AGAIN)


def _same_library(name: str, baked: Baked, link: Link, firmware: Firmware) -> Iterator[Failure]:
    from budget.firmware.baked_link import other_archive, other_functions  # with the digests

    config = firmware.config
    if archive := other_archive(baked, link.image, config.measure):
        fault = f"it is baked with another library than {printable(archive)}, which is linked"
    elif functions := other_functions(baked, link.image):
        fault = f"the link has other code for {listed(functions, _SHOWN)} than the library it is baked with"
    else:
        return
    fix = (
        "Link that library, or name the linked one with 'tflm: {library: FILE}' and generate the code again."
    )
    yield Failure("other-library", f"{name}: {fault}.", fix)
