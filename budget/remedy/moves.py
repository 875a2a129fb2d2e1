"""The changes that a remedy may make: which of them a build can take, and what each does to the settings."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from budget.advice.advise import is_for_later
from budget.advice.baking import QUICK, all_baked, can_bake
from budget.advice.code import STRIPPING, Code
from budget.advice.models import LINK_ROUTINES, can_narrow, can_overlap, is_of_sketch, spare_routines
from budget.advice.startup import linked_planners
from budget.config import Config
from budget.config.groups import FLAG_GROUP, joined
from budget.config.known_kernels import are_kernels_known
from budget.config.settings import DEFAULT_MARGIN, Group, Model
from budget.errors import listed
from budget.firmware.state import Firmware, LoadedModel, SizedArena
from budget.footprint.why import callers_of_cmsis_nn
from budget.names import TRAP_PREFIX
from budget.remedy.settings import SettingsFile
from budget.units import Percent, share_of

SHRINK, TYPED, SHAPES, OVERLAP, MARGIN = "shrink", "typed-kernels", "shapes", "overlap", "margin"
RESOLVER, SHARE, IN_TURN, LOGGING, BAKE = "resolver", "shared-arena", "in-turn", "logging", "bake"
MOST_MARGIN = DEFAULT_MARGIN.numerator  # in percent

_BEARABLE = 5 * QUICK  # the work of the models that a failed build may wait to see baked
_LEAST_ROUTINES = 256  # bytes. Under LTO a map shows hardly any, and the traps take a few too
_SHOWN = 3
_FLAG = "Leave out the flag that overrides this setting."


class Move(NamedTuple):
    """One change. `title` and `also` are as in the report's `Step`."""

    kind: str
    title: str
    models: tuple[str, ...] = ()  # those that it is for, if it is not for the whole build
    also: str = ""
    margin: int = 0  # in percent, for a move of that kind


def offered(firmware: Firmware, code: Code | None, file: SettingsFile) -> list[Move]:
    """Return the moves that this build can take and does not have yet, the least intrusive first.

    Those that need other code or another library come last. Baking is among them unless it is only a setting.
    """
    config, models = firmware.config, firmware.models
    shrinkable = [model for model in models if _can_shrink(model, firmware)]
    moves = [
        Move(SHRINK, f"shrink {model.name}", (model.name,), _for_new_bytes(model, firmware))
        for model in shrinkable
        if not model.settings.shrink
    ]
    if code and not config.allows_typed_kernels:
        also = _FLAG if file.config.allows_typed_kernels else ""
        moves.append(Move(TYPED, "register kernels for one data type", also=also))
    moves += _narrowing(firmware) if code and models else ()
    if are_kernels_known(config) and can_overlap(firmware):
        for model in (model for model in shrinkable if not model.settings.overlap):
            also = _for_new_bytes(model, firmware) if model.settings.shrink else ""
            moves.append(Move(OVERLAP, f"overlap the tensors of {model.name}", (model.name,), also))
    moves += _margin(firmware, file)
    others = [*_sharing(firmware, file)]
    if code and code.table and not has_generated_resolver(code, config):
        also = "Use the resolver from 'budget generate' in place of your own."
        others.append(Move(RESOLVER, "register only what the models need", also=also))
    if code and code.logging and not (is_of_sketch(config) or any(model.baked for model in models)):
        also = f"Build TFLM and the application with {STRIPPING}."
        others.append(Move(LOGGING, "strip TFLM's error strings", also=also))
    return moves + sorted((*others, *_baking(firmware)), key=lambda move: bool(move.also))


def with_margin(move: Move, percent: int) -> Move:
    """Return the move that sizes the arenas, with this margin."""
    return move._replace(title=f"give the arena a margin of {percent}%", margin=percent)


def are_whole(moves: Sequence[Move], config: Config) -> bool:
    """Whether each move has the others that its setting implies."""
    kinds = {move.kind for move in moves}
    shrunk = {name for move in moves if move.kind == SHRINK for name in move.models}
    shrunk |= {model.name for model in config.models if model.shrink}
    is_typed = SHAPES not in kinds or TYPED in kinds or config.allows_typed_kernels
    return is_typed and all(move.models[0] in shrunk for move in moves if move.kind == OVERLAP)


def changed(firmware: Firmware, moves: Sequence[Move]) -> Config:
    """Return the settings after these moves. A fixed size that they replace gives way to a margin."""
    config = firmware.config
    for move in sorted(moves, key=lambda move: move.kind == MARGIN):  # a new group starts from the default
        if move.kind in (TYPED, SHAPES):
            config = replace(config, specialise="shapes" if move.kind == SHAPES else "on")
        elif move.kind == LOGGING:
            config = replace(config, logging=False)
        elif move.kind == BAKE:
            config = all_baked(config)
        else:
            models = (_moved(m, move, firmware) if m.name in move.models else m for m in config.models)
            config = replace(config, models=tuple(models))
    return config


def _moved(model: Model, move: Move, firmware: Firmware) -> Model:
    if move.kind in (SHRINK, OVERLAP):
        return replace(model, shrink=True, overlap=move.kind == OVERLAP)
    if move.kind == MARGIN:
        if model.arena_group and not set(model.arena_group.models) <= set(move.models):
            return model  # it has joined one whose spare bytes have to stay
        minimum = next(arena for arena, own in firmware.members if own.name == model.name).needs.minimum
        is_lower = Percent(move.margin).of(minimum) < share_of(model.margin, minimum) or model.size
        margin = Percent(move.margin) if is_lower and not model.bake else model.margin
        return replace(model, margin=margin, size=None)
    if model.arena_group:
        return replace(model, arena_group=replace(model.arena_group, one_at_a_time=True))
    return joined(model, Group(_group_name(firmware.config), move.models, ("arena",), move.kind == IN_TURN))


def has_generated_resolver(code: Code, config: Config) -> bool:
    """Whether the registrations are the generated resolver's, and so change with the settings."""
    is_general = config.allows_typed_kernels and code.shows_types and code.used != code.smallest
    return not (code.unused or is_general)


def is_narrowed(firmware: Firmware) -> bool:
    """Whether the firmware has 'specialise: shapes'. A build that lacks its linker options does not."""
    link = firmware.link
    is_linked = not (link and link.footprint.has_interpreter) or link.image.mentions(f"{TRAP_PREFIX}arm_")
    return firmware.config.specialise == "shapes" and is_linked


def uses_start_up(firmware: Firmware) -> bool:
    """Whether the link shows that the generated start-up code makes its interpreters: it has no planner."""
    link = firmware.link
    return bool(link and link.footprint.has_interpreter and not linked_planners(link.image))


def follows_settings(arena: SizedArena) -> bool:
    """Whether the arena has the size that the generated header declares, and so changes with that."""
    if arena.on_heap:  # a run may have seen another size
        return arena.size == sum(arena.members[0].sizes)
    return all(each.linked is None or each.linked.is_of_size(each.size) for each in arena.parts or (arena,))


def _can_shrink(model: LoadedModel, firmware: Firmware) -> bool:
    """Whether the firmware could hold the generated array. One that the settings name has to stay linked."""
    is_named = model.settings.model_symbol and model.name in (firmware.link.arrays if firmware.link else ())
    return model.settings.linked and (model.settings.shrink or not is_named)


def _for_new_bytes(model: LoadedModel, firmware: Firmware) -> str:
    """Return what else has to change when a model's bytes do."""
    array = firmware.link.arrays.get(model.name) if firmware.link else None
    if array and array.symbol != f"{model.name}::kModelData" and not model.settings.shrink:
        return f"Link the generated {model.name}::kModelData in place of '{array.symbol}'."
    return "Store the measurement again." if firmware.config.measure.results else ""


def _narrowing(firmware: Firmware) -> Iterator[Move]:
    link = firmware.link
    if is_narrowed(firmware) or not can_narrow(firmware):
        return
    is_worth_it = spare_routines(firmware, firmware.models).total() >= _LEAST_ROUTINES
    if is_worth_it and not (link and callers_of_cmsis_nn(link.image)):
        also = LINK_ROUTINES if firmware.config.specialise == "shapes" else ""
        yield Move(SHAPES, "link only the routines for the models' shapes", also=also)


def _margin(firmware: Firmware, file: SettingsFile) -> Iterator[Move]:
    arenas = [
        arena
        for arena in firmware.arenas
        if not (is_for_later(arena) or arena.needs.unknown or any(p.size for p in arena.settings.parts))
    ]
    names = tuple(model.name for arena in arenas for model in arena.members)
    own = [
        f"""{f"'{arena.linked.symbol}'" if arena.linked else "the arena"} with {arena.size_constant}"""
        for arena in arenas
        if not follows_settings(arena)
    ]
    stated = {model.name: (model.margin, model.size) for model in file.config.models}
    models = (model for model in firmware.config.models if model.name in names)
    is_by_flag = any((m.margin, m.size) != stated.get(m.name, (DEFAULT_MARGIN, None)) for m in models)
    also = f"Size {listed(own, _SHOWN)}." if own else _FLAG if is_by_flag else ""
    if names:
        yield with_margin(Move(MARGIN, "", names, also), 0)


def _sharing(firmware: Firmware, file: SettingsFile) -> Iterator[Move]:
    """Yield the moves that give the models one arena, or have those that share one take turns in it."""
    in_turn = (
        "Only if no two are needed at once: make a new allocator and interpreter for each one that you load."
    )
    for arena in firmware.arenas:
        if (group := arena.settings.arena_group) and arena.group and not group.one_at_a_time:
            yield Move(IN_TURN, f"load {listed(group.models, _SHOWN)} in turn", group.models, in_turn)
    alone = (model for model in firmware.config.models if not (model.arena_group or model.bake))
    # A group's models may have no settings for an arena of their own, and none can be taken out by a merge.
    names = tuple(m.name for m in alone if not (m.measured or m.size or file.has_arena_settings(m.name)))
    if len(names) > 1:
        array, shown = f"{_group_name(firmware.config)}::arena", listed(names, _SHOWN)
        also = f"Give their interpreters one MicroAllocator on {array}. Each overwrites the others' outputs."
        yield Move(SHARE, f"give {shown} one arena", names, also)
        yield Move(IN_TURN, f"load {shown} in turn, into {array}", names, in_turn)


def _group_name(config: Config) -> str:
    owners = (config.owners(kind) for kind in ("model", "arena", "resolver"))
    taken = {name.lower() for names in owners for name in names}
    names = itertools.chain([FLAG_GROUP], (f"{FLAG_GROUP}{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in taken)


def _baking(firmware: Firmware) -> Iterator[Move]:
    is_own = (a.on_heap or (a.linked and a.linked.symbol != f"{a.owner}::arena") for a in firmware.arenas)
    if can_bake(firmware, _BEARABLE) and not any(is_own):
        names = tuple(model.name for model in firmware.models)
        also = f"Start it with {names[0]}::CreateInterpreter, if you do not yet, and hold that as auto*."
        yield Move(BAKE, f"bake {listed(names, _SHOWN)}", names, "" if uses_start_up(firmware) else also)
