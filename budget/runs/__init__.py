"""Run the models on the user's own TFLM, or fetch an earlier run, and return the same record either way.

Start with `record`, which has that type and says which run counts. `library`, `stored` and `finished` each
return runs, with the help of `context`. `arena` makes an arena from one.
"""
