"""What the op table says that kernels read, against TFLM's source."""

import os
import re
from pathlib import Path

import pytest

from budget.op_files import FILE_OPS
from budget.tflm.ops import KERNELS
from tests.support import needs_tflm


def mentions_scales(op):
    folder = Path(os.environ["TFLM"], "tensorflow/lite/micro/kernels")
    stems = [stem for stem, ops in FILE_OPS.items() if op in ops]
    files = [folder / sub / f"{stem}.cc" for stem in stems for sub in (".", "cmsis_nn")]
    texts = [file.read_text() for file in files if file.exists()]
    assert texts
    return re.search(
        r"params\.(scale|zero_point)|->quantization|Quantized", re.sub("//.*", "", "".join(texts))
    )


@needs_tflm
@pytest.mark.parametrize("op", [op for op, kernel in KERNELS.items() if not kernel.access.reads_scales])
def test_a_kernel_that_reads_no_scales_mentions_none(op):
    assert mentions_scales("PAD") and not mentions_scales(op)
