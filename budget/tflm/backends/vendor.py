"""Any other vendor's kernels, of which nothing is known."""

from budget.tflm.backends import UNKNOWN, Backend, Override

BACKEND = Backend({}, otherwise=Override(UNKNOWN))
