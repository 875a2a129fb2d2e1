"""What the generated code needs from a build: macros, and the headers and library of a named TFLM tree."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from budget.config import Config
from budget.config.known_kernels import are_kernels_known
from budget.errors import BudgetError

if TYPE_CHECKING:
    from budget.linkmap.archive import Archive
    from budget.tflm.tree import TflmTree

_ELF_MAGIC = b"\x7fELF"
_MACHINE = slice(18, 20)  # of an ELF header
_ARM = b"\x28\0"
# TFLM's common.cc always defines the first, and the second only without TF_LITE_STATIC_MEMORY.
_ALWAYS, _ONLY_WITHOUT = "TfLiteIntArrayGetSizeInBytes", "TfLiteIntArrayCreate"


class BuildNeeds(NamedTuple):
    """What to compile the users of the generated code with, and what to link them with."""

    defines: tuple[str, ...] = ()  # macros, without values
    include_dirs: tuple[Path, ...] = ()  # to search after the project's own
    library: Path | None = None  # to link after the project's own; a named one may not be built yet


def build_needs(config: Config) -> BuildNeeds:
    """Return what a build has to supply. It holds nothing that is only a default.

    A macro that was guessed could set the application against its library, and would silence the check of
    that in the arena's header. A tree that the build itself showed is left to that build.
    """
    if not (config.tflm and config.is_stated("tflm")):
        return BuildNeeds(tuple(_defines(config, None, None)))
    from budget.tflm.tree import TflmTree

    tree = TflmTree.open(config.tflm)
    path = config.measure.library or _built_in(tree)
    library = _archive(path)
    if library and not _suits(library, config):
        path = library = None
    return BuildNeeds(tuple(_defines(config, tree, library)), tree.include_dirs, path)


def _defines(config: Config, tree: TflmTree | None, library: Archive | None) -> Iterator[str]:
    target, symbols = config.target, library.index if library else {}
    kernels = target.kernel_set
    # Edge Impulse's kernels are chosen by macros of its own, so they are only the usual ones.
    is_known = config.is_stated("kernels") if tree and tree.include_prefix else are_kernels_known(config)
    # If the library has other kernels, the link is left to succeed, so that the gate can name the cause.
    is_held = not symbols or any(map(re.compile(kernels.symbols).match, symbols))
    if kernels.macro and kernels.is_modelled and is_known and is_held:
        yield kernels.macro
    is_static = _ONLY_WITHOUT not in symbols if _ALWAYS in symbols else config.is_stated("static_memory")
    if target.static_memory and is_static:
        yield "TF_LITE_STATIC_MEMORY"
    # Not NDEBUG: the headers do without it, and it would switch off the application's own assertions.
    if not config.logging and config.is_stated("logging"):
        yield "TF_LITE_STRIP_ERROR_STRINGS"


def _built_in(tree: TflmTree) -> Path | None:
    """Return the library inside the tree, if there is just one. Among several, the build has to choose."""
    with contextlib.suppress(BudgetError):
        return tree.find_library()
    return None


def _suits(library: Archive, config: Config) -> bool:
    """Whether a library can be this firmware's. One for another architecture would stop the linker."""
    headers = (content for _, content in library.members if content[:4] == _ELF_MAGIC)
    is_arm = next(headers, b"")[_MACHINE] == _ARM
    if config.measure.library:
        return not (is_arm and config.core and not config.core.is_arm)
    return is_arm and bool(config.core and config.core.is_arm)


def _archive(library: Path | None) -> Archive | None:
    """Read a library. None if there is none to read, as before the build has made it."""
    from budget.linkmap.archive import read_archive

    with contextlib.suppress(BudgetError):
        return read_archive(library) if library else None
    return None
