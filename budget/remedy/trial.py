"""Work out the firmware that some moves would give, without linking it.

The models are really shrunk or baked, and their arenas computed. Only the code is priced, as advice does it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget.advice import code
from budget.advice.advise import code_of
from budget.advice.baking import without_interpreter
from budget.advice.models import spare_routines
from budget.advice.startup import PLANNERS
from budget.config import Config
from budget.errors import BudgetError
from budget.firmware.models import load_model, resized, with_arenas
from budget.firmware.projection import as_placed
from budget.firmware.running import with_measured_arenas
from budget.firmware.state import Firmware, LoadedModel, SizedArena
from budget.footprint.result import Footprint, LinkedArray
from budget.forecast.projection import FORECAST, Addition, with_additions
from budget.forecast.routines import spared_flash
from budget.forecast.shipped import shipped_tables
from budget.forecast.table import Size, op_of, total
from budget.records.link import Total
from budget.remedy import moves as kinds
from budget.remedy.moves import (
    Move,
    changed,
    follows_settings,
    has_generated_resolver,
    is_narrowed,
    uses_start_up,
)
from budget.runs.context import USUAL_CORE

# How far a real link may be above the price. These cover every link of tests/remedy/test_real_links.py.
_ALIGNMENT = Size(192, 32)  # with the table of the start-up code, and the resolver's inlined calls
_SHARE_OF_CODE = 0.05
_BAKED = Size(3072, 160)  # the application may need some of the C library's arithmetic too


class Trial(NamedTuple):
    """A firmware after some moves."""

    firmware: Firmware  # its footprint has the changes, but not its symbols
    change: Size
    doubt: Size = Size()  # how much more a real link may take


class _Placed(NamedTuple):
    """A change to an array, with the link's own array if there is one."""

    addition: Addition
    array: LinkedArray | None


class Trials:
    """Tries moves on one firmware. The models are shrunk or baked once, whatever margins are tried."""

    def __init__(self, firmware: Firmware) -> None:
        self._real, config = firmware, firmware.config
        self.code = code_of(firmware) if firmware.whole else None
        self._uses_start_up = uses_start_up(firmware)
        self._loaded: dict[object, Firmware | None] = {}
        # A run may have shown that TFLM needs more than is computed, which the margin has to cover.
        computed = self._load(config) if any(a.needs.is_measured for a in firmware.arenas) else None
        pairs = zip(firmware.members, computed.members, strict=True) if computed else ()
        self._extra = {model.name: a.needs.minimum - b.needs.minimum for (a, model), (b, _) in pairs}

    def of(self, moves: Sequence[Move]) -> Trial | None:
        """Return what these moves make of the firmware. None if a model would be refused, or not run."""
        real, config = self._real, changed(self._real, moves)
        is_same = config.models == real.config.models and not any(move.kind == kinds.MARGIN for move in moves)
        is_same &= config.specialise == real.config.specialise or not any(m.overlap for m in config.models)
        new = real if is_same else self._load(config)
        if new is None:
            return None
        arenas, placed = list(new.arenas), list[_Placed]()
        if not is_same:
            trimmed = {name for move in moves if move.kind == kinds.MARGIN for name in move.models}
            arenas = [self._in_place(arena, trimmed) for arena in arenas]
            if any(map(self._is_too_small, arenas)):
                return None
            placed = [*self._models(new.models), *self._arenas(arenas)]
        config = _with_sizes(config, real.config, arenas)
        firmware = real._replace(config=config, arenas=tuple(arenas))
        priced, doubt = self._code({move.kind for move in moves}, firmware)
        change = total([*priced, *(each.addition for each in placed)])
        if real.whole:
            footprint = _changed(real.whole.footprint, [*placed, *(_Placed(each, None) for each in priced)])
            if real.forecast:
                firmware = firmware._replace(forecast=real.forecast._replace(footprint=footprint, spans=()))
            elif real.link:
                firmware = firmware._replace(link=real.link._replace(footprint=footprint, spans=()))
        # A plan with no link is judged by the very prices that are used here.
        is_priced = moves and (real.link or (real.comparison and real.forecast))
        return Trial(firmware, change, doubt.plus(_ALIGNMENT) if is_priced else Size())

    def _load(self, config: Config) -> Firmware | None:
        is_rerouted = config.specialise == "shapes" and any(model.overlap for model in config.models)
        models = tuple(replace(model, margin=0, size=None) for model in config.models)
        key = models, is_rerouted, config.allows_typed_kernels and any(m.bake for m in models)
        if key not in self._loaded:
            try:
                graphs = {model.name: load_model(model, config) for model in config.models}
                self._loaded[key] = with_arenas(with_measured_arenas(Firmware(config), graphs), graphs)
            except BudgetError:
                self._loaded[key] = None
        loaded = self._loaded[key]
        return loaded and resized(loaded, config)

    def _before(self, arena: SizedArena) -> list[SizedArena]:
        """Return the real firmware's arenas whose place this one takes."""
        names = {model.name for model in arena.members}
        return [old for old in self._real.arenas if any(model.name in names for model in old.members)]

    def _in_place(self, arena: SizedArena, trimmed: set[str]) -> SizedArena:
        """Return a new arena where the old one lies. An array of the user's own size keeps that size."""
        old, *others = self._before(arena)
        stays = not (follows_settings(old) or others or arena.members[0].name in trimmed)

        def placed(new: SizedArena, before: SizedArena) -> SizedArena:
            linked = before.linked if stays else before.linked and before.linked._replace(size=new.size)
            size = before.size if stays and before.on_heap else new.size
            return new._replace(
                size=size, linked=linked, on_heap=before.on_heap, adds_nothing=before.adds_nothing
            )

        parts = (placed(*pair) for pair in zip(arena.parts, old.parts, strict=False))
        return placed(arena, old)._replace(parts=tuple(parts))

    def _is_too_small(self, arena: SizedArena) -> bool:
        """Whether an arena would be below its minimum, where the real one is not already."""

        def lacks(each: SizedArena, extra: int = 0) -> bool:
            return (each.linked.size if each.linked else each.size) < each.needs.minimum + extra

        extra = 0 if arena.needs.is_baked else max(self._extra.get(m.name, 0) for m in arena.members)
        return lacks(arena, extra) and not any(map(lacks, self._before(arena)))

    def _models(self, models: Sequence[LoadedModel]) -> Iterator[_Placed]:
        link, forecast = self._real.link, self._real.forecast
        for old, new in zip(self._real.models, models, strict=True):
            is_linked = link and not (forecast and forecast.adds("model", old.name))
            array = link.arrays.get(old.name) if link and is_linked else None
            if old.settings.linked and (array or not is_linked) and new.data != old.data:
                is_stale = array and array.is_size_known and not array.is_of_size(len(old.data))
                growth = len(new.data) - (array.size if array and is_stale else len(old.data))
                in_ram = array and array.memory == "sram"
                size = Size(
                    growth if not array or array.is_stored or not in_ram else 0, growth if in_ram else 0
                )
                added = [Addition("model", old.name, size, bool(old.settings.model_section))]
                yield _Placed((added if array else as_placed(added, self._real))[0], array)

    def _arenas(self, arenas: Sequence[SizedArena]) -> Iterator[_Placed]:
        """Yield each old array as taken out, and each new one as put in. Arenas may share an array."""
        for sign, owners in ((-1, self._real.arenas), (1, arenas)):
            arrays = [part for arena in owners for part in arena.parts or (arena,)]
            distinct = {a.linked.address if a.linked else a.name: a for a in sorted(arrays, key=_size)}
            for each in distinct.values():
                is_counted = each.linked or self._real.forecast or not self._real.link
                if is_counted and not each.on_heap:
                    size, has_section = Size(0, sign * _size(each)), bool(each.settings.arena_section)
                    yield _Placed(Addition("arena", each.name, size, has_section), each.linked)

    def _code(self, chosen: set[str], new: Firmware) -> tuple[list[Addition], Size]:
        """Return how TFLM's code changes, and how much less than that a real link may save."""
        real, state = self._real, self.code
        if kinds.BAKE in chosen:
            if real.whole:
                return without_interpreter(real, state, new.models), _BAKED
            return list(_baked_alone(new.models)), Size()
        if state is None:
            return [], Size()
        priced, registrations, unsure = list[Addition](), state.registrations, Size()
        if state.table and (kinds.RESOLVER in chosen or has_generated_resolver(state, real.config)):
            if chosen & {kinds.TYPED, kinds.RESOLVER}:
                is_typed = new.config.allows_typed_kernels and state.shows_types
                registrations = state.smallest if is_typed else state.used
            gone = _ops(real) - _ops(new)  # shrinking drops reshapes
            all_ops, registrations = registrations, {n for n in registrations if op_of(n) not in gone}
            priced += code.registering(state, state.registrations, registrations)
            if not (
                kinds.RESOLVER in chosen or self._uses_start_up
            ):  # it may only look like the generated one
                unsure = code.saving(code.registering(state, all_ops, registrations))
        if state.logging and kinds.LOGGING in chosen:
            priced += state.logging.stripped(registrations)
        doubt = unsure.plus(Size(*(round(_SHARE_OF_CODE * abs(figure)) for figure in total(priced))))
        priced += (Addition("kernels", op, Size(flash)) for op, flash in self._routines(chosen, new).items())
        if self._uses_start_up and not all(model.has_start_up for model in new.models):
            priced.append(Addition("allocator", FORECAST, Size(PLANNERS)))
        return as_placed(priced, real), doubt

    def _routines(self, chosen: set[str], new: Firmware) -> Counter[str]:
        """Return the change in the Flash of CMSIS-NN's routines, by op."""
        real, change = self._real, Counter[str]()
        usual = next(shipped_tables(USUAL_CORE.name, real.config.target.kernels, True), None)
        if kinds.SHAPES in chosen:
            change.subtract(spare_routines(real, new.models))
        elif is_narrowed(real) and new.models and (table := (self.code and self.code.table) or usual):
            # A rerouted layer may need a routine that is now a trap, and so has no size in the map.
            before, after = ([model.prepared for model in each.models] for each in (real, new))
            change.update(spared_flash(before, table))
            change.subtract(spared_flash(after, table))
        return change


def _ops(firmware: Firmware) -> set[str]:
    return {op for model in firmware.models for op in (*model.graph.ops, *model.settings.reserve_ops)}


def _size(arena: SizedArena) -> int:
    return arena.linked.size if arena.linked else arena.size


def _with_sizes(config: Config, real: Config, arenas: Sequence[SizedArena]) -> Config:
    """Return the settings with a new fixed size wherever there was one: a merge cannot remove that key."""
    sizes = {model.name: arena.size for arena in arenas for model in arena.members}
    models = (
        replace(new, size=sizes[new.name], margin=old.margin) if old.size and not new.size else new
        for old, new in zip(real.models, config.models, strict=True)
    )
    return replace(config, models=tuple(models))


def _baked_alone(new: Sequence[LoadedModel]) -> Iterator[Addition]:
    """Yield what baking does to each model's code, by the two programs that it links for their prices."""
    for model in (model for model in new if model.baked):
        assert model.baked
        result = model.baked.result
        interpreter = result.interpreted.flash - len(model.graph.data)
        yield Addition("kernels", FORECAST, Size(result.flash - len(result.data) - interpreter))


def _changed(footprint: Footprint, changes: Sequence[_Placed]) -> Footprint:
    """Return the footprint with the changes. One to a linked array counts in that array's own region."""
    growth, stored = Counter[str](), list[Addition]()
    for addition, array in changes:
        if array:
            own = Size(**{array.memory: getattr(addition.size, array.memory)})
            growth[array.region] += sum(own)
            stored += (addition._replace(size=own, is_elsewhere=True),)
            addition = addition._replace(size=addition.size.minus(own), is_elsewhere=False)
        stored.append(addition)
    new = with_additions(footprint, [each for each in stored if any(each.size)])
    # What only fills a region gives way, or grows, so it is left out.
    regions = tuple(
        replace(r, needed=r.need + growth[r.name], used=r.need + growth[r.name]) for r in new.regions
    )
    outside = (Size(**{r.memory: growth[r.name]}) for r in regions if r.external)
    needed = Size(new.need.flash, new.need.sram)
    for size in outside:
        needed = needed.minus(size)
    return replace(new, regions=regions, needed=Total(*needed))
