"""Speed and memory, each against a peer in the same run. `python -m benchmarks [NAME...]` runs them.

A benchmark is one file here, called bench_<name>.py, whose `measure(scratch)` yields `Figure`s.
"""
