"""Where the tests find the corpus, the cross compiler and a real TFLM."""

import csv
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
CORPUS = ROOT.parent / "shared" / "corpus"

# In CI a missing prerequisite is a failure, not a skip.
_IN_CI = bool(os.environ.get("CI"))

needs_corpus = pytest.mark.skipif(not CORPUS.is_dir() and not _IN_CI, reason="../shared/corpus is missing")
needs_cross_compiler = pytest.mark.skipif(
    not shutil.which("arm-none-eabi-g++") and not _IN_CI, reason="arm-none-eabi-g++ is not on PATH"
)
needs_tflm = pytest.mark.skipif(
    not (os.environ.get("TFLM") and os.environ.get("TFLM_LIB")),
    reason="set TFLM and TFLM_LIB to a real TFLM tree and its Cortex-M4F library",
)


def corpus_rows(name):
    """The rows of one of the corpus's CSV files; none where the corpus is missing."""
    if not CORPUS.is_dir() and not _IN_CI:
        return []
    with (CORPUS / name).open(newline="") as stream:
        return list(csv.DictReader(stream))


def corpus_model(name):
    return CORPUS / "models" / f"{name}.tflite"
