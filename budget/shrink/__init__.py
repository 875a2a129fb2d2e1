"""A model with the same outputs on TFLM, from less Flash and less SRAM.

`steps.shrink` makes it. `estimate.estimate_savings` says what it would save, in a fraction of the time.
"""
