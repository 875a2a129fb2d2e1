"""The `arena` and `symbols` keys of a model or a group."""

from msgspec.structs import replace

from budget.config.entry import Entry, Fields
from budget.config.settings import ArenaPart, Model
from budget.records.link import PARTS
from budget.units import parse_amount, parse_size

# Those that a group takes for all its models.
ARENA_KEYS, SYMBOL_KEYS = ("margin", "size", "section", "region", "split", *PARTS), ("arena", *PARTS)
_SOURCES = ("computed", "measured")
_PLACES = ("inside", "separate")


def with_arena(model: Model, fields: Fields) -> Model:
    """Return the model, with whatever these fields say of its arena and its symbols."""
    arena = fields.section("arena").fields(*ARENA_KEYS, "source", "variables")
    symbols = fields.section("symbols").fields("model", *SYMBOL_KEYS)
    if "margin" in arena and "size" in arena:
        raise arena["size"].error("a fixed size leaves no use for a margin", "Give only one of the two.")
    parts = _parts(model, arena, symbols)
    if "margin" in arena:
        parts = tuple(part if part.name in arena else replace(part, size=None) for part in parts)
        model = replace(model, margin=arena["margin"].parse(parse_amount), size=None)
    return replace(
        model,
        size=arena.read("size", _size, model.size),
        model_symbol=symbols.read("model", Entry.text, model.model_symbol),
        arena_symbol=symbols.read("arena", Entry.text, model.arena_symbol),
        arena_section=arena.read("section", Entry.text, model.arena_section),
        arena_region=arena.read("region", Entry.text, model.arena_region),
        measured=arena.choice("source", _SOURCES, _SOURCES[model.measured]) == "measured",
        separate_variables=arena.choice("variables", _PLACES, _PLACES[model.separate_variables])
        == "separate",
        parts=parts,
    )


def _parts(model: Model, arena: Fields, symbols: Fields) -> tuple[ArenaPart, ...]:
    """Return the two parts of the model's arena, or none if it is not split."""
    if not arena.read("split", Entry.flag, bool(model.parts)):
        # A board may turn the split off, and leave the parts' settings unused.
        of_parts = [fields[name] for fields in (arena, symbols) for name in PARTS if name in fields]
        if of_parts and "split" not in arena:
            raise of_parts[0].error("this arena has no parts", "Add 'split: true' under 'arena:'.")
        return ()
    for entry in filter(None, (arena.get("size"), symbols.get("arena"))):
        raise entry.error("a split arena is two arrays", f"Give this for each of {' and '.join(PARTS)}.")
    parts = []
    for part in model.parts or map(ArenaPart, PARTS):
        own = arena.section(part.name).fields("size", "section", "region")
        section, region = (own.read(key, Entry.text, getattr(part, key)) for key in ("section", "region"))
        symbol = symbols.read(part.name, Entry.text, part.symbol)
        size = own.read("size", _size, part.size)
        parts.append(ArenaPart(part.name, size=size, section=section, region=region, symbol=symbol))
    return tuple(parts)


def _size(entry: Entry) -> int:
    return entry.parse(parse_size)
