"""Read the models and the link of a firmware into one value.

`state` has the types, and `load` the steps that fill them in: `link`, `build`, `running`, `models` and
`notes`, in that order. `projection` adds a forecast, and `baseline` a comparison. `to_report` and `rows` make
the report's figures.
"""
