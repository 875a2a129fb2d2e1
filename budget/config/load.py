"""Put budget.yaml, the board's and the variant's settings and the flags together.

Each overrides the one before.
"""

import dataclasses
import re
from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import chain
from pathlib import Path
from typing import get_args

from msgspec.structs import replace

from budget.config.board import Board
from budget.config.entry import Entry, Fields, fold, from_flags
from budget.config.from_build import value_of, with_project
from budget.config.limits import read_components, read_limits, read_warning_share
from budget.config.models import read_models, read_ops
from budget.config.overrides import Overrides, as_entry
from budget.config.settings import Component, Config, Measuring, Optimize, Specialise
from budget.config.user_boards import MODEL_KEYS, choose_board, for_board, only_board, read_boards, read_core
from budget.config.variants import choose_variant, layers_of, variants_in, with_baking_known
from budget.config.zephyr import board_of, with_zephyr
from budget.cores import Core
from budget.errors import BudgetError, printable
from budget.evidence.zephyr import Build
from budget.files import is_same_file
from budget.records.kinds import ACCEPTABLE
from budget.records.limits import acceptance
from budget.target import ANSI, ESP_NN, GOALS, KERNEL_SETS, REFERENCE, SIMD, Target, version_numbers
from budget.units import parse_count

DEFAULT_FILE = Path("budget.yaml")
VERSION = 1

_KEYS = (
    *("version", "board", "kernels", "logging", "specialise", "tflm", "strict", "accept"),
    *("models", "groups", "ops", "components", "limits", "warn", "growth", "measure", "run", "boards"),
    "variants",
)
# The settings that the build can supply.
_READ = (
    "kernels",
    "logging",
    "tflm",
    "static_memory",
    "short_enums",
    "simd",
    "chip",
    "esp_nn",
    "release",
    "quirks",
    "cmsis_nn_for",
)
_TFLM_KEYS = ("path", "table", "optimize", "static_memory", "short_enums", "simd", "cmsis_nn_for", "compiler")


def load_config(
    path: Path | str | None = None, overrides: Overrides | None = None, *, project: Path | None = None
) -> Config:
    """Return the settings in the file at `path`, with `overrides` applied. With no path, the overrides alone.

    What neither gives is read from the Zephyr build that `overrides` names, from the TFLM tree, and from an
    ESP-IDF project in the folder `project`. That is by default the file's folder, or else the current one.
    """
    overrides = overrides or Overrides()
    config = _load(_read(path), overrides, Build(overrides.build) if overrides.build else None)
    return with_project(config, project or Path(path or "").parent)


def load_board_configs(path: Path | str | None = None, overrides: Overrides | None = None) -> list[Config]:
    """Return the settings for each board: those of the catalogue, and the user's own."""
    document, overrides = _read(path), overrides or Overrides()
    boards = _load(document, overrides).boards
    chip = load_config(path, dataclasses.replace(overrides, board=None)).target.chip
    configs = (_load(document, dataclasses.replace(overrides, board=board.name)) for board in boards)
    # A project is for one chip, and says nothing of the others.
    return [with_project(c, Path(path or "").parent if c.target.chip == chip else None) for c in configs]


def for_other_models(config: Config) -> Config:
    """Set the file's limits aside, if the models that replace its own are none of those that it lists.

    Someone who tries a new model in a project's folder wants that project's kernels and board, but the file's
    limits were set for its own models.
    """
    if not any(limit.file for limit in config.limits if limit.kind != "growth"):
        return config
    board = config.board.name if config.board else None
    chosen = Overrides(board=board, variant=config.variant, build=config.build)
    listed = load_config(config.path, chosen).models
    if not listed or any(
        a.name == b.name or is_same_file(a.path, b.path) for a in config.models for b in listed
    ):
        return config
    kept = tuple(limit for limit in config.limits if limit.file is None or limit.kind == "growth")
    return replace(config, limits=kept, limits_set_aside=True)


def _read(path: Path | str | None) -> Entry:
    if path is None:
        return Entry()
    # Importing PyYAML takes as long as sizing a small model, so a run with flags alone does without.
    from budget.config.document import read_document

    return read_document(Path(path))


def _load(document: Entry, overrides: Overrides, build: Build | None = None) -> Config:
    _check_version(document)
    written = document.fields(*_KEYS)
    common, flags = document._replace(value=written), as_entry(overrides)
    components = read_components(common.overlaid(flags).items().get("components", Entry()))
    built = board_of(build) if build else None
    boards, board_settings = read_boards(written.section("boards"), built)
    if build and not overrides.build_type:
        overrides = dataclasses.replace(overrides, build_type=build.build_type)

    variants = variants_in(common, *board_settings.values())
    variant = choose_variant(overrides, variants)

    # What is replaced or not in use is read too, so that a fault in the file does not come and go.
    builds = [
        layers_of(common, own, each)
        for own in (Entry(), *board_settings.values())
        for each in (None, *variants_in(common, own).values())
    ]
    for each in builds:
        _check_layers(each, components)
    name = written.optional("board", lambda entry: choose_board(entry, boards))
    if overrides.board is not None:
        name = choose_board(flags.items()["board"], boards)

    name = name or only_board(written.section("boards"), board_settings, built)
    board = boards[name] if name else None
    core = board.core if board else None
    if overrides.core is not None:
        core = read_core(from_flags(overrides.core, ("core",)))
    own = board_settings.get(name or "", Entry())
    layers = *layers_of(common, own, variant), flags
    settings = reduce(Entry.overlaid, map(_with_implied_kernels, layers))
    listed = Fields(reduce(for_board, layers[:-1]).items())
    models = read_models(listed.section("models"), listed.section("groups"), overrides)
    config = replace(
        _read_settings(settings, core, components, board),
        path=document.file,
        board=board,
        models=with_baking_known(models, chain.from_iterable(builds)),
        boards=tuple(each for each in boards.values() if each.source or "/" not in each.name),
        baseline=overrides.baseline,
        label=overrides.label,
        variant=variant,
        variants=tuple(variants[key] for key in variants_in(common, own)),
        unchosen=() if board else tuple(board_settings),
        accept=tuple(dict.fromkeys(kind for layer in layers for kind in _accepted(layer))),
    )
    return with_zephyr(config, build) if build else config


def _check_layers(layers: tuple[Entry, ...], components: tuple[Component, ...]) -> None:
    settings = reduce(for_board, layers)
    _read_settings(settings, None, components)
    if any(layer.items().keys() & set(MODEL_KEYS) for layer in layers[1:]):
        fields = Fields(settings.items())
        read_models(fields.section("models"), fields.section("groups"), Overrides())


def _check_version(document: Entry) -> None:
    """Refuse a file of another version.

    This comes first of all, since a later version's keys would otherwise be reported as misspelt.
    """
    version = document.items().get("version")
    if version and version.text() not in (f"{VERSION}", f"{VERSION}.0"):
        raise version.error(
            f"this release reads version {VERSION}, not '{printable(version.text())}'",
            f"Upgrade tflm-budget, or write 'version: {VERSION}'.",
        )


def _with_implied_kernels(layer: Entry) -> Entry:
    if "esp_nn" not in layer.items().get("tflm", Entry()).items():
        return layer
    return layer._replace(value={"kernels": Entry(ESP_NN.name), **layer.items()})


def _esp_nn(entry: Entry) -> str:
    text = entry.text().lower()
    if text != ANSI and not version_numbers(text):
        raise entry.error(f"'{printable(text)}' is not a version of ESP-NN", "Write it like 1.1.2, or ansi.")
    return text


def _read_settings(
    entry: Entry, core: Core | None, components: tuple[Component, ...], board: Board | None = None
) -> Config:
    fields = entry.fields(*_KEYS)
    tflm = fields.section("tflm").fields(*_TFLM_KEYS, "library", "esp_nn")
    kernels = fields.choice("kernels", KERNEL_SETS, fold((board and board.usual_kernels) or REFERENCE.name))
    usual = Target(short_enums=not KERNEL_SETS[kernels].has_chips)
    if core:
        # Short enums are arm-none-eabi-gcc's default; the Xtensa and RISC-V compilers use 4 bytes.
        usual = Target(simd=core.simd, short_enums=core.is_arm)
    config = Config(
        core=core,
        target=Target(
            kernels=kernels,
            simd=tflm.choice("simd", SIMD, usual.simd),
            cmsis_nn_for=tflm.choice("cmsis_nn_for", GOALS, usual.cmsis_nn_for),
            short_enums=tflm.read("short_enums", Entry.flag, usual.short_enums),
            static_memory=tflm.read("static_memory", Entry.flag, usual.static_memory),
            compiler=tflm.choice("compiler", ("gcc", "armclang"), usual.compiler),
            chip=board.chip if board else "",
            esp_nn=tflm.read("esp_nn", _esp_nn, ""),
        ),
        logging=fields.read("logging", Entry.flag, True),
        optimize=tflm.choice("optimize", get_args(Optimize), "default"),
        tflm=tflm.optional("path", Entry.path),
        table=tflm.optional("table", Entry.path),
        specialise=fields.read("specialise", _specialise, "on"),
        ops=read_ops(fields.section("ops")),
        components=components,
        run=fields.read("run", Entry.flag, True),
        strict=fields.read("strict", Entry.flag, False),
        accept=tuple(_accepted(entry)),
        limits=read_limits(fields, components),
        measure=_read_measuring(fields.section("measure"), tflm),
        warn_share=read_warning_share(fields.section("warn")),
    )
    given = {*tflm, *fields} - {"tflm"}
    if "path" in tflm:
        given.add("tflm")
    if core and not (board and board.is_from_build and board.core == core):
        given |= {"simd", "short_enums"}
    if config.target.chip:
        given.add("chip")
    return replace(config, assumed={name: value_of(config, name) for name in _READ if name not in given})


def _accepted(settings: Entry) -> Iterator[str]:
    """Yield each item of `accept`, which is a kind, `KIND:SUBJECT`, or a mapping from kinds to subjects."""
    for item in settings.items().get("accept", Entry(())).each():
        pairs: list[tuple[str, str]] = []
        if isinstance(item.value, Mapping):
            pairs += ((kind, each.text()) for kind, named in item.items().items() for each in named.each())
        else:
            kind, colon, subject = item.text().partition(":")
            pairs.append((kind, item._replace(value=subject).text() if colon else ""))
        for kind, subject in pairs:
            yield acceptance(item._replace(value=kind).choice(ACCEPTABLE, "kind of unverified item"), subject)


def _specialise(entry: Entry) -> Specialise:
    if entry.text() == "shapes":
        return "shapes"
    try:
        return "on" if entry.flag() else "off"
    except BudgetError:
        raise entry.error(f"'{printable(entry.text())}' is not known", "Write on, off or shapes.") from None


def _read_measuring(section: Entry, tflm: Fields) -> Measuring:
    fields = section.fields("cxx", "sources", "include", "flags", "max_instructions", "results")
    return Measuring(
        library=tflm.optional("library", Entry.path),
        cxx=fields.read("cxx", _program, Measuring().cxx),
        sources=fields.read("sources", Entry.paths, ()),
        include=fields.read("include", Entry.paths, ()),
        flags=fields.read("flags", lambda entry: tuple(item.text() for item in entry.each()), ()),
        max_instructions=fields.optional("max_instructions", lambda entry: entry.parse(parse_count)),
        results=fields.optional("results", Entry.path),
    )


def _program(entry: Entry) -> str:
    """Return the command for a program. A bare name is looked for on PATH."""
    return str(entry.path().absolute()) if re.search(r"[/\\]", entry.text()) else entry.text()
