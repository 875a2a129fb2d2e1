"""Traces a real TFLM library's allocator on QEMU's Cortex-M55, which runs every variant's code."""

import collections
import subprocess
from pathlib import Path

from budget.target import Target
from budget.tflm import registrations
from budget.tflm.ops import KERNELS
from budget.tflm.tree import TflmTree

# The builds that the rules were checked against, by the name that TFLM_BUILD takes.
BUILDS = {
    "reference": Target(),
    "reference-enum4": Target(short_enums=False),
    "reference-dynamic": Target(static_memory=False),
    "reference-enum4-dynamic": Target(short_enums=False, static_memory=False),
    "dsp": Target("cmsis-nn"),
    "dsp-size": Target("cmsis-nn", cmsis_nn_for="size"),
    "dsp-enum4": Target("cmsis-nn", short_enums=False),
    "dsp-dynamic": Target("cmsis-nn", static_memory=False),
    "dsp-enum4-dynamic": Target("cmsis-nn", short_enums=False, static_memory=False),
    "plain": Target("cmsis-nn", "plain"),
    "mve": Target("cmsis-nn", "mve"),
    "mve-size": Target("cmsis-nn", "mve", "size"),
}
# The cases that fail on a build, and are therefore refused for it.
FAILING = {("dsp-size", "svdf-int8_int8")}


class Tracer:
    def __init__(self, tree, library, target, folder):
        self.target, self.folder = target, folder
        self.calls = [(kernel.method, None) for kernel in KERNELS.values() if kernel.memory]
        lines = []
        for kernel in KERNELS.values():
            if kernel.memory and (special := kernel.specialised):
                lines.append(f'#include "{special.header}"')
                if target.kernels == "cmsis-nn":
                    self.calls += [(kernel.method, f"{special.function}_{s}") for s in special.suffixes]
        lines.append("static void Add(Resolver& resolver, int call) { switch (call) {")
        for number, (method, function) in enumerate(self.calls):
            lines.append(f"case {number}: resolver.{method}({f'{function}()' if function else ''}); break;")
        (folder / "registrations.inc").write_text("\n".join([*lines, "}}"]))
        command = (
            "arm-none-eabi-g++ -mcpu=cortex-m4 -mfloat-abi=hard -std=c++17 -O1 -w -fno-rtti -fno-exceptions"
        )
        command += " -fno-threadsafe-statics -fno-access-control --specs=rdimon.specs -I. -o trace.elf"
        command += " -Wl,--section-start=.vectors=0,-Ttext-segment=0x60000000,--no-enum-size-warning"
        command += " -Wl,--gc-sections,--entry=vectors"
        command += " -DTF_LITE_STATIC_MEMORY" * target.static_memory + " -fno-short-enums" * (
            not target.short_enums
        )
        command += " -DCMSIS_NN" * (target.kernels == "cmsis-nn")
        includes = [f"-I{path.resolve()}" for path in TflmTree.open(tree).include_dirs]
        sources = [Path(__file__).with_name("trace.cc"), Path(library).resolve()]
        subprocess.run([*command.split(), *includes, *sources], cwd=folder, check=True)

    def run(self, graph, size, variables=0, invoke=True, chosen=None):
        """What the probe printed, as lists of numbers by label, and TFLM's log."""
        chosen = registrations([graph], self.target) if chosen is None else chosen
        job = [size, variables, int(invoke)]
        for entry in chosen:
            job += [
                self.calls.index((entry.method, None)),
                self.calls.index((entry.method, entry.specialised)),
            ]
        (self.folder / "job.txt").write_text(" ".join(map(str, job)))
        (self.folder / "model.tflite").write_bytes(graph.data)
        command = (
            "qemu-system-arm -M mps3-an547 -nodefaults -nic none -display none -semihosting -kernel trace.elf"
        )
        result = subprocess.run(
            command.split(), cwd=self.folder, capture_output=True, text=True, errors="replace", timeout=120
        )
        trace = collections.defaultdict(list)
        for line in result.stdout.splitlines():
            label, value = line.split()
            trace[label].append(int(value))
        return trace, result.stderr
