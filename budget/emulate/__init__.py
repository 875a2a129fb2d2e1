"""Runs the user's own TFLM library on an emulated Cortex-M. Only `machine` and `writes` import Unicorn."""
