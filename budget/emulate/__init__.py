"""Runs the user's own TFLM on an emulated core: their library through a probe, or a finished firmware."""
