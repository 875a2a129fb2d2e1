"""The arena that TFLM needs for a model, to the byte.

Start with `compute`. It takes the `lifetimes` of the buffers in the `head`, places them with TFLM's
`planner`, and replays the allocations of `startup`. `result` has what comes out, and `explain` says why that
is as large as it is. `layers` gives each layer its costs.
"""
