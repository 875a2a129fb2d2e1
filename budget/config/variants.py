"""The `variants` section: settings for one kind of build, such as debug or release."""

import re
from collections.abc import Iterable, Mapping

from msgspec.structs import replace

from budget.config.entry import Entry, Fields, fold, from_flags
from budget.config.overrides import Overrides
from budget.config.settings import Model
from budget.config.user_boards import MODEL_KEYS, SETTING_KEYS
from budget.errors import printable


def variants_in(*settings: Entry) -> dict[str, str]:
    """Return the name of each variant in these settings as it is first spelt, by its folded name."""
    names: dict[str, str] = {}
    for each in settings:
        seen: dict[str, Entry] = {}
        for name, entry in _listed(each).items():
            entry.fields(*SETTING_KEYS, *MODEL_KEYS)
            # The name becomes part of the names of files.
            if not re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.+-]*", name):
                raise entry.error("this cannot be a variant's name", "Use letters, digits, - and _.")
            if (first := seen.setdefault(fold(name), entry)) is not entry:
                raise entry.error(
                    f"duplicate variant (first on line {first.line})", "Merge the two, or remove one."
                )
            names.setdefault(fold(name), name)
    return names


def choose_variant(overrides: Overrides, names: Mapping[str, str]) -> str | None:
    """Return the variant in use. One that is asked for must exist, but a build type need not name one."""
    if overrides.variant is None:
        return names.get(fold(overrides.build_type or ""))
    asked = from_flags(overrides.variant, ("variant",))
    if not names:
        raise asked.error(
            f"unknown variant '{printable(asked.text())}'", "List it under 'variants:' in budget.yaml."
        )
    return asked.choice(names.values(), "variant")


def variant_layer(settings: Entry, name: str | None) -> Entry:
    """Return what the file's or a board's settings say for one variant, which may be nothing."""
    listed = _listed(settings).items()
    return next((entry for key, entry in listed if name and fold(key) == fold(name)), Entry())


def layers_of(common: Entry, board: Entry, variant: str | None) -> tuple[Entry, ...]:
    """Return the parts of the file that apply to one board and variant. Each overrides those before."""
    return common, board, variant_layer(common, variant), variant_layer(board, variant)


def with_baking_known(models: Iterable[Model], layers: Iterable[Entry]) -> tuple[Model, ...]:
    """Return the models, with a mark on each that any of these parts of the file bakes."""
    listed = (item for layer in layers for item in Fields(layer.items()).section("models").items().items())
    baked = {
        name
        for name, entry in listed
        if isinstance(entry.value, Mapping) and Fields(entry.value).read("bake", Entry.flag, False)
    }
    return tuple(replace(model, is_ever_baked=model.name in baked) for model in models)


def _listed(settings: Entry) -> Mapping[str, Entry]:
    return settings.items().get("variants", Entry()).items()
