"""Run the TFLM inside a finished firmware, with the resolver, the models and the arenas that it has.

`session` is the way in, unless `refusals` has a reason against it. A Cortex-M is started by `boot`. For the
rest, `setup_code` picks out the functions that set TFLM up, by their `names` and their `calls`. `imitation`
runs that set-up once on a `device`, and `search` finds where to start it. Either way, `measuring` has
`trials` repeat the set-up with other sizes of arena, `inference` watches Invoke, and `verdicts` puts the
result into words. A baked model has no interpreter: `baked_model` calls it, and `baked_outcome` judges it.
"""
