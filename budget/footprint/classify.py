"""Which component a piece of code or data belongs to, from its names alone."""

import re
from collections.abc import Callable, Sequence
from fnmatch import translate
from functools import lru_cache
from operator import attrgetter
from typing import NamedTuple

from budget.config.settings import Component
from budget.footprint import tflm_names as tflm
from budget.linkmap.image import LTO, Image, Piece, file_name
from budget.linkmap.listing import NO_FILE, split_file
from budget.op_files import FILE_OPS
from budget.symbols import EON_INVOKE, plain_name, section_symbol, tflm_name

File = tuple[str, str]  # (archive, object); the archive is empty for a loose object
file_of: Callable[[Piece], File] = attrgetter("archive", "object")
UNFILED = frozenset((LTO, NO_FILE))  # the objects that stand for many, so that only symbols tell an owner

_TOOLCHAIN_ARCHIVE = re.compile(
    r"lib(c|g|m|gcc|gcc_eh|stdc\+\+|supc\+\+|c\+\+|c\+\+abi|unwind|nosys|gloss|rdimon|rdpmon|semihost|dummyhost|atomic)"
    r"([-_](nano|s|rom|psram-workaround))*\.a|libclang_rt\..+|libcr_\w+\.a|libcompiler_builtins.*|liblib__libc__\w+\.a"
    r"|lib(c|m|cpp|debugio)_v\d\w+\.a"  # SEGGER Embedded Studio
    r"|\w+\.[lb]"  # Arm Compiler
    r"|((dl|dlpp|rt|m|th|libcpp)\d[\w-]*|sh[bs]_\w+)\.a"  # IAR
)
_TOOLCHAIN_OBJECT = re.compile(r"(\w+-)?[SM]?crt(\d|i|n|begin|end|fastmath)[\w-]*\.o")
_RESERVING_SECTION = re.compile(r"\.?(co_|c)?(stack|heap)\d?(\.|$)", re.IGNORECASE)
# The stacks and heaps of FreeRTOS, Zephyr and Keil's start-up files.
_RESERVING_SYMBOLS = frozenset(
    (
        "ucHeap",
        "z_main_stack",
        "z_idle_stacks",
        "z_interrupt_stacks",
        "kheap__system_heap",
        "Stack_Mem",
        "Heap_Mem",
    )
)
_EON_WEIGHTS = re.compile(r"(g\d+::)?tensor_data\d+")
_NAMELESS = ("", "CSWTCH")  # GCC gives that name to the table of any switch
_CMSIS_NN_STATICS = ("depthwise_conv_s", "scale_q31_to_q7", "compare_and_replace_if", "clamp_output")


class Owner(NamedTuple):
    """The component that some code or data counts for."""

    component: str
    ops: tuple[str, ...] = ()  # under `kernels`, the ops that this code can serve; none for shared code


_LIBRARIES, _APPLICATION = Owner("libraries"), Owner("application")


def classify(archive: str, member: str, section: str, symbol: str, in_tflm: bool) -> Owner:
    """Return the owner of a symbol, or of an input section.

    `tflm_files` tells whether its file is `in_tflm`.
    """
    if not in_tflm and is_toolchain(archive, member):
        return _LIBRARIES
    name = symbol or section_symbol(section)
    if name in _RESERVING_SYMBOLS or _RESERVING_SECTION.match(section):
        return Owner("reserved")
    if "tensor_data" in name and _is_eon_file(member) and _EON_WEIGHTS.fullmatch(tflm_name(name)):
        return Owner("model")
    if (
        not in_tflm
        and member not in UNFILED
        and not (tflm.KERNEL_LIBRARIES.match(name) or tflm.CLUE.search(name))
    ):
        return _APPLICATION
    name = tflm_name(name)
    if rule := tflm.SYMBOL_COMPONENT.match(name):
        return Owner(str(rule.lastgroup))
    if in_tflm:
        return file_owner(member)
    if _is_tflm_symbol(name) or (member in UNFILED and name.startswith(_CMSIS_NN_STATICS)):
        return Owner("kernels", _ops_named(name))
    return Owner("other") if member in UNFILED and name in _NAMELESS else _APPLICATION


def is_eon_model(piece: Piece) -> bool:
    """Whether this is the function that runs a model which Edge Impulse's EON has compiled."""
    return "_invoke" in piece.symbol and EON_INVOKE.fullmatch(tflm_name(piece.symbol)) is not None


def _is_eon_file(member: str) -> bool:
    return member in UNFILED or _stem(member).endswith("_compiled")


def tflm_files(pieces: Sequence[Piece]) -> set[File]:
    """Return the files that are TFLM's, given every piece in them.

    An archive's name or a source folder is proof. A file's name is not, since anyone can write a `conv.c`:
    most of its named bytes must be TFLM's symbols too. Where the link kept only a file's nameless bytes, such
    as strings, it is TFLM's if the rest of its archive is.
    """
    standings = {file: _standing(*file) for file in set(map(file_of, pieces))}
    balance = {file: 0 for file, standing in standings.items() if standing is None}
    for piece in pieces if balance else ():
        if (file := file_of(piece)) in balance and (name := tflm_name(piece.symbol)) not in _NAMELESS:
            balance[file] += piece.size if _is_tflm_symbol(name) else -piece.size
    files = {file for file, standing in standings.items() if standing or balance.get(file, 0) > 0}
    silent = {file for file, weight in balance.items() if weight == 0 and file[0]}
    pure = {file[0] for file in files} - {file[0] for file in standings.keys() - files - silent}
    return files | {file for file in silent if file[0] in pure}


def accelerator_files(image: Image, files: set[File]) -> set[File]:
    """Return the members of other archives that are linked for a vendor's kernels among `files`."""
    users = {file_name(*file) for file in files if tflm.VENDOR_FOLDER.search(file[1])}
    if not users:
        return set()
    found = set()
    # The linker lists each member after the one that needs it.
    for provider, _, user in image.references().inclusions:
        if user in users and not is_toolchain(*split_file(provider)):
            users.add(provider)
            found.add(split_file(provider))
    return found


def base_name(path: str) -> str:
    """Return the last part of a path that is written with forward slashes."""
    return path.rpartition("/")[2]


def _stem(member: str) -> str:
    return base_name(member).partition(".")[0].lower()


@lru_cache(maxsize=4096)
def _standing(archive: str, member: str) -> bool | None:
    """Whether the file is TFLM's, or None if only its content can tell."""
    if member in UNFILED or is_toolchain(archive, member):
        return False
    stem = _stem(member)
    if _is_tflm_archive(archive) or tflm.KERNEL_LIBRARIES.match(stem):
        return True
    known = stem in tflm.FILE_COMPONENT or stem in FILE_OPS
    if tflm.FOLDER.search(member) and not tflm.EXAMPLE_FOLDER.search(member):
        return known or bool(tflm.KERNEL_FOLDER.search(member)) or None
    return None if known else False


@lru_cache(maxsize=4096)
def _is_tflm_archive(archive: str) -> bool:
    return tflm.ARCHIVE.search(base_name(archive)) is not None


@lru_cache(maxsize=4096)
def is_toolchain(archive: str, member: str) -> bool:
    """Whether a file is the toolchain's: a member of one of its libraries, or a start-up object."""
    if archive:
        return _TOOLCHAIN_ARCHIVE.fullmatch(base_name(archive)) is not None
    return _TOOLCHAIN_OBJECT.fullmatch(base_name(member)) is not None


@lru_cache(maxsize=4096)
def file_owner(member: str) -> Owner:
    """Return the owner of one of TFLM's files, apart from the inline functions that it happens to hold."""
    stem = _stem(member)
    if stem in tflm.FILE_COMPONENT:
        return Owner(tflm.FILE_COMPONENT[stem])
    return Owner("kernels", FILE_OPS.get(stem) or _ops_named(stem))


def _is_tflm_symbol(name: str) -> bool:
    return bool(
        tflm.SYMBOL.match(name) or tflm.SYMBOL_COMPONENT.match(name) or tflm.KERNEL_LIBRARIES.match(name)
    )


def _ops_named(name: str) -> tuple[str, ...]:
    word = tflm.OP_WORDS.search(name.replace("_", "").lower())
    return tflm.WORD_OPS[str(word.lastgroup)] if word else ()


class Patterns:
    """Matches pieces to the user's own components. The first component with a matching pattern wins."""

    def __init__(self, components: Sequence[Component]) -> None:
        self._symbols = [(c.name, _any_of(c.symbols)) for c in components if c.symbols]
        self._files = [(c.name, _any_path(c.archives), _any_path(c.objects)) for c in components]
        self.has_symbols = bool(self._symbols)
        self._by_file: dict[tuple[str, str], str | None] = {}

    def by_symbol(self, piece: Piece) -> str | None:
        """Return the name of the component whose `symbols` match the piece, or None."""
        if not piece.symbol:
            return None
        names = [name for symbol in (piece.symbol, *piece.aliases) for name in (plain_name(symbol), symbol)]
        return next((name for name, pattern in self._symbols if any(map(pattern.match, names))), None)

    def by_file(self, piece: Piece) -> str | None:
        """Return the name of the component whose `archives` or `objects` match the piece, or None."""
        file = piece.archive, piece.object
        if file not in self._by_file:
            matches = (
                name
                for name, archives, objects in self._files
                if (piece.archive and archives.match(f"/{piece.archive}"))
                or objects.match(f"/{piece.object}")
            )
            self._by_file[file] = next(matches, None)
        return self._by_file[file]


def _any_of(patterns: Sequence[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)) or "(?!)")


def _any_path(patterns: Sequence[str]) -> re.Pattern[str]:
    return _any_of(["*/" + pattern.replace("\\", "/").removeprefix("./").lstrip("/") for pattern in patterns])
