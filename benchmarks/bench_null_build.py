"""This repository's build with nothing to do, against the same firmware built without the tool."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from benchmarks.timing import ROOT, Command, Figure, program, run, side_by_side, time_ratio

# The least that builds the firmware, with its generated code and its linker script kept as sources.
WITHOUT_THE_TOOL = """
import os
DefaultEnvironment(tools=[])
core = "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16"
env = Environment(
    tools=["cc", "cxx", "link"],
    ENV={"PATH": os.environ["PATH"]},
    CC="arm-none-eabi-gcc",
    CXX="arm-none-eabi-g++",
    LINK="arm-none-eabi-g++",
    CPPPATH=["gen"],
    CCFLAGS=f"{core} -Os -g -ffunction-sections -fdata-sections -Wall",
    CXXFLAGS="-std=c++17 -fno-rtti -fno-exceptions -fno-threadsafe-statics",
    LINKFLAGS=f"{core} -nostartfiles --specs=nano.specs --specs=nosys.specs -Wl,--gc-sections -T firmware.ld",
)
env.Depends(env.Program("firmware.elf", ["startup.c", "main.cc", "gen/kws_model.cc"]), "firmware.ld")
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

    shutil.copytree(ROOT / "examples/kws", plain)
    shutil.copytree(tool / "build/stm32f411/gen", plain / "gen")
    shutil.copy(tool / "build/stm32f411/firmware.ld", plain)
    (plain / "SConstruct").write_text(WITHOUT_THE_TOOL)
    ours, theirs = side_by_side(with_tool, Command([scons], plain), rounds=41)
    yield time_ratio("null build, with / without the tool", ours, theirs, most=1.15)
