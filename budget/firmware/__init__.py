"""Read the models and the link of a firmware into one value.

`state` has the types, and `load` the steps that fill them in. `projection` adds a forecast, and `to_report`
makes the report's figures.
"""
