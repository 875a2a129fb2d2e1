"""Who owns each byte of a link, and why it is there.

`regions` lays the sections out in memories. `attribution` gives each piece an owner, by the rules of
`classify`, and `buffers` finds the models and arenas among them. `result` has what comes out.
"""
