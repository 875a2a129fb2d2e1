"""The tflite-micro wheel as an oracle. It is a 64-bit build with the reference kernels."""

import os
import re

import pytest

if os.environ.get("CI"):
    from tflite_micro.python.tflite_micro import runtime
else:
    runtime = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")


def interpreter(data):
    return runtime.Interpreter.from_bytes(data, arena_size=8 << 20)


def head(data, capfd):
    interpreter(data).print_allocations()
    return int(re.search(r"Arena allocation head (\d+) bytes", capfd.readouterr().err)[1])
