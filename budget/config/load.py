"""Put budget.yaml, the board's own settings and the flags together. Each overrides the one before."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import get_args

from budget.config.board import Core
from budget.config.entry import Entry, from_flags
from budget.config.limits import read_components, read_limits
from budget.config.measuring import RUN_LIMITS, measure_flags, read_measuring, read_run_limits
from budget.config.models import read_models, read_ops
from budget.config.settings import Component, Config, Optimize, Overrides
from budget.config.user_boards import choose_board, read_boards, read_core
from budget.errors import BudgetError, printable
from budget.target import Kernels, Simd, Target

DEFAULT_FILE = Path("budget.yaml")
VERSION = 1

_KEYS = (
    *("version", "board", "kernels", "logging", "specialise", "tflm"),
    *("models", "groups", "ops", "components", "limits", "growth", "measure", "boards"),
)
_TFLM_KEYS = ("path", "table", "optimize", "static_memory", "short_enums", "simd", "cmsis_nn_for", "compiler")


def load_config(path: Path | str | None = None, overrides: Overrides | None = None) -> Config:
    """The settings in the file at `path`, with `overrides` applied. With no path, the overrides alone."""
    return _load(_read(path), overrides or Overrides())


def load_board_configs(path: Path | str | None = None, overrides: Overrides | None = None) -> list[Config]:
    """The settings for each board: those of the catalogue, and the user's own."""
    document, overrides = _read(path), overrides or Overrides()
    boards = _load(document, overrides).boards
    return [_load(document, replace(overrides, board=board.name)) for board in boards]


def _read(path: Path | str | None) -> Entry:
    if path is None:
        return Entry()
    # Importing PyYAML takes as long as sizing a small model, so a run with flags alone does without.
    from budget.config.document import read_document

    return read_document(Path(path))


def _load(document: Entry, overrides: Overrides) -> Config:
    _check_version(document)
    written = document.fields(*_KEYS)
    common, flags = replace(document, value=written), _as_entry(overrides)
    components = read_components(common.overlaid(flags).items().get("components", Entry()))
    boards, board_settings = read_boards(written.section("boards"))

    # What a flag or a board replaces is read too, so that a fault in the file does not come and go with them.
    for own in (Entry(), *board_settings.values()):
        _read_settings(common.overlaid(own), None, components)
    name = written.optional("board", lambda entry: choose_board(entry, boards))
    if overrides.board is not None:
        name = choose_board(flags.items()["board"], boards)

    board = boards[name] if name else None
    core = board.core if board else None
    if overrides.core is not None:
        core = read_core(from_flags(overrides.core, ("core",)))
    settings = common.overlaid(board_settings.get(name or "", Entry())).overlaid(flags)
    return replace(
        _read_settings(settings, core, components),
        path=document.file,
        board=board,
        models=read_models(written.section("models"), written.section("groups"), overrides),
        boards=tuple(boards.values()),
        baseline=overrides.baseline,
    )


def _check_version(document: Entry) -> None:
    """First of all, since a later version's keys would otherwise be reported as misspelt."""
    version = document.items().get("version")
    if version and version.text() not in (f"{VERSION}", f"{VERSION}.0"):
        raise version.error(
            f"this release reads version {VERSION}, not '{printable(version.text())}'",
            f"Upgrade tflm-budget, or write 'version: {VERSION}'.",
        )


def _read_settings(entry: Entry, core: Core | None, components: tuple[Component, ...]) -> Config:
    fields = entry.fields(*_KEYS)
    tflm = fields.section("tflm").fields(*_TFLM_KEYS, "library")
    usual = Target()
    if core:
        # Short enums are arm-none-eabi-gcc's default; the Xtensa and RISC-V compilers use 4 bytes.
        usual = Target(simd=core.simd, short_enums=core.is_arm)
    return Config(
        core=core,
        target=Target(
            kernels=fields.choice("kernels", get_args(Kernels), usual.kernels),
            simd=tflm.choice("simd", get_args(Simd), usual.simd),
            cmsis_nn_for=tflm.choice("cmsis_nn_for", ("speed", "size"), usual.cmsis_nn_for),
            short_enums=tflm.read("short_enums", Entry.flag, usual.short_enums),
            static_memory=tflm.read("static_memory", Entry.flag, usual.static_memory),
            compiler=tflm.choice("compiler", ("gcc", "armclang"), usual.compiler),
        ),
        logging=fields.read("logging", Entry.flag, True),
        optimize=tflm.choice("optimize", get_args(Optimize), "default"),
        tflm=tflm.optional("path", Entry.path),
        table=tflm.optional("table", Entry.path),
        specialise=fields.read("specialise", Entry.flag, True),
        ops=read_ops(fields.section("ops")),
        components=components,
        limits=read_limits(fields.section("limits"), components),
        growth=read_limits(fields.section("growth"), components),
        measure=read_measuring(fields.section("measure"), tflm),
        run_limits=read_run_limits(fields.section("limits")),
    )


def _as_entry(overrides: Overrides) -> Entry:
    return from_flags(
        {
            "board": overrides.board,
            "kernels": overrides.kernels,
            "logging": overrides.logging,
            "specialise": overrides.specialise,
            "tflm": {key: getattr(overrides, "tflm" if key == "path" else key) for key in _TFLM_KEYS}
            | {"library": overrides.tflm_lib},
            "measure": measure_flags(overrides),
            "ops": _assignments(overrides.ops, "MY_OP.scratch=512", lists=("persistent", "scratch")),
            "components": _assignments(
                overrides.components, "radio.archives=libble.a", lists=("objects", "archives", "symbols")
            ),
            "limits": _limit_flags(overrides.limits),
            "growth": _assignments(overrides.growth, "total.flash=2K"),
        }
    )


def _limit_flags(texts: Sequence[str]) -> dict[str, object]:
    """`stack=2K` and `instructions=9M` name no memory."""
    pairs = [(name.strip(), value) for name, _, value in (text.partition("=") for text in texts)]
    others = [text for text, (name, _) in zip(texts, pairs, strict=True) if name not in RUN_LIMITS]
    return {**_assignments(others, "kernels.flash=40K"), **{n: v for n, v in pairs if n in RUN_LIMITS}}


def _assignments(texts: Sequence[str], example: str, lists: Sequence[str] = ()) -> dict[str, object]:
    """`NAME.KEY=VALUE` flags as a mapping of mappings. A key among `lists` collects its values."""
    values: dict[str, dict[str, list[str]]] = {}
    for text in texts:
        left, equals, value = text.partition("=")
        name, _, key = left.strip().rpartition(".")
        if not (name and key and equals):
            raise BudgetError(f"'{printable(text)}' is not NAME.KEY=VALUE", fix=f"Write it like {example}.")
        values.setdefault(name, {}).setdefault(key, []).append(value)
    return {
        name: {key: given if key in lists else given[-1] for key, given in keys.items()}
        for name, keys in values.items()
    }
