"""The rules that hold whatever the limits say.

`table` lists them. Each takes the firmware, and yields failures, unverified items and notes. `after_run` then
drops what a run of the firmware has settled.
"""
