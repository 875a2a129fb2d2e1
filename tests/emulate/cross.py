"""Builds this folder's C programs with the probe's linker script."""

import functools
import re
import subprocess
import tempfile
from pathlib import Path

import budget.emulate
from budget.cores import CORES
from budget.linkmap.executable import read_executable
from tests.projects import chain

HERE = Path(__file__).parent
SCRIPT = Path(budget.emulate.__file__).with_name("library") / "probe.ld"
MODES = re.findall(r"\w+", re.search(r"enum \{(.*?)\}", (HERE / "stand_in.c").read_text(), re.DOTALL)[1])
STAND_IN_MINIMUM = 192 + 96 + 2 * 32


@functools.cache
def program(name, core="cortex-m4f"):
    with tempfile.TemporaryDirectory() as folder:
        elf = Path(folder, "program.elf")
        flags = [*CORES[core].flags, "-O1", "-w", "-ffreestanding", "-nostdlib", "-T", SCRIPT]
        subprocess.run(
            ["arm-none-eabi-gcc", *flags, HERE / name, "-lgcc", "-o", elf], check=True, capture_output=True
        )
        return read_executable(elf)


def stand_in_model():
    """The graph that stand_in.c runs."""
    return chain("RELU", "RELU", width=16)


def use_stand_in(patch, mode="SOUND"):
    """Put stand_in.c in the probe's place. `patch` is `setattr`, or monkeypatch's."""
    from budget.emulate.library import build, probe

    start = probe.Probe.start
    patch(build, "build_probe", lambda recipe, resolvers: program("stand_in.c"))
    patch(probe.Probe, "start", lambda self, _, *size, **how: start(self, MODES.index(mode), *size, **how))
