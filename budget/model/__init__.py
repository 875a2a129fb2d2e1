"""A model file as a frozen Graph, and back.

Start with `graph`, which has the types. `reader` opens a file, `flatbuffer` decodes it, and `encode` writes
one.
"""
