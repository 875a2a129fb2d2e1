"""Run TFLM on an emulated core.

`machine` is one machine on three kinds of core. `library` runs a probe that is linked with the user's
library, and `finished` runs their firmware. Both use `runner`, and the watch on writes in `watched`.
"""
