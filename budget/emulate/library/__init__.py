"""Run a model on the user's own TFLM library, through a small probe that is linked with it.

`run` is the way in. It has `build` compile probe.cc, and `session` measure each model through `probe`.
"""
