"""Bake a model: record what the user's own TFLM does for it, as a program that runs from Flash.

`stock` runs TFLM twice, at different addresses, and `calls` finds what each node comes down to. `freeze`
turns the two runs into a `recording`. `layout` and `passes` make that smaller, `image` lays it out, `lift`
copies the file-local code that it needs, and `source` writes it as C++. `self_check` links and runs that C++
against TFLM. `oven` takes these steps in turn. The rest of the package needs only `oven` and `result`.
"""
