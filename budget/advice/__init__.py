"""Changes that would make a firmware smaller, each with what it saves.

`advise` gathers them from the other modules, which each look at one thing.
"""
