"""The GNU Arm cross toolchain, set up for a core and for the TFLM build that budget.yaml describes."""

from typing import Any

from SCons.Errors import StopError
from SCons.Script import GetOption

_PREFIX = "arm-none-eabi-"


def exists(env: Any) -> bool:
    return env.WhereIs(f"{_PREFIX}g++") is not None


def generate(env: Any, settings: Any) -> None:
    """`settings` is what `env.BudgetSettings()` returns."""
    if not settings.core or not settings.core.flags:
        raise StopError(
            f"the example is Cortex-M firmware, and {settings.board.name} has no Cortex-M core. "
            "Choose another board, or size the model with 'budget arena'."
        )
    if not exists(env) and not GetOption("clean"):
        raise StopError(f"{_PREFIX}g++ is not on PATH. Run ./bootstrap, or install the Arm GNU Toolchain.")
    # Not SCons's gcc and g++ tools: each runs the host's compiler to ask for its version.
    for tool in ("cc", "cxx", "link"):
        env.Tool(tool)
    env.Replace(CC=f"{_PREFIX}gcc", CXX=f"{_PREFIX}g++", LINK=f"{_PREFIX}g++", PROGSUFFIX=".elf")
    enums = [] if settings.target.short_enums else ["-fno-short-enums"]
    env.Append(
        CCFLAGS=[*settings.core.flags, *enums, "-Os", "-g", "-ffunction-sections", "-fdata-sections"],
        CFLAGS=["-std=c11"],
        CXXFLAGS=["-std=c++17", "-fno-rtti", "-fno-exceptions", "-fno-threadsafe-statics"],
        CPPDEFINES=settings.defines,
        LINKFLAGS=[*settings.core.flags, "-nostartfiles", "--specs=nano.specs", "--specs=nosys.specs"],
    )
    env.Append(CCFLAGS=["-Wall"], LINKFLAGS=["-Wl,--gc-sections"])
