"""Makes a model with the same outputs on TFLM, from less Flash and less SRAM.

Start with `steps`, which tries each change in turn, or with `estimate`, which says what they would save in a
fraction of the time. All change the graph through `edit`, and `trials` keeps the latest results.

The file is made smaller by `flash`, `nodes` and `channels`, which relies on `ranges`. For the arena,
`storage` says what may move, `order` reorders the ops, and `placement` finds an offline plan by `packing`.
`overlap_planner` lets outputs grow into inputs by `sliding`, and `plan_safety` checks any model's plan.
"""
