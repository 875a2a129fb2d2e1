"""Builds with nothing to do, against the same firmware built without the tool."""

import shutil
import statistics
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import ROOT, Command, Figure, program, run, side_by_side, time_ratio

# The same build, with the generated code kept as sources and a plain Program for the gated one.
SCONSTRUCT = """
import os
DefaultEnvironment(tools=[])
core = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
env = Environment(
    tools=["cc", "cxx", "link", "textfile"],
    ENV={"PATH": os.environ["PATH"]},
    CC="arm-none-eabi-gcc",
    CXX="arm-none-eabi-g++",
    LINK="arm-none-eabi-g++",
    CPPPATH=["gen"],
    CCFLAGS=f"{core} -Os -g -ffunction-sections -fdata-sections -Wall".split(),
    CXXFLAGS="-std=c++17 -fno-rtti -fno-exceptions -fno-threadsafe-statics".split(),
    LINKFLAGS=f"{core} -nostartfiles --specs=nano.specs --specs=nosys.specs -Wl,--gc-sections".split(),
)
SConscript("examples/kws/SConscript", variant_dir="build/stm32f411", duplicate=False, exports="env")
"""
SCONSCRIPT = """
Import("env")
banks = "FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 512K RAM (rw) : ORIGIN = 0x20000000, LENGTH = 128K"
names = {"@BANKS@": banks, "@FLASH@": "FLASH", "@SRAM@": "RAM"}
script = env.Substfile("firmware.ld", ["memory.ld.in", "sections.ld"], SUBST_DICT=names)
env.Append(LINKFLAGS=["-T", script[0]])
env.Depends(env.Program("firmware.elf", ["startup.c", "main.cc", "gen/kws_model.cc"]), script)
"""


def measure(scratch: Path) -> Iterator[Figure]:
    yield _scons(scratch)
    yield _cmake(scratch)
    yield _make(scratch)


def _cmake(scratch: Path) -> Figure:
    cmake, builds = program("cmake"), []
    flags = [
        "-GNinja",
        f"-DCMAKE_MAKE_PROGRAM={program('ninja')}",
        f"-DBUDGET_EXECUTABLE={program('budget')}",
    ]
    for folder in _with_and_without(scratch, "cmake", "CMakeLists.txt"):
        run(Command([cmake, "-B", "build", *flags], folder))
        builds.append(Command([cmake, "--build", "build"], folder))
    return _added_time("CMake null build with Ninja, added by the tool", *builds)


def _make(scratch: Path) -> Figure:
    tool, plain = _with_and_without(scratch, "make", "Makefile")
    makefile = tool / "Makefile"
    makefile.write_text(makefile.read_text().replace("; budget ", f'; "{program("budget")}" '))
    make = [program("make")]
    return _added_time("Make null build, added by the tool", Command(make, tool), Command(make, plain))


def _with_and_without(scratch: Path, example: str, script: str) -> tuple[Path, Path]:
    """Return two copies of an example. The second lacks the marked lines of its script, and so the model."""
    for side in ("with", "without"):
        for name in ("kws", example):
            shutil.copytree(ROOT / "examples" / name, scratch / example / side / name)
    plain = scratch / example / "without" / example
    lines = (plain / script).read_text().splitlines(keepends=True)
    (plain / script).write_text("".join(line for line in lines if not line.endswith("# budget\n")))
    (plain / "../kws/main.cc").write_text("int main() {}\n")
    return scratch / example / "with" / example, plain


def _added_time(name: str, with_tool: Command, plain: Command) -> Figure:
    ours, theirs = side_by_side(with_tool, plain, rounds=41)
    added = statistics.median(a.seconds - b.seconds for a, b in zip(ours, theirs, strict=True))
    return Figure(name, added * 1000, 20, "ms", time_ratio(name, ours, theirs, most=0).detail)


def _scons(scratch: Path) -> Figure:
    scons = program("scons")
    tool, plain = scratch / "tool", scratch / "plain"
    for folder in ("site_scons", "examples/kws"):
        shutil.copytree(ROOT / folder, tool / folder)
    for file in ("SConstruct", "budget.yaml"):
        shutil.copy(ROOT / file, tool)
    with_tool = Command([scons, "BOARD=stm32f411"], tool)
    run(with_tool)

    example = shutil.copytree(ROOT / "examples/kws", plain / "examples/kws")
    shutil.copytree(tool / "build/stm32f411/gen", example / "gen")
    (example / "SConscript").write_text(SCONSCRIPT)
    (plain / "SConstruct").write_text(SCONSTRUCT)
    ours, theirs = side_by_side(with_tool, Command([scons], plain), rounds=41)
    return time_ratio("SCons null build, with / without the tool", ours, theirs, most=1.15)
