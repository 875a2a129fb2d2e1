"""Who owns each byte of a link, and why it is there.

`regions` lays the sections out in memories. `attribution` gives each piece an owner, by the rules of
`classify`, and `buffers` finds the models and arenas among them. `tally` adds the bytes up, and `result` has
what comes out. `kernels` reads the ops off the link, and `baked` knows what a baked model's source holds.
`why` stands apart: it follows the references that pulled something in.
"""
