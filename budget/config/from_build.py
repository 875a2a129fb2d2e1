"""Fill the settings that are absent from what the build shows, and record those that it contradicts."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from budget.config.settings import Config
from budget.cores import CORES
from budget.evidence import Files, Reading
from budget.evidence.esp_idf import read_components, read_project
from budget.evidence.tree import Tree, find_root
from budget.records.report import Fact
from budget.target import ANSI, version_numbers

_OWN = ("logging", "tflm")  # the others are fields of the target
_XTENSA = ("esp32", "esp32s2", "esp32s3")


def with_project(config: Config, folder: Path | None) -> Config:
    """Return the settings with what an ESP-IDF project in `folder` shows, and then the TFLM tree."""
    files, config = Files(), _with_open_goal(config)
    project = None if config.build or (config.core and config.core.is_arm) else folder
    if project:
        config = settled(config, read_project(project, config.target.chip, files))
    if root := config.tflm and find_root(config.tflm):
        tree = Tree(root, files)
        config = settled(config, tree.build(is_arm=config.core.is_arm if config.core else None))
        config = settled(config, tree.age(config.target.kernels))
    if project:
        config = settled(config, read_components(project, config.target, files))
    return replace(config, watched=tuple(dict.fromkeys((*config.watched, *files.asked))))


def settled(config: Config, readings: Iterable[Reading]) -> Config:
    """Return the settings with what these readings of the build show.

    A later reading replaces an earlier one, unless it is not firm. No reading replaces a setting that the
    user stated: a firm one that differs is recorded as a contradiction.
    """
    for reading in readings:
        name, value = reading.name, reading.value
        if name == "quirk":
            name, value = "quirks", tuple(sorted({*config.target.quirks, str(value)}))
        fact, current = Fact(name, _text(value), reading.source), value_of(config, name)
        if name == "esp_nn" and current != ANSI and (not value or _is_same_version(value, current)):
            value = current  # an empty value says only that the optimised code is built
        if value != current and config.is_stated(name):
            if reading.is_firm:
                config = replace(config, contradictions=_with_fact(config.contradictions, fact))
        elif value == current or reading.is_firm or name not in (each.name for each in config.read):
            if fact.value and (reading.is_firm or not config.is_stated(name)):
                config = replace(config, read=_with_fact(config.read, fact))
            config = _with_open_goal(_with_consequences(_assumed(config, name, value)))
    return config


def value_of(config: Config, name: str) -> object:
    """Return the value of a setting that the build can show, from the settings or from their target."""
    return getattr(config if name in _OWN else config.target, name)


def _assumed(config: Config, name: str, value: Any) -> Config:
    """Return the settings with this value, unless the user has stated one."""
    if config.is_stated(name):
        return config
    config = replace(config, assumed={**config.assumed, name: value})
    if name in _OWN:
        return replace(config, **{name: value})
    return replace(config, target=replace(config.target, **{name: value}))


def _with_consequences(config: Config) -> Config:
    """Return the settings with what an ESP32's chip or kernels say of the core, where none is named."""
    chip = config.target.chip
    if config.core or not (chip or config.target.kernel_set.has_chips):
        return config
    if chip:
        config = replace(config, core=CORES["xtensa" if chip in _XTENSA else "riscv32"])
        config = _assumed(config, "simd", "plain")
    return _assumed(config, "short_enums", False)


def _with_open_goal(config: Config) -> Config:
    """Return the settings with the goal that TFLM is taken to be built for, unless the build shows it.

    With MVE, that goal changes the arena, so it is not taken to be the usual one.
    """
    if any(fact.name == "cmsis_nn_for" for fact in config.read):
        return config
    is_open = config.target.simd == "mve" and config.target.kernel_set.has_variants
    return _assumed(config, "cmsis_nn_for", "unknown" if is_open else "speed")


def _is_same_version(one: object, other: object) -> bool:
    return version_numbers(str(one)) == version_numbers(str(other)) != ()


def _with_fact(facts: tuple[Fact, ...], fact: Fact) -> tuple[Fact, ...]:
    return (*(each for each in facts if each.name != fact.name), fact)


def _text(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, Path):
        return value.name
    return ", ".join(value) if isinstance(value, tuple) else str(value)
