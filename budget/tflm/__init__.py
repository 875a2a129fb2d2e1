"""What TensorFlow Lite Micro does with a model: which ops it has, what they accept and what they allocate.

Start with `kernel`, which explains a row of the tables in `ops`. Those rows are written with `signature`,
`checks` and `window`. A `runtime` lays one of the `backends` over one of the `releases`, with the sizes in
`abi` and the differences in `older`.

`prepare` checks a model against a runtime, with `calls` and `variables` for what spans several nodes. Then
`needs` gives each node's memory, and `resolver` its registration, which `tree` adapts to the user's TFLM.
`describe` makes a model's row of the report.
"""
