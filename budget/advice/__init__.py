"""Changes that would make a firmware smaller, each with what it saves.

Start with `advise`, which gathers them. `code` words the advice on TFLM's code, and `link` prices that for a
real link. `data` looks at the arrays, `models` at shrinking, and `startup` at what a start can do without.
`baking` prices a bake, and `c_library` finds the library code that only TFLM needs.
"""
