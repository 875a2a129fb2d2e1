"""The tflite-micro wheel as an oracle. It is a 64-bit build with the reference kernels.

There is one only for Python 3.11 on x86-64 Linux. Elsewhere the tests that need it are skipped, unless the
machine is one that CI runs on.
"""

import importlib
import os
import platform
import re
import sys
from pathlib import Path

import pytest

_HAS_A_WHEEL = (sys.version_info[:2], sys.platform, platform.machine()) == ((3, 11), "linux", "x86_64")


def runtime():
    """The wheel's module. A test that asks for it is skipped where there is none."""
    name = "tflite_micro.python.tflite_micro.runtime"
    return (
        importlib.import_module(name) if _HAS_A_WHEEL and os.environ.get("CI") else pytest.importorskip(name)
    )


def binary():
    return Path(runtime().__file__).with_name("_runtime.so")


def interpreter(data):
    return runtime().Interpreter.from_bytes(data, arena_size=8 << 20)


def head_and_tail(data, capfd):
    interpreter(data).print_allocations()
    log = capfd.readouterr().err
    return tuple(int(re.search(rf"Arena allocation {part} (\d+) bytes", log)[1]) for part in ("head", "tail"))
