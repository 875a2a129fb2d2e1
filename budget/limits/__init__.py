"""The limits that a user sets.

`kinds` lists them, each with the function that finds its figure, and `judge` holds that figure to the limit.
"""
