"""Run the TFLM inside a finished firmware, with the resolver, the models and the arenas that it has.

`session` is the way in. It puts the firmware on a `device`, unless `refusals` has a reason not to. `set-up
code` picks out the functions that set TFLM up, by their `names` and their `calls`. `imitation` runs that
set-up once, and `search` finds where to start it. `trials` repeats it with other sizes of arena,
`inference` runs Invoke, and `verdicts` puts the result into words.
"""
