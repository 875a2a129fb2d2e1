"""The `groups` section: models that share a resolver, an allocator or both."""

from collections.abc import Sequence

from msgspec.structs import replace

from budget.config.arenas import ARENA_KEYS, SYMBOL_KEYS
from budget.config.entry import Entry, Fields, from_flags
from budget.config.settings import DEFAULT_MARGIN, Group, Model
from budget.errors import printable, suggest
from budget.names import check_name

FLAG_GROUP = "shared"  # the name of the group that --share makes
_LOADED = ("together", "one-at-a-time")
_SHAREABLE = ("resolver", "arena")


def read_groups(section: Entry, models: Entry) -> list[tuple[Group, Fields]]:
    """Return each group, with the settings that it gives its models' arena."""
    groups: list[tuple[Group, Fields]] = []
    for name, entry in section.items().items():
        entry._replace(value=name).parse(check_name)
        if name.upper() in (other.upper() for other in (*models.items(), *(g.name for g, _ in groups))):
            raise entry.error(f"'{name}' is already the name of a model or group", "Choose another.")
        fields = entry.fields("models", "share", "arena", "symbols", "loaded")
        members = fields.read("models", lambda listed: _members(listed, models), tuple(models.items()))
        if len(members) < 2:
            raise entry.error("a group needs two models or more", "List them under 'models:'.")
        in_turn = fields.choice("loaded", _LOADED, _LOADED[0]) == _LOADED[1]
        group = Group(name, members, fields.read("share", _shared, _SHAREABLE), in_turn)
        for other, _ in groups:
            both = [m for m in members if m in other.models], [s for s in group.share if s in other.share]
            if all(both):
                fault = f"{both[0][0]} already shares its {both[1][0]} in the group {other.name}"
                raise entry.error(fault, "Merge the two groups.")
        groups.append((group, _arena_settings(group, fields, models)))
    return groups


def flag_group(share: Sequence[str], models: Sequence[Model]) -> Group:
    """Return the group that --share makes of all the models."""
    entry, names = from_flags(list(share), ("share",)), tuple(model.name for model in models)
    if len(models) < 2:
        raise entry.error("sharing needs two models or more", "Name them all.")
    if FLAG_GROUP in (name.lower() for name in names):
        raise entry.error(f"a model is called '{FLAG_GROUP}', as the shared code will be", "Rename it.")
    return Group(FLAG_GROUP, names, _shared(entry))


def joined(model: Model, group: Group) -> Model:
    """Return the model as a member of the group.

    A shared arena starts from the defaults, whatever the model's own had.
    """
    if "resolver" in group.share:
        model = replace(model, resolver_group=group)
    if "arena" in group.share:
        model = replace(
            model,
            arena_group=group,
            margin=DEFAULT_MARGIN,
            size=None,
            arena_symbol=None,
            arena_section=None,
            arena_region=None,
            parts=(),
        )
    return model


def _shared(entry: Entry) -> tuple[str, ...]:
    if not entry.each():
        raise entry.error("nothing is shared", "Write [resolver, arena], or one of the two.")
    return tuple(item.choice(_SHAREABLE, "thing to share") for item in entry.each())


def _members(listed: Entry, models: Entry) -> tuple[str, ...]:
    names: list[str] = []
    for item in listed.each():
        name = item.text()
        if name not in models.items():
            raise item.error(f"there is no model '{printable(name)}'", suggest(name, models.items()))
        if name in names:
            raise item.error(f"{name} is listed twice", "To run it twice, list its file under two names.")
        names.append(name)
    return tuple(names)


def _arena_settings(group: Group, fields: Fields, models: Entry) -> Fields:
    settings = Fields({key: fields[key] for key in ("arena", "symbols") if key in fields})
    fields.section("arena").fields(*ARENA_KEYS)
    fields.section("symbols").fields(*SYMBOL_KEYS)
    if "arena" not in group.share:
        for entry in filter(None, (*settings.values(), fields.get("loaded"))):
            raise entry.error(
                "this group shares no arena", "Add 'arena' to 'share', or move this to a model."
            )
        return settings
    for name in group.models:
        own = Fields({} if isinstance(models.items()[name].value, str) else models.items()[name].items())
        if stray := own.get("arena") or own.section("symbols").items().get("arena"):
            raise stray.error(f"{name} has the arena of the group {group.name}", "Move this to the group.")
    return settings
