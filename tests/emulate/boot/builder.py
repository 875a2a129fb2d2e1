"""Builds firmware that boots: the toy interpreter, with start-up code, a heap and a scheduler of our own."""

import functools
import re
import tempfile
from pathlib import Path

from budget import api
from budget.config import Overrides, load_config
from tests.emulate import tiny
from tests.support import needs_programs

HERE = Path(__file__).parent
CORES = {
    "m0plus": ["-mcpu=cortex-m0plus"],
    "m4f": ["-mcpu=cortex-m4", "-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"],
    "m33": ["-mcpu=cortex-m33", "-mfloat-abi=hard", "-mfpu=fpv5-sp-d16"],
    "m7": ["-mcpu=cortex-m7", "-mfloat-abi=hard", "-mfpu=fpv5-d16"],
}
_FLAGS = {**CORES, "m55": ["-mcpu=cortex-m55", "-mfloat-abi=hard"]}  # which cannot be run
BELOW_RUN = ("Run", "Infer", "Invoke", "Kernel", "Scratch")  # the deepest calls, each within the one before

needs_compiler = needs_programs("arm-none-eabi-g++")


@functools.cache
def compiled(source, core, *flags):
    """The object file, with the compiler's own list of its frames beside it."""
    path = Path(tempfile.mkdtemp(dir=tiny.folder()), f"{source.stem}.o")
    tiny.tool(
        "arm", "g++", *_FLAGS[core], *tiny.FLAGS.split(), *flags, "-fstack-usage", "-c", source, "-o", path
    )
    return path


@functools.cache
def firmware(*macros, core="m4f", size=tiny.MINIMUM, stack=4096, gap=0):
    """The ELF, with its map beside it. `gap` is the free RAM between the variables and the main stack."""
    sources = [HERE / "startup.cc", HERE / "heap.cc", tiny.SOURCES / "tiny.cc"]
    sources += [HERE / "rtos.cc"] * any(macro.startswith("TASK=") for macro in macros)
    objects = [compiled(HERE / "app.cc", core, *tiny.defines(*macros, size=size))]
    objects += [compiled(source, core) for source in sources]
    elf = Path(tempfile.mkdtemp(dir=tiny.folder()), "firmware.elf")
    link = f"-Wl,--gc-sections,--defsym=STACK={stack},--defsym=GAP={gap},--defsym=mystery=0x1fff0001"
    flags = [*_FLAGS[core], "-nostdlib", link, "-T", HERE / "board.ld", f"-Wl,-Map={elf.with_suffix('.map')}"]
    tiny.tool("arm", "g++", *flags, *objects, "-lgcc", "-o", elf)
    elf.with_suffix(".su").write_text("".join(each.with_suffix(".su").read_text() for each in objects))
    return elf


def frames(file):
    """The compiler's figure for each function's frame, by its bare name."""
    lines = file.with_suffix(".su").read_text()
    return {name: int(size) for name, size in re.findall(r"(\w+)\(.*\t(\d+)\t", lines)}


def depth(elf, *callers):
    """The stack that these functions and the inference below them take, by the compiler's figures."""
    return sum(frames(elf)[name] for name in (*(callers or ("Reset", "main")), *BELOW_RUN))


def measure(file, map_path=None, *, arena_only=False, **settings):
    config = load_config(None, Overrides(**settings))
    return api.measure_firmware(config, file, map_path, arena_only=arena_only)


def failures(report):
    return [each.kind for each in report.causes or ()]


def doubts(report):
    return [each.kind for each in report.unverified]


def passed(report):
    """The start-up of the only model, which has been booted and invoked with nothing in doubt."""
    assert (report.outcome, report.causes or (), report.unverified) == ("passed", (), ())
    (row,) = report.models
    assert row.startup.booted and row.startup.invoked
    return row.startup
