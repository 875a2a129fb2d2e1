"""Write the difference between two sets of settings as keys of budget.yaml, where they take effect."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from pathlib import Path
from typing import Any

from budget.config import Config, Overrides, load_config
from budget.config.entry import Entry, fold
from budget.config.settings import DEFAULT_MARGIN, Model
from budget.config.user_boards import MODEL_KEYS
from budget.config.variants import variant_layer

Settings = dict[str, Any]


class SettingsFile:
    """The part of budget.yaml that a remedy for one build belongs in.

    That is the variant in use, or else the board's own section if it may differ from the top level's or from
    another board's. So nothing overrides the remedy, and other builds stay as they are.
    """

    def __init__(self, config: Config) -> None:
        self._config, self._top = config, Entry()
        self.config = Config()  # what the file says by itself, without the flags
        names = (config.board.name, config.board.part) if config.board else ()
        if config.path and config.path.is_file():
            from budget.config.document import read_document  # with PyYAML

            self._top = read_document(config.path)
            chosen = Overrides(board=next(iter(names), None), variant=config.variant, build=config.build)
            self.config = load_config(config.path, chosen)
        boards = self._top.items().get("boards", Entry()).items()
        board = next((boards[key] for name in names for key in boards if fold(key) == fold(name)), Entry())
        variants = [variant_layer(each, config.variant) for each in (self._top, board)]
        self._layers = [self._top, *boards.values(), *variants]  # a board may inherit from any other
        is_special = len(boards) > 1 or board.items().keys() & {*MODEL_KEYS, "logging", "specialise"}
        places = (*reversed(variants), board if is_special else Entry())
        self._place = next((each for each in places if each.keys), self._top)

    def has_arena_settings(self, model: str) -> bool:
        """Whether the file says anything of a model's arena."""
        own = [entry.items() for entry in self._entries("models", model) if not isinstance(entry.value, str)]
        return any("arena" in each or "arena" in each.get("symbols", Entry()).items() for each in own)

    def settings(self, new: Config) -> Settings:
        """Return the mapping that turns the file's settings into `new`, when it is merged into the file."""
        old, own = self._config, Settings()
        if new.specialise != old.specialise:
            own["specialise"] = new.specialise
        if new.logging != old.logging:
            own["logging"] = "off"
        pairs = list(zip(old.models, new.models, strict=True))
        models = {after.name: self._of_model(before, after) for before, after in pairs}
        groups = {a.arena_group.name: self._of_group(b, a) for b, a in pairs if a.arena_group}
        for key, section in (("models", models), ("groups", groups)):
            if any(section.values()):
                own[key] = {name: keys for name, keys in section.items() if keys}
        return reduce(lambda inner, key: {key: inner}, reversed(self._place.keys), own) if own else {}

    def _entries(self, section: str, name: str) -> list[Entry]:
        sections = (layer.items().get(section, Entry()).items() for layer in self._layers)
        return [each[name] for each in sections if name in each]

    def _of_model(self, old: Model, new: Model) -> Settings:
        keys = Settings()
        if (new.shrink, new.overlap) != (old.shrink, old.overlap):
            keys["shrink"] = {"overlap": True} if new.overlap else True
        if new.bake != old.bake:
            keys["bake"] = True
        if not new.arena_group:
            keys |= _of_arena(old, new)
        there = self._place.items().get("models", Entry()).items().get(new.name, Entry())
        if keys and isinstance(there.value, str):  # the mapping takes the place of a bare path
            return {"path": there.text(), **keys}
        if (keys or new.arena_group != old.arena_group) and not self._entries("models", new.name):
            return {"path": self._spelt(new.path), **keys}
        return keys

    def _of_group(self, old: Model, new: Model) -> Settings:
        group = new.arena_group
        assert group
        keys = _of_arena(old if old.arena_group else Model(old.name, old.path, DEFAULT_MARGIN), new)
        if group.one_at_a_time and group != old.arena_group:
            keys = {"loaded": "one-at-a-time", **keys}
        if (keys or not old.arena_group) and not self._entries("groups", group.name):
            keys = {"models": list(group.models), "share": list(group.share), **keys}
        return keys

    def _spelt(self, path: Path) -> str:
        """Return a path as the file would have it: from its own folder, if it is on the same drive."""
        file = self._config.path
        if file and path.absolute().drive == file.absolute().drive:
            path = Path(os.path.relpath(path, file.parent))
        return path.as_posix()


def _of_arena(old: Model, new: Model) -> Settings:
    if new.size is not None:
        return {"arena": {"size": new.size}} if new.size != old.size else {}
    return {"arena": {"margin": str(new.margin)}} if new.margin != old.margin else {}


def yaml_lines(settings: Mapping[str, Any], *, holds_named: bool = False) -> Iterator[str]:
    """Yield the settings as lines of YAML. Each model and group takes one, to keep a failure short."""
    for key, value in settings.items():
        if isinstance(value, Mapping) and not holds_named:
            yield f"{_flow(key)}:"
            yield from (f"  {line}" for line in yaml_lines(value, holds_named=key in MODEL_KEYS))
        else:
            yield f"{_flow(key)}: {_flow(value)}"


def _flow(value: object) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str) and re.fullmatch(r"[\w./][\w./+%-]*", value) and value.lower() != "null":
        return value
    return json.dumps(value, ensure_ascii=False)
