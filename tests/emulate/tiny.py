"""Builds firmware around the toy interpreter in toy/, and works out the arena that it needs."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from pathlib import Path

from budget.target import round_up
from tests.projects import chain
from tests.support import needs_programs

SOURCES = Path(__file__).with_name("toy")
_ROM = ["-Wl,--defsym=memcpy=0x40001000,--defsym=mystery=0x40001040"]
# The start of the tools' names, the compiler's flags and the linker's.
TARGETS = {
    "arm": ("arm-none-eabi", ["-mcpu=cortex-m0plus"], ["-Wl,--wrap=memcpy,--defsym=mystery=0x42100001"]),
    "riscv": ("riscv64-unknown-elf", ["-march=rv32imac", "-mabi=ilp32"], _ROM),
    "xtensa": ("xtensa-lx106-elf", ["-mlongcalls"], _ROM),
}
FLAGS = "-Os -w -ffreestanding -fno-exceptions -fno-rtti -fno-threadsafe-statics"
FLAGS += " -ffunction-sections -fdata-sections"
MODEL, OTHER = ("RELU", "RELU"), ("TANH",)

needs_compilers = needs_programs(*(f"{tools}-g++" for tools, *_ in TARGETS.values()))


def head(ops, width=16):
    return 16 + (len(ops) + 1) * 4 * width


def tail(ops):
    """Without the allocator's own 48 B."""
    return 16 + 32 * len(ops) + round_up(12 * (len(ops) + 1)) + 16 * len(ops) + round_up(4 * len(ops))


def minimum(ops, width=16):
    """While the last node is prepared there is a temporary of 400 B, and no table of scratch buffers yet."""
    return 48 + tail(ops) + max(head(ops, width), 400 - round_up(4 * len(ops)))


MINIMUM = minimum(MODEL)


@functools.cache
def folder():
    path = Path(tempfile.mkdtemp())
    atexit.register(shutil.rmtree, path)
    return path


def tool(target, name, *words):
    done = subprocess.run([f"{TARGETS[target][0]}-{name}", *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def model_file(ops, width=16):
    path = folder() / f"{'_'.join(ops).lower()}_{width}.tflite"
    chain(*ops, width=width).save(path)
    return path


@functools.cache
def library(target):
    path = folder() / f"{target}.o"
    tool(target, "g++", *TARGETS[target][1], *FLAGS.split(), "-c", SOURCES / "tiny.cc", "-o", path)
    return path


def defines(*macros, size=MINIMUM, width=16):
    arrays = {"MODEL": model_file(MODEL, width), "OTHER": model_file(OTHER)}
    numbers = (f"{name}={','.join(map(str, path.read_bytes()))}" for name, path in arrays.items())
    return [f"-D{macro}" for macro in (*macros, f"SIZE={size}", *numbers)]


def link_flags(target):
    return ["-nostdlib", "-T", SOURCES / "firmware.ld", "-Wl,--gc-sections", *TARGETS[target][2]]


@functools.cache
def firmware(target, *macros, size=MINIMUM, width=16):
    """The ELF, with its map beside it."""
    elf = Path(tempfile.mkdtemp(dir=folder()), "firmware.elf")
    flags = [
        *TARGETS[target][1],
        *FLAGS.split(),
        *defines(*macros, size=size, width=width),
        *link_flags(target),
    ]
    sources = SOURCES / "app.cc", library(target), "-lgcc"
    tool(target, "g++", *flags, *sources, "-o", elf, f"-Wl,-Map={elf.with_suffix('.map')}")
    return elf


def raw_image(target, elf):
    tool(target, "objcopy", "-O", "binary", elf, elf.with_suffix(".bin"))
    return elf.with_suffix(".bin")
