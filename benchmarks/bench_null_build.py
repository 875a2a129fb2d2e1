"""This repository's build with nothing to do, against the same firmware built without the tool."""

import shutil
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
    yield time_ratio("null build, with / without the tool", ours, theirs, most=1.15)
