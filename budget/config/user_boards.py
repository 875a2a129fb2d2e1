"""The `boards` section: changes to boards of the catalogue, and boards of the user's own."""

import re
from collections.abc import Mapping

from msgspec.structs import replace

from budget.config.board import Board
from budget.config.catalogue import CATALOGUE
from budget.config.entry import Entry, Fields, fold
from budget.config.models import overlaid_models
from budget.cores import CORES, Core
from budget.errors import printable, suggest
from budget.records.link import MEMORIES, Bank, Memory
from budget.units import MAX_BYTES, parse_frequency, parse_size

HARDWARE_KEYS = ("base", "title", "core", "clock", "flash", "sram", "banks")
# These replace the top-level ones while the board is used.
SETTING_KEYS = (
    "kernels",
    "logging",
    "specialise",
    "tflm",
    "limits",
    "warn",
    "growth",
    "measure",
    "strict",
    "accept",
    "run",
)

MODEL_KEYS = ("models", "groups")  # and so do these, model by model
_OWN_KEYS = (*SETTING_KEYS, *MODEL_KEYS, "variants")
_MAIN_BANKS: dict[Memory, str] = {"flash": "FLASH", "sram": "RAM"}


def read_boards(section: Entry, built: Board | None = None) -> tuple[dict[str, Board], dict[str, Entry]]:
    """Return every board by name, and the settings that apply while it is the one in use.

    `built` is the board that the build describes. It has the settings of its chip in the catalogue too.
    """
    boards = {board.name: board for board in (*CATALOGUE, *filter(None, [built]))}
    known = {fold(name): name for name in boards}
    settings: dict[str, Entry] = {}
    # A change to a board of the catalogue reaches those that are based on it, wherever it stands.
    for key, entry in sorted(section.items().items(), key=lambda item: "base" in item[1].items()):
        fields = entry.fields(*HARDWARE_KEYS, *_OWN_KEYS)
        name = known.setdefault(fold(key), key)
        if name in settings:
            raise entry.error(
                f"duplicate board (first on line {settings[name].line})", "Merge the two, or remove one."
            )
        if name not in boards and not _is_zephyrs(name):
            _check_new(name, entry, boards)
        base = fields.read("base", lambda item: choose_board(item, boards), name)
        boards[name] = _changed(replace(boards.get(base, Board(name)), name=name), fields)
        own = entry._replace(value={key: fields[key] for key in _OWN_KEYS if key in fields})
        settings[name] = own._replace(value=for_board(settings[base], own).value) if base in settings else own
    if built and built.part in settings and built.part != built.name:
        settings[built.name] = for_board(settings[built.part], settings.get(built.name, Entry()))
    return boards, settings


def only_board(section: Entry, settings: Mapping[str, Entry], built: Board | None) -> str | None:
    """Return the board to use where none is named: the build's, or else the only one in `boards`.

    A single board that the file describes by its core or its base is taken to be that of the build.
    """
    listed = list(section.items().values())
    is_described = len(listed) == 1 and listed[0].items().keys() & {"core", "base"}
    if built and (built.name in settings or not is_described):
        return built.name
    return next(iter(settings)) if len(settings) == 1 and not _is_zephyrs(*settings) else None


def _is_zephyrs(name: str) -> bool:
    """Whether this is a Zephyr board with its qualifiers. Only a build for it can describe it."""
    return bool(re.fullmatch(r"\w[\w.-]*(/\w[\w.-]*)+", name, re.ASCII))


def for_board(settings: Entry, own: Entry) -> Entry:
    """Return the settings, with a board's or a variant's own in their place."""
    lower, upper = Fields(settings.items()), Fields(own.items())
    models = {key: overlaid_models(lower.section(key), upper[key]) for key in MODEL_KEYS if key in upper}
    return settings._replace(value={**settings.overlaid(own).items(), **models})


def choose_board(entry: Entry, boards: Mapping[str, Board]) -> str:
    """Return the name of the board that an entry names, as `boards` spells it. Raises if there is none."""
    return entry.choice(boards, "board")


def read_core(entry: Entry) -> Core:
    """Return the core that an entry names. cortex-m0+ may stand for cortex-m0plus."""
    return CORES[entry._replace(value=entry.text().replace("+", "plus")).choice(CORES, "core")]


def _check_new(name: str, entry: Entry, boards: Mapping[str, Board]) -> None:
    if not entry.items().keys() & set(HARDWARE_KEYS):
        raise entry.error(
            f"unknown board '{printable(name)}'",
            f"{suggest(name, boards)} A board of your own needs its core, flash or sram.",
        )
    # The name becomes the name of a build folder.
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.+-]*", name):
        raise entry.error("this cannot be a board's name", "Use letters, digits, - and _.")


def _changed(board: Board, fields: Fields) -> Board:
    banks = board.banks
    for memory in MEMORIES:
        if memory in fields:
            main = _main_bank(fields[memory], memory, board.bank(memory))
            banks = (main, *(bank for bank in banks if bank.memory != memory))
    by_name = {bank.name.upper(): bank for bank in banks}
    for name, entry in fields.section("banks").items().items():
        by_name[name.upper()] = _bank(name, entry, by_name.get(name.upper()))
    banks = tuple(sorted(by_name.values(), key=lambda bank: bank.memory))
    changed = replace(
        board,
        core=fields.read("core", read_core, board.core),
        clock=fields.read("clock", lambda entry: entry.parse(parse_frequency), board.clock),
        banks=board.banks if set(banks) == set(board.banks) else banks,
    )
    # Whoever describes a memory has said where the firmware goes.
    if "flash" in fields or changed.bank("flash") != board.bank("flash"):
        changed = replace(changed, boot_loader=0)
    if changed.capacity("sram") != board.capacity("sram") or "sram" in fields:
        changed = replace(changed, static_sram=None, runs_from_ram=False)
    if changed != board:
        changed = replace(changed, source="declared")
    return replace(changed, title=fields.read("title", lambda entry: printable(entry.text()), board.title))


def _main_bank(entry: Entry, memory: Memory, before: Bank | None) -> Bank:
    """Return the one bank that is all of the board's memory of a kind.

    It is written `flash: 512K` or `flash: {origin: 0x8000, length: 480K}`.
    """
    before = before or Bank(_MAIN_BANKS[memory], memory, None, 0)
    if isinstance(entry.value, Mapping):
        return _placed(before, entry, entry.fields("origin", "length"))
    return _placed(before, entry, Fields(length=entry))


def _bank(name: str, entry: Entry, before: Bank | None) -> Bank:
    fields = entry.fields("memory", "origin", "length")
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
        raise entry.error("this cannot be a bank's name", "Name it as your linker script does.")
    if "memory" in fields:
        memory = fields["memory"].choice(MEMORIES, "kind of memory")
        before = replace(before, memory=memory) if before else Bank(name, memory, None, 0)
    if not before:
        raise entry.error("the kind of memory is missing", "Add 'memory: flash' or 'memory: sram'.")
    return _placed(before, entry, fields)


def _placed(bank: Bank, entry: Entry, fields: Fields) -> Bank:
    origin = fields.read("origin", lambda item: item.parse(parse_size), bank.origin)
    length = fields.read("length", lambda item: item.parse(parse_size), bank.length)
    if not length:
        raise entry.error("the length is missing or zero", "Give it like 'length: 256K'.")
    if (origin or 0) + length > MAX_BYTES:
        raise entry.error("the memory ends beyond a 32-bit address", "Check its origin and length.")
    return replace(bank, origin=origin, length=length)
