"""The `init` workflows, which write a first budget.yaml and re-base the limits of one that is there.

`create` writes the file: `search` finds the project's files, `choice` and `hardware` choose among them, and
`draft` has the text. `update` re-bases it: `proposed_limits` says what each limit would be, and `rebase`
decides its new text. Both add the `headroom`.
"""
