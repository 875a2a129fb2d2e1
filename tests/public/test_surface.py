"""The names that users write in their scripts, command lines and build files."""

from pathlib import Path

import pytest

from tests.public import surface
from tests.public.surface import STORED, TREE, broken, describe

CONFIG = str(STORED / "config" / "one-accent-windows-1252.yaml")
# Each variable, a value for it, and the setting that it then gives.
VARIABLES = [
    ("CONFIG", CONFIG, "path", CONFIG),
    ("BOARD", "nrf52840", "board.name", "nrf52840"),
    ("CORE", "cortex-m55", "core.name", "cortex-m55"),
    ("KERNELS", "cmsis-nn", "target.kernels", "cmsis-nn"),
    ("KERNELS", "cmsis-nn", "defines", ["TF_LITE_STATIC_MEMORY", "CMSIS_NN"]),
    ("LOGGING", False, "logging", False),
    ("OPTIMIZE", "size", "optimize", "size"),
    ("STATIC_MEMORY", "off", "target.static_memory", False),
    ("SHORT_ENUMS", False, "target.short_enums", False),
    ("SIMD", "mve", "target.simd", "mve"),
    ("CMSIS_NN_FOR", "size", "target.cmsis_nn_for", "size"),
    ("COMPILER", "armclang", "target.compiler", "armclang"),
    ("TFLM", str(TREE), "tflm", str(TREE)),
    ("SPECIALISE", False, "specialise", "off"),
    ("MODELS", ["#wake.tflite"], "models.0.path", "wake.tflite"),
    ("NAMES", ["first", "second"], "models.1.name", "second"),
    ("SHARE", ["arena"], "models.0.arena_group.models", ["a", "b"]),
    ("MARGIN", "1K", "models.0.margin", 1024),
    ("ARENA_SIZE", 4096, "models.0.size", 4096),
    ("SHRINK", True, "models.0.shrink", True),
    ("ARENA_SOURCE", "measured", "models.0.measured", True),
    ("INPUTS", ["#yes.bin"], "models.0.inputs", ["yes.bin"]),
    ("TABLE", "#table.json", "table", "table.json"),
    ("TFLM_LIB", "#lib.a", "measure.library", "lib.a"),
    ("MEASUREMENT", "#m.json", "measure.results", "m.json"),
    ("MEASURE_CXX", "my-g++", "measure.cxx", "my-g++"),
    ("MEASURE_SOURCES", ["#mine.cc"], "measure.sources", ["mine.cc"]),
    ("MEASURE_INCLUDE", ["#include"], "measure.include", ["include"]),
    ("MEASURE_FLAGS", ["-DFAST"], "measure.flags", ["-DFAST"]),
    ("MAX_INSTRUCTIONS", "2M", "measure.max_instructions", 2_000_000),
    ("MODEL_SYMBOL", "g_model", "models.0.model_symbol", "g_model"),
    ("ARENA_SYMBOL", "g_arena", "models.0.arena_symbol", "g_arena"),
    ("LIMITS", ["kernels.flash=40K"], "limits.0.amount", 40_960),
    ("LIMITS", ["stack=2K"], "limits.0.amount", 2048),
    ("OPS", ["MINE.scratch=512"], "ops.MINE.scratch", [512]),
    ("COMPONENTS", ["radio.archives=libble.a"], "components.0.archives", ["libble.a"]),
    ("GROWTH", ["total.flash=2K"], "limits.0.amount", 2048),
    ("BASELINE", "#old.json", "baseline", "old.json"),
]


def test_every_pinned_fact_holds():
    faults = broken(surface.pinned(), surface.listing())
    assert not faults, "\n".join(faults)


def test_each_construction_variable_reaches_its_setting():
    calls = [{"BUDGET_MODELS": ["a.tflite", "b.tflite"], f"BUDGET_{row[0]}": row[1]} for row in VARIABLES]
    results = surface.in_scons(
        f"[surface.plain(env.Clone(tools=[budget.generate]).BudgetSettings(**call)) for call in {calls}]"
    )
    for (name, _, setting, wanted), value in zip(VARIABLES, results, strict=True):
        for key in setting.split("."):
            value = value[int(key) if key.isdigit() else key]
        assert value == wanted, f"BUDGET_{name}"


@pytest.mark.parametrize(
    ("later", "is_compatible"),
    [
        (lambda a, b=1, more=2, *, c=None, most=3: None, True),
        (lambda a=Path(), b=1, c=None: None, True),
        (lambda a, *, c=None: None, False),
        (lambda a, renamed=1, *, c=None: None, False),
        (lambda a, more=2, b=1, *, c=None: None, False),
        (lambda a, *, b=1, c=None: None, False),
        (lambda a, b=2, *, c=None: None, False),
        (lambda a, b, *, c=None: None, False),
        (lambda a, b=1, *, c=None, needed: None, False),
    ],
)
def test_only_a_change_that_would_break_a_caller_fails(later, is_compatible):
    pinned = set(describe("f", lambda a, b=1, *, c=None: None))
    fresh = {*describe("f", later), *describe("added", lambda needed: None)}
    assert (broken(pinned, fresh) == []) is is_compatible
