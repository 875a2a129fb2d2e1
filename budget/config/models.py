"""The `models` and `ops` sections, and models given on the command line."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from budget.config.arenas import with_arena
from budget.config.entry import Entry, Fields
from budget.config.groups import flag_group, joined, read_groups
from budget.config.overrides import Overrides, as_entry
from budget.config.settings import Group, Model
from budget.errors import BudgetError, printable
from budget.files import is_same_file
from budget.names import check_name, name_from
from budget.target import REFUSALS, DeclaredOp
from budget.units import parse_size


def read_models(section: Entry, groups: Entry, overrides: Overrides) -> tuple[Model, ...]:
    """Return the file's models, or the ones that replace them, with the flags applied to each."""
    models = [_model(name, entry) for name, entry in section.items().items()]
    if overrides.names and len(overrides.names) != len(overrides.models or models):
        raise BudgetError(
            f"got {len(overrides.names)} name(s) for {len(overrides.models or models)} model(s)",
            fix="Give one name for each model, in the same order.",
        )
    for name in overrides.names:
        check_name(name)
    if overrides.models:
        names = overrides.names or [name_from(path.stem) for path in overrides.models]
        models = [_replacement(*given, models) for given in zip(names, overrides.models, strict=True)]
    elif overrides.names:
        models = [replace(model, name=name) for model, name in zip(models, overrides.names, strict=True)]
    _check_distinct(models, section)
    shared = read_groups(groups, section)
    if overrides.share:
        group = flag_group(overrides.share, models)
        models = [joined(model, group) for model in models]
    else:
        models = _grouped(models, shared)
    if overrides.shrink is not None:
        models = [replace(m, shrink=overrides.shrink, overlap=m.overlap and overrides.shrink) for m in models]
    if overrides.overlap is not None:
        if overrides.overlap and overrides.shrink is False:
            raise BudgetError("only a shrunk model can overlap", fix="Give --overlap or --no-shrink.")
        models = [replace(m, shrink=m.shrink or overrides.overlap, overlap=overrides.overlap) for m in models]
    flags = as_entry(overrides, per_model=True)
    if flags.items() and not models:
        raise BudgetError(
            "a margin, an arena size or a symbol was given, but no model", fix="Name the model as well."
        )
    models = [_configured(model, Fields(flags.items())) for model in models]
    for model in models:
        _check_combination(model)
        if model.bake and (conflict := against_baking(model, models)):
            raise BudgetError(
                f"{model.name} cannot be baked, because {conflict}", fix="Remove one of the two settings."
            )
    return tuple(models)


def _check_combination(model: Model) -> None:
    if model.arena_group and model.measured:
        raise BudgetError(
            f"{model.name} shares the arena '{model.arena_group.name}', which can only be computed",
            fix="Give the model an arena of its own to use its measured minimum.",
        )
    if model.parts and model.measured:
        raise BudgetError(
            f"{model.name} has a split arena, which can only be computed",
            fix="Give each part a fixed size, which the gate's run of the firmware then verifies.",
        )
    if model.shrink and not model.linked:
        raise BudgetError(
            f"{model.name} is not linked, so the device gets its file, and not the shrunk model",
            fix="Write the shrunk model with 'budget shrink --out FILE', and list that file.",
        )


def against_baking(model: Model, models: Sequence[Model]) -> str | None:
    """Return the setting of a baked model that only an interpreter can honour, in words."""
    group = model.arena_group
    sharing = [
        m.name for m in models if group and not group.one_at_a_time and m.arena_group == group and not m.bake
    ]
    conflicts = {
        "the firmware is to load it from elsewhere": not model.linked,
        "'reserve_ops' is for later models, which only an interpreter could run": model.reserve_ops,
        "its arena is split": model.parts,
        "its arena is to be measured on an interpreter": model.measured,
        "its arena is an array of your own, and not the generated one": model.arena_symbol,
        f"it shares an allocator with {', '.join(sharing)}, which is not baked": sharing,
    }
    return next((text for text, applies in conflicts.items() if applies), None)


def overlaid_models(section: Entry, own: Entry) -> Entry:
    """Return the `models` or `groups` section, with what a board's own says in its place, key by key."""
    merged = dict(section.items())
    for name, entry in own.items().items():
        lower, upper = (
            each._replace(value={"path": each}) if isinstance(each.value, str) else each
            for each in (merged.get(name, entry), entry)
        )
        # A margin replaces a fixed size, and the other way round.
        own_arena = upper.items().get("arena", Entry()).items()
        if ("margin" in own_arena or "size" in own_arena) and "arena" in lower.items():
            arena = lower.items()["arena"]
            kept = {key: item for key, item in arena.items().items() if key not in ("margin", "size")}
            lower = lower._replace(value={**lower.items(), "arena": arena._replace(value=kept)})
        merged[name] = lower.overlaid(upper)
    return section._replace(value=merged) if own.items() else section


def read_ops(section: Entry) -> dict[str, DeclaredOp]:
    """Return what the `ops` section declares of each op, by the op's name."""
    return {name: _declared(entry) for name, entry in section.items().items()}


def _model(name: str, entry: Entry) -> Model:
    entry._replace(value=name).parse(check_name)
    if not isinstance(entry.value, Mapping):
        return Model(name, entry.path())
    fields = entry.fields(
        "path", "arena", "symbols", "section", "shrink", "inputs", "stack", "reserve_ops", "linked", "bake"
    )
    if "path" not in fields:
        raise entry.error("the model has no path", f"Add 'path: {name}.tflite'.")
    return _configured(Model(name, fields["path"].path()), fields)


def _configured(model: Model, fields: Fields) -> Model:
    if "shrink" in fields and isinstance(fields["shrink"].value, Mapping):
        overlap = fields["shrink"].fields("overlap").read("overlap", Entry.flag, False)
        model = replace(model, shrink=True, overlap=overlap)
    elif "shrink" in fields:
        model = replace(model, shrink=fields["shrink"].flag())
    return replace(
        with_arena(model, fields),
        model_section=fields.read("section", Entry.text, model.model_section),
        stack=fields.read("stack", _stack, model.stack),
        inputs=fields.read("inputs", Entry.paths, model.inputs),
        reserve_ops=fields.read(
            "reserve_ops", lambda ops: tuple(map(Entry.text, ops.each())), model.reserve_ops
        ),
        linked=fields.read("linked", Entry.flag, model.linked),
        bake=fields.read("bake", Entry.flag, model.bake),
    )


def _stack(entry: Entry) -> int | str:
    """Return a stack's symbol or its size. A symbol does not start with a digit."""
    return entry.text() if re.match(r"[A-Za-z_:]", entry.text()) else entry.parse(parse_size)


def _grouped(models: list[Model], groups: Sequence[tuple[Group, Fields]]) -> list[Model]:
    for group, settings in groups:
        _configured(Model(group.name, Path()), settings)  # so that a fault in it does not come and go
        if set(group.models) <= {model.name for model in models}:
            models = [
                _configured(joined(model, group), settings) if model.name in group.models else model
                for model in models
            ]
    return models


def _replacement(name: str, path: Path, listed: Sequence[Model]) -> Model:
    alike = [model for model in listed if model.name == name]
    alike += [model for model in listed if is_same_file(model.path, path)]
    return replace(alike[0], name=name, path=path) if alike else Model(name, path)


def _check_distinct(models: Sequence[Model], section: Entry) -> None:
    """Refuse two models of one name.

    Letter case does not tell names apart: it is lost in macros, and in file names on Windows and macOS.
    """
    seen: set[str] = set()
    for model in models:
        if model.name.upper() in seen:
            entry = section.items().get(model.name, Entry())
            raise entry.error(
                f"two models are called '{printable(model.name)}'", "Give each a name of its own."
            )
        seen.add(model.name.upper())


def _declared(entry: Entry) -> DeclaredOp:
    fields = entry.fields("registration", "header", "persistent", "scratch", "accept")
    if "header" in fields and "registration" not in fields:
        raise fields["header"].error("a header is of no use without a registration", "Add 'registration:'.")
    if not fields:
        raise entry.error("nothing is declared", "Give its registration, persistent or scratch.")
    return DeclaredOp(
        registration=fields.optional("registration", lambda item: item.text().removesuffix("()")),
        header=fields.optional("header", lambda item: item.text().replace("\\", "/")),
        persistent=fields.optional("persistent", _requests),
        scratch=fields.optional("scratch", _requests),
        accept=fields.read(
            "accept", lambda names: tuple(n.choice(REFUSALS, "refusal") for n in names.each()), ()
        ),
    )


def _requests(entry: Entry) -> tuple[int, ...]:
    """Return the size of each allocation. 0 says that there is none."""
    return tuple(filter(None, (item.parse(parse_size) for item in entry.each())))
