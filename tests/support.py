"""Where the tests find the corpus, the cross compiler and a real TFLM, and short forms of the engines.

TFLM_CORPUS names the corpus: a folder of public models and linker maps, with CSV files of their real
figures, and with ops.csv, the list of TFLM's ops, beside it. It is not part of the repository.
"""

import csv
import functools
import os
import shutil
from pathlib import Path

import pytest

from budget.arena.compute import arenas_for
from budget.config import Overrides, load_config
from budget.footprint.attribution import Attribution
from budget.footprint.regions import lay_out
from budget.shrink import steps
from budget.target import DECEMBER_2024, Target
from budget.tflm.prepare import prepare
from budget.tflm.resolver import choose_registrations
from budget.tflm.runtime import Runtime

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE_MODEL = ROOT / "examples" / "kws" / "kws.tflite"

# Where the variable is set, a missing file is a failure. Where it is not, paths are made but never opened.
_NAMED_CORPUS = os.environ.get("TFLM_CORPUS")
CORPUS = Path(_NAMED_CORPUS or "$TFLM_CORPUS").absolute()


def needs_programs(*programs):
    """Skips a test where one of these is missing. In CI the test runs anyway, and so fails."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(
        bool(missing) and not os.environ.get("CI"), reason=f"not on PATH: {', '.join(missing)}"
    )


needs_corpus = pytest.mark.skipif(
    not _NAMED_CORPUS, reason="set TFLM_CORPUS to the corpus of models and maps"
)
needs_cross_compiler = needs_programs("arm-none-eabi-g++")
needs_links = pytest.mark.skipif(os.name == "nt", reason="on Windows, a symbolic link takes a privilege")
needs_tflm = pytest.mark.real_tflm  # deselected, unless pytest is given `-m real_tflm`


@functools.cache
def library_kernels():
    """The kernels that the library in TFLM_LIB was built with."""
    return "cmsis-nn" if b"arm_convolve_s8" in Path(os.environ["TFLM_LIB"]).read_bytes() else "reference"


@functools.cache
def library_target():
    """The target of the tree in TFLM and the library in TFLM_LIB."""
    return load_config(None, Overrides(kernels=library_kernels(), tflm=Path(os.environ["TFLM"]))).target


def corpus_rows(name):
    """The rows of one of the corpus's CSV files; none where no corpus is named."""
    if not _NAMED_CORPUS:
        return []
    with (CORPUS / name).open(newline="") as stream:
        return list(csv.DictReader(stream))


def corpus_model(name):
    return CORPUS / "models" / f"{name}.tflite"


def august(*arguments, **fields):
    """A target with the TFLM of August 2026, which the corpus and recorded.csv were measured on."""
    return Target(*arguments, **fields, release=DECEMBER_2024)


def table(name):
    """Runs a test once for each row of one of the corpus's CSV files."""
    return pytest.mark.parametrize("row", corpus_rows(name), ids=lambda row: "-".join(list(row.values())[:5]))


def figures(source):
    get = source.get if isinstance(source, dict) else functools.partial(getattr, source)
    return [int(get(key)) for key in ("head", "tail", "used", "minimum")]


def check_model(graph, target, declared=None):
    return prepare(graph, Runtime(target, declared))


def compute_shared_arena(graphs, target, declared=None):
    return arenas_for([check_model(graph, target, declared) for graph in graphs])


def compute_arena(graph, target, declared=None):
    return compute_shared_arena([graph], target, declared)[0]


def registrations(graphs, target, declared=None, specialise=True, reserved=()):
    models = [check_model(graph, target, declared) for graph in graphs]
    return choose_registrations(models, specialise, reserved)


def shrink(graph, target, declared=None, **how):
    return steps.shrink(graph, Runtime(target, declared), **how)


def attribute(image, *, components=(), models=(), banks=()):
    return Attribution(image, lay_out(image, banks), components).footprint(models)
