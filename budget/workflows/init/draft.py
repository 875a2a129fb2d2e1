"""The text of a first budget.yaml."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from budget.config import Config
from budget.config.load import VERSION
from budget.errors import printable
from budget.files import expand_home
from budget.records.limits import Unverified
from budget.records.link import MEMORIES, Bank
from budget.report.wording import accept_item
from budget.target import KERNEL_SETS, Target
from budget.units import KIB, Amount, format_bytes

SCHEMA_FILE = "budget.schema.json"
OWN_BOARD = "custom"

_COMMENT_COLUMN = 34
_OF_ZEPHYR = ("# The board, its memory and how TFLM is built are read from each Zephyr build.",)


class Allowance(NamedTuple):
    """A limit, and the size that it was derived from."""

    name: str
    memory: str
    today: int
    limit: int


class Draft(NamedTuple):
    """All that goes into a first budget.yaml."""

    folder: Path
    config: Config
    banks: Sequence[Bank]  # from the linker script
    allowances: Sequence[Allowance]
    headroom: Amount
    map: Path | None
    unverified: Sequence[Unverified] = ()  # what has to be accepted
    is_eon: bool = False  # the model is compiled into the firmware's code
    is_zephyr: bool = False  # each build shows its board and its TFLM


def draft_text(draft: Draft) -> str:
    """Return the text of the file, with its comments."""
    lines = (
        f"# yaml-language-server: $schema={SCHEMA_FILE}",
        "# Every key is optional. Paths are relative to this file, and K is 1024 bytes.",
        f"version: {VERSION}",
        *(_OF_ZEPHYR if draft.is_zephyr else (*_board(draft), "", *_build(draft))),
        "",
        *_models(draft),
        "",
        *_limits(draft),
        "",
        *_strictness(draft),
    )
    return "".join(f"{line}\n" for line in lines)


def _board(draft: Draft) -> Iterator[str]:
    board, core = draft.config.board, draft.config.core
    if core == (board and board.core):
        core = None
    banks = draft.banks if not board or set(draft.banks) != set(board.banks) else ()
    if not (board or core or banks):
        yield _line("# board: stm32f411", "one of 'budget boards'. Without it, the memory is the map's")
        return
    name = board.name if board else OWN_BOARD
    yield _line(f"board: {name}", "'budget boards' lists the known ones")
    if not (core or banks):
        return
    yield from ("boards:", f"  {name}:")
    if core:
        yield f"    core: {core.name}"
    elif not board:
        yield _line("    # core: cortex-m4f", "without it, the arena is for a Cortex-M with DSP")
    main = [bank for memory in MEMORIES for bank in [b for b in banks if b.memory == memory][:1]]
    for bank in main:
        yield _line(f"    {bank.memory}: {{{_extent(bank)}}}", f"{bank.name} in the linker script")
    if others := [bank for bank in banks if bank not in main]:
        yield "    banks:"
    for bank in others:
        # The main banks have these names, whatever the script calls them.
        key = f"{bank.name}_2" if bank.name.upper() in ("FLASH", "RAM", "DRAM") else bank.name
        yield f"      {key}: {{memory: {bank.memory}, {_extent(bank)}}}"


def _build(draft: Draft) -> Iterator[str]:
    config, (*others, last) = draft.config, KERNEL_SETS
    yield "# How your TFLM is built. The arena is right for that build only."
    yield _line(f"kernels: {config.target.kernels}", f"{', '.join(others)} or {last}")
    logging = "on" if config.logging else "off"
    yield _line(f"logging: {logging}", "off: built with TF_LITE_STRIP_ERROR_STRINGS and NDEBUG")
    yield "tflm:"
    if config.tflm and config.is_stated("tflm"):
        yield _line(f"  path: {_path(config.tflm, draft)}", "the resolver is checked against this tree")
    static_memory = "on" if config.target.static_memory else "off"
    yield _line(f"  static_memory: {static_memory}", "whether TF_LITE_STATIC_MEMORY is defined")
    if config.target.simd != (config.core or Target()).simd:
        yield _line(f"  simd: {config.target.simd}", "the CMSIS-NN code that the link holds")


def _models(draft: Draft) -> Iterator[str]:
    if draft.is_eon:
        yield "# Edge Impulse's EON has compiled the model into code, so there is no model file to list."
        return
    if not draft.config.models:
        yield from ("# models:", _line("#   kws: kws.tflite", "a .tflite file or a C array"))
        return
    yield _line("models:", "each name is the C++ namespace of its generated code")
    for model in draft.config.models:
        yield from (f"  {model.name}:", f"    path: {_path(model.path, draft)}")
        if model.size is None:
            yield _line(f"    arena: {{margin: {model.margin}}}", "added to the computed minimum")
        else:
            yield _line(f"    arena: {{size: {_size(model.size)}}}", "as linked; it cannot be computed")
        if model.arena_symbol:
            symbols = f"    symbols: {{arena: {json.dumps(model.arena_symbol)}}}"
            yield _line(symbols, "found by its name: correct it if the model runs in another array")


def _limits(draft: Draft) -> Iterator[str]:
    headroom = format_bytes(draft.headroom) if isinstance(draft.headroom, int) else draft.headroom
    where = f"in {printable(_path(draft.map, draft))}" if draft.map else "of the models"
    if draft.allowances:
        yield f"# First set to the sizes {where}, plus {headroom}. 'budget init --update' re-bases them."
        yield "# A limit may also be a share of the memory, as 80%."
    yield "limits:"
    for name in dict.fromkeys(allowance.name for allowance in draft.allowances):
        own = [allowance for allowance in draft.allowances if allowance.name == name]
        limits = ", ".join(f"{each.memory}: {_size(each.limit)}" for each in own)
        yield _line(f"  {name}: {{{limits}}}", _today(format_bytes(each.today) for each in own))
    if not draft.map:
        yield "  # total: {flash: 90%, sram: 90%}"


def _today(figures: Iterable[str]) -> str:
    return f"today {' and '.join(figures)}"


def renewed(comment: str, figures: Sequence[str | None]) -> str:
    """Return the comment with today's figure for each value of its line, if `_limits` wrote it."""
    found = re.match(r"#\stoday(?:(?:\sand)?\s[0-9,]+\sB\b)+", comment)
    before = re.findall(r"[0-9,]+\sB", found[0]) if found else []
    if len(before) == len(figures):
        figures = [new or old for new, old in zip(figures, before, strict=True)]
    if not (found and any(figures)):
        return comment
    return f"# {_today(filter(None, figures))}{comment[found.end() :]}"


def _strictness(draft: Draft) -> Iterator[str]:
    remark = "what cannot be established fails, unless it is accepted"
    if draft.is_zephyr:  # it is built for many boards, and what has to be accepted differs among them
        yield _line("# strict: true", remark)
        return
    yield _line("strict: true", remark)
    if draft.unverified:
        yield _line("accept:", "what could not be established today. Remove each line once it can")
    reasons = {accept_item(item): item.fix or item.fault for item in reversed(draft.unverified)}
    for item, reason in reversed(reasons.items()):
        yield _line(f"  - {item}", printable(reason, 200))


def _line(setting: str, comment: str) -> str:
    return f"{setting:<{_COMMENT_COLUMN}}  # {comment}"


def _extent(bank: Bank) -> str:
    return f"origin: {bank.origin:#010x}, length: {_size(bank.length)}"


def _size(size: int) -> str:
    return str(size) if size % KIB else f"{size // KIB}K"


def _path(path: Path, draft: Draft) -> str:
    try:
        text = Path(os.path.relpath(os.path.realpath(path), os.path.realpath(draft.folder))).as_posix()
    except ValueError:  # it is on another drive
        text = path.absolute().as_posix()
    home = Path(os.path.realpath(expand_home("~")))
    if text.startswith("../../") and path.is_absolute() and path.is_relative_to(home):
        # The way up from the project differs between machines, as that to an Arduino sketchbook does.
        shared = Path(os.path.commonpath([path, os.path.realpath(draft.folder)]))
        text = f"~/{path.relative_to(home).as_posix()}" if home.is_relative_to(shared) else text
    # A JSON string is a YAML string too.
    return text if re.fullmatch(r"[\w./][\w./-]*", text) else json.dumps(text, ensure_ascii=False)
