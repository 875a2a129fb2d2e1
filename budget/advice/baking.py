"""Advice on baking, which is priced by really baking the models on the user's library."""

import re
from collections.abc import Iterator, Sequence, Set

from msgspec.structs import replace

from budget.advice import code
from budget.advice.c_library import only_for_tflm
from budget.bake.result import Baked
from budget.config import Config
from budget.config.models import against_baking
from budget.config.settings import TFLM_COMPONENTS
from budget.emulate import work
from budget.errors import BudgetError, listed
from budget.firmware.models import with_baked_arenas
from budget.firmware.projection import as_placed, baked_code
from budget.firmware.state import Firmware, Link, LoadedModel
from budget.footprint.result import SHARED, Footprint
from budget.forecast.linked import linked_routines
from budget.forecast.projection import FORECAST, Addition
from budget.forecast.table import Size, total
from budget.linkmap.image import Image, Piece
from budget.records.forecast import Advice
from budget.units import KIB

QUICK = 20_000_000  # the work of all the models, up to which baking them takes a few seconds
_INLINED = 400  # bytes of an interpreter's set-up that lie in its caller. The example has 500, at -Os
_FINDING = "TFLM's interpreter, parsers and Prepare functions work out at every start what is known now."


def baking(firmware: Firmware, state: code.Code | None, *, in_build: bool) -> Iterator[Advice]:
    """Advise baking every model, if the library is at hand and that saves Flash or SRAM.

    The figures are against the firmware as it is, and so include what other advice on TFLM's code would save.
    They take seconds to get, so `in_build` the advice only says where to get them.
    """
    whole, models = firmware.whole, firmware.models
    if not (whole and can_bake(firmware, QUICK)) or any(model.settings.arena_group for model in models):
        return
    setting = f"'bake: true' under {listed([model.name for model in models], 3)}"
    if in_build:
        change = f"To see what you save if you set {setting}, run 'budget check' on the map."
        yield Advice("bake", _FINDING, change, flash=None)
        return
    try:
        baked = with_baked_arenas(Firmware(all_baked(firmware.config)), {m.name: m.graph for m in models})
    except BudgetError:
        return
    flash, sram = code.saving(without_interpreter(firmware, state, baked.models))
    files = whole.footprint.component("model")
    flash += (files.flash if files else 0) - sum(len(model.data) for model in baked.models)
    sram += (files.sram if files else 0) + sum(a.linked.size if a.linked else a.size for a in firmware.arrays)
    sram -= sum(arena.needs.minimum for arena in baked.arenas)
    if max(flash, sram) >= KIB:
        yield Advice(
            "bake",
            _FINDING,
            f"Set {setting}. The outputs stay the same. This includes what the other "
            "advice on TFLM's code and on the arena's margin saves.",
            flash,
            sram,
            source="measured",
            at_least=len(models) > 1,
            action=f"set {setting}",
        )


def can_bake(firmware: Firmware, most_work: int) -> bool:
    """Whether it is worth trying to bake every model. The interpreter goes only with the last of them."""
    config, whole, models = firmware.config, firmware.whole, firmware.models
    if not (config.tflm and models) or firmware.lacks_tflm or any(model.baked for model in models):
        return False
    if whole and len(whole.footprint.models) > len(models):
        return False
    settings = all_baked(config).models
    is_quick = sum(work.size(model.graph) for model in models) <= most_work
    return is_quick and not any(against_baking(each, settings) for each in settings)


def all_baked(config: Config) -> Config:
    """Return the settings with every model baked."""
    return replace(config, models=tuple(replace(model, bake=True) for model in config.models))


def without_interpreter(
    firmware: Firmware, state: code.Code | None, baked: Sequence[LoadedModel]
) -> list[Addition]:
    """Return how the code changes when every model is baked. The arrays and the arenas are left out."""
    link, whole = firmware.link, firmware.whole
    assert whole
    results = [model.baked.result for model in baked if model.baked]
    rows = (row for row in whole.footprint.components if row.name in TFLM_COMPONENTS)
    gone = [
        Addition(r.name, SHARED if r.name == "kernels" else FORECAST, Size(r.flash, r.sram)) for r in rows
    ]
    link = link if link and link.footprint.has_interpreter else None
    if link:
        gone.append(Addition("application", FORECAST, _start_up_code(firmware.config, link.footprint)))
    gone.append(Addition("libraries", FORECAST, _libraries(link, state, results)))
    return [*code.removed(gone), *as_placed(list(baked_code(baked, None)), firmware)]


def _start_up_code(config: Config, footprint: Footprint) -> Size:
    """Return what the application's own objects hold for making the interpreter and its resolver."""
    names = "|".join(name for kind in ("model", "resolver") for name in config.owners(kind))
    pattern = re.compile(rf"(vtable for )?({names})::(CreateInterpreter|RegisterOps|StoredPlan)\b")
    row = footprint.component("application")
    items = (item for part in (row.parts if row else ()) for item in part.contributors)
    own = [item for item in items if pattern.match(item.symbol)]
    flash = min(_INLINED + sum(item.flash for item in own), row.flash if row else 0)
    return Size(flash, sum(item.sram for item in own))


def _libraries(link: Link | None, state: code.Code | None, results: Sequence[Baked]) -> Size:
    """Return the bytes of the C library that go with the interpreter."""
    logs = any("MicroPrintf" in function.name for each in results for function in each.code)
    if link and (going := only_for_tflm(link, ["logging"] if logs else [])) is not None:
        # Each baked model's price includes all that it needs of the C library, which may be there anyway.
        there, twice = {piece.object for piece in link.image.pieces()} - {piece.object for piece in going}, 0
        for each in results:
            twice += sum(size for file, size in each.c_library.items() if file in there)
            there.update(each.c_library)
        return _size(link.image, set(going)).plus(Size(twice))
    # This is of a program with nothing but TFLM, whose log goes nowhere.
    alone = Size(max(each.interpreted.libraries for each in results))
    if not (state and state.table):
        return alone
    logging, table = state.logging, state.table
    if logging and logging.pair and logging.shares_library:
        table = logging.pair[1]
    elif logs:
        return alone
    absent = table.routines(state.registrations) - linked_routines(link.image) if link else set()
    charges = table.charges(state.registrations, routines=absent)
    return total(charge for charge in charges if charge.component == "libraries")


def _size(image: Image, pieces: Set[Piece]) -> Size:
    """Return the Flash and the SRAM that these pieces of a link take."""
    sizes = [(section, sum(p.size for p in section.pieces if p in pieces)) for section in image.sections]
    flash = sum(size for section, size in sizes if section.load_address is not None)
    return Size(flash, sum(size for section, size in sizes if section.writable))
