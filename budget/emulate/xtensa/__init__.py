"""An interpreter for the Xtensa cores of the ESP32, S2 and S3, without the S3's vector instructions.

`core` runs the code that `decode` translates, on `memory`.
"""
