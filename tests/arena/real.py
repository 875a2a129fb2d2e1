"""Traces a real TFLM library's allocator on QEMU's Cortex-M55, which runs every variant's code."""

import collections
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from budget.tflm.backends import backend_of
from budget.tflm.ops import KERNELS, signal
from budget.tflm.tree import TflmTree
from tests.support import august, library_kernels, registrations

# The builds that the rules were checked against, by the name that TFLM_BUILD takes.
BUILDS = {
    "reference": august(),
    "reference-enum4": august(short_enums=False),
    "reference-dynamic": august(static_memory=False),
    "reference-enum4-dynamic": august(short_enums=False, static_memory=False),
    "dsp": august("cmsis-nn"),
    "dsp-size": august("cmsis-nn", cmsis_nn_for="size"),
    "dsp-enum4": august("cmsis-nn", short_enums=False),
    "dsp-dynamic": august("cmsis-nn", static_memory=False),
    "dsp-enum4-dynamic": august("cmsis-nn", short_enums=False, static_memory=False),
    "plain": august("cmsis-nn", "plain"),
    "mve": august("cmsis-nn", "mve"),
    "mve-size": august("cmsis-nn", "mve", "size"),
}
# The cases that fail on a build, and are therefore refused for it.
FAILING = {("dsp-size", "svdf-int8_int8")}


needs_qemu = pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="qemu-system-arm is not on PATH")

_COMPILE = """arm-none-eabi-g++ -mcpu=cortex-m4 -mfloat-abi=hard -std=c++17 -O1 -w -fno-rtti -fno-exceptions
    -fno-threadsafe-statics -fno-access-control --specs=rdimon.specs -I. -o test.elf
    -Wl,--section-start=.vectors=0,-Ttext-segment=0x60000000,--no-enum-size-warning,--gc-sections,--entry=vectors"""
_EMULATE = "qemu-system-arm -M mps3-an547 -nodefaults -nic none -display none -semihosting -kernel test.elf"


def library_target():
    """The build that TFLM_BUILD names, or else the default one with the library's kernels."""
    return BUILDS[os.environ.get("TFLM_BUILD") or ("dsp" if library_kernels() == "cmsis-nn" else "reference")]


def link(folder, target, *sources):
    logging = b"_Z11MicroPrintf" in Path(os.environ["TFLM_LIB"]).read_bytes()
    flags = [
        *(f"-D{macro}" for macro in target.defines(logging)),
        *["-fno-short-enums"] * (not target.short_enums),
    ]
    folders = (Path(__file__).parent, *TflmTree.open(os.environ["TFLM"]).include_dirs)
    command = [*_COMPILE.split(), *flags, *(f"-I{path.resolve()}" for path in folders)]
    subprocess.run([*command, *sources, Path(os.environ["TFLM_LIB"]).resolve()], cwd=folder, check=True)


def run(folder):
    """What the program printed, as lists of numbers by label, and TFLM's log."""
    done = subprocess.run(
        _EMULATE.split(), cwd=folder, capture_output=True, text=True, errors="replace", timeout=120
    )
    printed = collections.defaultdict(list)
    for line in done.stdout.splitlines():
        label, value = line.split()
        printed[label].append(int(value))
    return printed, done.stderr


class Tracer:
    def __init__(self, target, folder):
        self.target, self.folder = target, folder
        header = Path(os.environ["TFLM"], "tensorflow/lite/micro/micro_mutable_op_resolver.h").read_text()
        methods = (kernel.method for op, kernel in KERNELS.items() if op not in signal.KERNELS)
        self.calls = [(method, None) for method in methods if f" {method}(" in header]
        lines = []
        for op, override in backend_of(target.kernels).overrides.items():
            if op not in signal.KERNELS and (special := override.specialised):
                lines.append(f'#include "{special.header}"')
                self.calls += [(KERNELS[op].method, f"{special.function}_{s}") for s in special.suffixes]
        lines.append("static void Add(Resolver& resolver, int call) { switch (call) {")
        for number, (method, function) in enumerate(self.calls):
            lines.append(f"case {number}: resolver.{method}({f'{function}()' if function else ''}); break;")
        (folder / "registrations.inc").write_text("\n".join([*lines, "}}"]))
        link(folder, target, Path(__file__).with_name("trace.cc"))

    def run(self, graph, size, variables=0, invoke=True, chosen=None):
        chosen = registrations([graph], self.target) if chosen is None else chosen
        job = [size, variables, int(invoke)]
        for entry in chosen:
            job += [
                self.calls.index((entry.method, None)),
                self.calls.index((entry.method, entry.specialised)),
            ]
        (self.folder / "job.txt").write_text(" ".join(map(str, job)))
        (self.folder / "model.tflite").write_bytes(graph.data)
        return run(self.folder)
