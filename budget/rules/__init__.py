"""The rules that hold whatever the limits say.

`table` lists them, and the other modules group them by subject. Each rule takes the firmware, and yields
failures, unverified items and notes. `after_run` then drops what a run of the firmware has settled.
"""
