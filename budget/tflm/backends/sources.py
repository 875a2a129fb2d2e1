"""Whether a tree's kernels are the very ones whose behaviour was established."""

from collections.abc import Mapping
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from budget.errors import BudgetError, listed
from budget.evidence.tree import CMSIS_NN_FOLDERS
from budget.files import MIB, read_bytes
from budget.tflm.runtime import Runtime
from budget.tflm.tree import TflmTree

KNOWN = "commit 90b983c"
_SHOWN = 2
# The folders that the first part of a file's name stands for.
_FOLDERS = {
    "micro": ("tensorflow/lite/micro/kernels",),
    "reference": (
        "tensorflow/lite/kernels/internal/reference",
        "tensorflow/lite/micro/kernels/internal/reference",
    ),
    "cmsis": CMSIS_NN_FOLDERS,
}


class Sources(NamedTuple):
    """What a tree shows of some files."""

    changed: tuple[str, ...] = ()  # the names of those that are not as they were
    are_known: bool = False  # all are there, and none has changed


class Standing(NamedTuple):
    """How a build's kernels compare with those that were traced. They may be neither known nor different."""

    are_known: bool = False
    difference: str = ""  # in words, if something shows that they are others


def standing(runtime: Runtime, tree: Path | None, digests: Mapping[str, str]) -> Standing:
    """Return what a build's release, and these files of its tree, show of its kernels."""
    if not runtime.is_exact:
        age = "older" if runtime.target.is_older else "newer"
        return Standing(difference=f"your TFLM is {age} than {KNOWN}")
    seen = compare(tree, digests)
    if seen.changed:
        return Standing(difference=f"your TFLM differs from {KNOWN} in {listed(seen.changed, _SHOWN)}")
    return Standing(seen.are_known)


def compare(tree: Path | None, digests: Mapping[str, str]) -> Sources:
    """Return which of these files of a tree differ from their digests, and whether all are there.

    A tree that is not at hand shows nothing.
    """
    try:
        root = TflmTree.open(tree).root if tree else None
    except BudgetError:
        root = None
    found = {name: path for name in digests if root and (path := _find(root, name))}
    changed = tuple(path.name for name, path in found.items() if digest(path) != digests[name])
    return Sources(changed, len(found) == len(digests) and not changed)


def digest(path: Path) -> str:
    """Return a short hash of a source file. White space does not count, since Git may change line ends."""
    return sha256(b"".join(read_bytes(path, "source file", 16 * MIB).split())).hexdigest()[:12]


def _find(root: Path, name: str) -> Path | None:
    first, _, rest = name.partition("/")
    return next((path for folder in _FOLDERS[first] if (path := root / folder / rest).is_file()), None)
