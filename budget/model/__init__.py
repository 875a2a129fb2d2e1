"""Read a model file into a frozen Graph, and write a Graph back.

Start with `graph`, which has the types. `reader` opens a file: `carray` takes the model out of C source,
`foreign` names a file of another format, and `flatbuffer` decodes the bytes. `encode` writes a Graph, once
`coverage` has checked that nothing would be lost. `constants` and `options` read the values in one, and
`vectors` says where its file holds them.
"""
