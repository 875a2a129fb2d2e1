"""Build the example firmware for a board, and hold it to the budget. `scons -h` lists the variables."""

import os
from pathlib import Path

from runtime import has_tflm
from SCons.Errors import StopError
from SCons.Script import DefaultEnvironment, Environment, GetOption, Return, SConscript
from variables import read_variables

DefaultEnvironment(tools=[])  # before anything else makes it, with every tool that the host has
given = read_variables()
if GetOption("help"):
    Return()

env = Environment(
    tools=["tflm_budget"],
    BUDGET_CONFIG=given["CONFIG"] or "budget.yaml",
    BUDGET_BOARD=given["BOARD"],
    BUDGET_VARIANT=given["VARIANT"],
    BUDGET_KERNELS=given["KERNELS"],
    BUDGET_TFLM=given["TFLM"],
    BUDGET_TFLM_LIB=given["TFLM_LIB"],
    BUDGET_BASELINE=given["BASELINE"],
)
env["ENV"]["PATH"] = os.environ.get("PATH", os.defpath)
if given["VERBOSE"] != "1":
    env.Replace(CCCOMSTR="Compiling $TARGET", CXXCOMSTR="Compiling $TARGET", LINKCOMSTR="Linking $TARGET")

settings = env.BudgetSettings()
if not settings.board:
    raise StopError("no board is chosen. Give one with BOARD=; 'budget boards' lists them.")
if len(settings.models) > 1 and not given["MODEL"]:
    raise StopError(f"{settings.path}: the example runs one model. Choose it with MODEL=.")

# The example's code calls its model kws, whichever file that is.
listed = [Path(model.path) for model in settings.models] or "examples/kws/kws.tflite"
env.Replace(BUDGET_MODELS=given["MODEL"] or listed, BUDGET_NAMES="kws")
env.Tool("cortex_m", settings=settings)
is_linked = has_tflm(settings, is_library_given=bool(given["TFLM_LIB"]))

SConscript(
    "examples/kws/SConscript",
    variant_dir="-".join(filter(None, (f"build/{settings.board.name}", settings.variant))),
    duplicate=False,
    exports={"env": env, "board": settings.board, "has_tflm": is_linked},
)
