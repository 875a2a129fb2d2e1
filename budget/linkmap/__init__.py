"""Linker maps, ELF files and libraries, read into plain data.

`reader` turns a map into the `Image` of `image`, through one of the formats in `linkers`. `executable` reads
what an emulator needs to run a firmware.
"""
