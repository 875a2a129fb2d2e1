"""What TensorFlow Lite Micro does with a model: which ops it has, what they accept and what they allocate.

Start with `kernel`, which explains a row of the tables in `ops`. A `runtime` lays one of the `backends` over
those. `prepare` checks a model against a runtime, `needs` gives each node's memory, and `resolver` its
registration.
"""
