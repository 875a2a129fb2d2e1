"""TFLM's own kernels, which the op table describes."""

from budget.tflm.backends import Backend, unbiased_depthwise

BACKEND = Backend({}, warnings=unbiased_depthwise)
