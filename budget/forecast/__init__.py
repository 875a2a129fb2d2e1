"""What TFLM would add to a firmware: tables of a library's sizes, how to make them and how to use them.

Start with `table`, which `table_file` stores. To use one, `shipped` chooses it, `linked` says what the link
already holds, `projection` adds the rest, and `routines` takes off what 'specialise: shapes' saves. To make
one, `calibration` follows a library's references with `liveness`, and `toolchain` finds its C library.
"""
