"""The limits that a user sets.

`kinds` lists them, each with the function that finds its figure, and `judge` holds that figure to the limit.
Those functions are in `size`, `sums`, `region`, `growth`, `run` and `run_growth`. `culprits` names the
symbols behind a broken limit, and `warnings` judges the levels that only warn.
"""
