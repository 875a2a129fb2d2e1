"""Run TFLM on an emulated core, to measure its arena, its stack and its instructions.

Start with `machine`, which calls a program's functions on a `cpu` from `unicorn_cpu` or `xtensa`. Then read
`runner`, which has what the two ways of running share: `library` runs a probe that is linked with the user's
library, and `finished` runs their firmware. Both search for the smallest arena with `minimum`, and run an
inference with `watched`, which holds each node's `writes` to the places that `layout` gives it.
"""
