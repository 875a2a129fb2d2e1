"""The `init` workflows.

`create` writes a first budget.yaml from what `search` finds. `update` re-bases the limits of one that is
there.
"""
