"""Walk a project for its models, maps, linker scripts and TFLM.

A workspace may hold an SDK of 100,000 files, so the walk works on plain strings, and opens nothing.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from budget.codegen.text import BANNER
from budget.errors import BudgetError
from budget.evidence.tree import RESOLVER_HEADER, find_root
from budget.evidence.zephyr import Build, build_of
from budget.linkmap.beside import ELF_SUFFIXES
from budget.model.reader import SOURCE_SUFFIXES

MAX_FILES = 500_000
ZEPHYR_MAP = "zephyr.map"  # a copy of the last link's

_HEAD = 32_768  # bytes of a source file, within which its model has to start
# "TFL3" as hex or decimal numbers, or in a string. A pattern that starts with a literal is ten times as fast.
_IN_NUMBERS = re.compile(
    rb"4(?:(?<=[xX]54)(?i:\W+0x46\W+0x4c\W+0x33|\\x46\\x4c\\x33)|(?<=84),\s*70,\s*76,\s*51)"
)
_IN_STRING = re.compile(rb"\\(?:x00|0{1,3})TFL3")
# A pipe that has a source's name must not hold the search up, and Windows must not translate.
_TO_READ = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
_MODEL_SUFFIXES = (".tflite", *SOURCE_SUFFIXES)
_SKIPPED = ("node_modules", "CMakeFiles", "__pycache__")
# Other people's code. Its models, maps and scripts are mostly samples, but TFLM itself may be there.
_FOREIGN = re.compile(
    r"[/\\](managed_components|libdeps|_deps|third_party|examples|samples|twister-out[.\d]*)[/\\]"
)
_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")


@dataclass(slots=True)
class Finds:
    """The model files, linker maps, linker scripts and TFLM trees of a project."""

    model_files: list[str] = field(default_factory=list)  # that may be models, and have not been opened
    maps: list[Path] = field(default_factory=list)
    scripts: list[Path] = field(default_factory=list)
    trees: list[Path] = field(default_factory=list)
    programs: list[Path] = field(default_factory=list)
    # From folders of examples and of other people's code. A link has to show that they are the firmware's.
    sample_maps: list[Path] = field(default_factory=list)
    sample_files: list[str] = field(default_factory=list)

    def models(self) -> list[Path]:
        """Return those of `model_files` that hold a model."""
        return list(map(Path, filter(_is_model, self.model_files)))

    def sample_models(self) -> list[Path]:
        """Return those of `sample_files` that hold a model."""
        return list(map(Path, filter(_is_model, self.sample_files)))


def check_folder(folder: Path) -> None:
    """Raise BudgetError if this path is not a folder."""
    if not os.path.isdir(folder):  # noqa: PTH112
        raise BudgetError("this is not a folder", file=folder, fix="Give the folder of your project.")


def search(top: Path, *, only_near: bool = False) -> Finds:
    """Return the files under a folder that `init` can use.

    Links to folders are not followed. Of the hidden folders, only PlatformIO's is looked into. With
    `only_near`, only the folder and those directly in it are listed, which finds a tree two levels down.
    """
    finds, count, start = Finds(), 0, os.fspath(top)
    for name, folders, files in os.walk(start):
        count += len(folders) + len(files)
        if count > MAX_FILES:
            raise BudgetError(
                f"it holds more than {MAX_FILES:,} files", file=top, fix="Give the firmware's own folder."
            )
        if "tensorflow" in folders and os.path.isfile(Path(name, RESOLVER_HEADER)):  # noqa: PTH113
            finds.trees.append(Path(name))
            # An Arduino project may have TFLM among its own sources.
            folders[:] = [each for each in folders if each not in ("tensorflow", "signal", "third_party")]
        if name != start and any(sign in files or sign in folders for sign in _ENVIRONMENTS):
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if f not in _SKIPPED and (f[0] != "." or f == ".pio"))
        if only_near and name != start:
            finds.trees += filter(None, (find_root(Path(name, each)) for each in folders))
            folders.clear()
        is_sample = _FOREIGN.search(os.sep + name[len(start) :] + os.sep) is not None
        _sort_files(name, files, finds, is_sample=is_sample)
    finds.maps, finds.sample_maps = (
        list(filter(_is_firmware, each)) for each in (finds.maps, finds.sample_maps)
    )
    return finds


def _is_firmware(link_map: Path) -> bool:
    """Whether a map is not that of an earlier link of a Zephyr build, or of its build for a PC."""
    build = build_of(link_map)
    return not build or (link_map.name == ZEPHYR_MAP and not Build(build).is_host)


def _sort_files(folder: str, files: list[str], finds: Finds, *, is_sample: bool) -> None:
    """Add each file of one folder to the list of its kind."""
    kinds = {".map": finds.sample_maps} if is_sample else {".map": finds.maps, ".ld": finds.scripts}
    kinds |= dict.fromkeys(ELF_SUFFIXES, finds.programs)
    models = finds.sample_files if is_sample else finds.model_files
    for file in sorted(files):
        suffix = file[file.rfind(".") :].lower()
        if suffix in _MODEL_SUFFIXES:
            models.append(folder + os.sep + file)
        elif suffix in kinds and os.path.isfile(path := Path(folder, file)):  # noqa: PTH113
            kinds[suffix].append(path)


def _is_model(path: str) -> bool:
    """Whether this is a .tflite file, or a source file that holds a model and was not generated."""
    if path.lower().endswith(".tflite"):
        return os.path.isfile(path)  # noqa: PTH113
    try:
        descriptor = os.open(path, _TO_READ)
        try:
            head = os.read(descriptor, _HEAD).replace(b"\0", b"")  # which makes do for UTF-16
        finally:
            os.close(descriptor)
    except OSError:
        return False  # what cannot be read is not part of the user's build either
    is_model = _IN_NUMBERS.search(head) or (b"TFL3" in head and _IN_STRING.search(head))
    return bool(is_model) and not head.startswith(BANNER.encode())
