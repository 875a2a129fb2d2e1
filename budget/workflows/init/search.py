"""Walk a project for its models, maps, linker scripts and TFLM."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from budget.codegen.text import BANNER
from budget.errors import BudgetError
from budget.files import peek
from budget.linkmap.beside import ELF_SUFFIXES
from budget.model.reader import SOURCE_SUFFIXES
from budget.tflm.tree import RESOLVER_HEADER

MAX_FILES = 500_000

_HEAD = 32_768  # bytes of a source file, within which its model has to start
# "TFL3" as hex or decimal numbers, or in a string.
_MODEL = re.compile(
    rb"(?i:0x54\W+0x46\W+0x4c\W+0x33|\\x54\\x46\\x4c\\x33)|84,\s*70,\s*76,\s*51|\\(?:x00|0{1,3})TFL3"
)
_SKIPPED = ("node_modules", "CMakeFiles", "__pycache__")
# Other people's code. Its models, maps and scripts are mostly samples, but TFLM itself may be there.
_FOREIGN = ("managed_components", "libdeps", "_deps", "third_party", "examples", "samples")
_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")


@dataclass(slots=True)
class Finds:
    """The model files, linker maps, linker scripts and TFLM trees of a project."""

    models: list[Path] = field(default_factory=list)
    maps: list[Path] = field(default_factory=list)
    scripts: list[Path] = field(default_factory=list)
    trees: list[Path] = field(default_factory=list)
    programs: list[Path] = field(default_factory=list)
    # From folders of examples and of other people's code. A link has to show that they are the firmware's.
    sample_maps: list[Path] = field(default_factory=list)
    sample_files: list[Path] = field(default_factory=list)  # that may be models, and have not been opened

    def sample_models(self) -> list[Path]:
        """Return those of `sample_files` that hold a model."""
        return list(filter(_is_model, self.sample_files))


def check_folder(folder: Path) -> None:
    """Raise BudgetError if this path is not a folder."""
    if not os.path.isdir(folder):  # noqa: PTH112
        raise BudgetError("this is not a folder", file=folder, fix="Give the folder of your project.")


def search(top: Path) -> Finds:
    """Return the files under a folder that `init` can use.

    Links to folders are not followed. Of the hidden folders, only PlatformIO's is looked into.
    """
    finds, count = Finds(), 0
    for name, folders, files in os.walk(top):
        folder = Path(name)
        count += len(folders) + len(files)
        if count > MAX_FILES:
            raise BudgetError(
                f"it holds more than {MAX_FILES:,} files", file=top, fix="Give the firmware's own folder."
            )
        is_tree = "tensorflow" in folders and os.path.isfile(folder / RESOLVER_HEADER)  # noqa: PTH113
        if is_tree:
            finds.trees.append(folder)
            # An Arduino project may have TFLM among its own sources.
            folders[:] = [each for each in folders if each not in ("tensorflow", "signal", "third_party")]
        if folder != top and any(sign in files or sign in folders for sign in _ENVIRONMENTS):
            folders.clear()
            continue
        folders[:] = sorted(f for f in folders if f not in _SKIPPED and (f[0] != "." or f == ".pio"))
        is_sample = any(part in _FOREIGN for part in folder.relative_to(top).parts)
        for file in sorted(files):
            _file_under_its_kind(folder / file, finds, is_sample=is_sample)
    return finds


def _file_under_its_kind(path: Path, finds: Finds, *, is_sample: bool) -> None:
    suffix = path.suffix.lower()
    if suffix == ".tflite" or suffix in SOURCE_SUFFIXES:
        if is_sample:
            finds.sample_files.append(path)
        elif _is_model(path):
            finds.models.append(path)
        return
    kinds = {".map": finds.sample_maps} if is_sample else {".map": finds.maps, ".ld": finds.scripts}
    kind = finds.programs if suffix in ELF_SUFFIXES else kinds.get(suffix)
    if kind is not None and os.path.isfile(path):  # noqa: PTH113
        kind.append(path)


def _is_model(path: Path) -> bool:
    """Whether this is a .tflite file, or a source file that holds a model and was not generated."""
    try:
        if path.suffix.lower() == ".tflite":
            return path.is_file()
        head = peek(path, _HEAD).replace(b"\0", b"")  # which makes do for UTF-16
    except OSError:
        return False  # what cannot be read is not part of the user's build either
    return not head.startswith(BANNER.encode()) and _MODEL.search(head) is not None
