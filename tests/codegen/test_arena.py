"""Each static_assert, passing and failing, through real scons and the real cross compiler."""

import re
from dataclasses import dataclass, field

import pytest
from msgspec.structs import replace

from budget.codegen.arena import arena_header
from budget.target import Target
from tests.projects import CORTEX_M4, DOUBLE, Project, chain, run
from tests.support import compute_arena, needs_cross_compiler, needs_programs

pytestmark = needs_cross_compiler

ARENA = compute_arena(chain("RELU").graph(), Target())
LEAST = ARENA.minimum
TFLM = f"-I{DOUBLE} -DTF_LITE_STATIC_MEMORY"
CMSIS_NN = {"kernels": "cmsis-nn"}
LIMITED = {"limits": "arena.sram=4096"}


@dataclass
class Case:
    fails_with: str | None
    flags: str = ""
    settings: dict = field(default_factory=dict)
    code: str = ""
    host: bool = False


def buffer(size, alignment=16):
    return f"char mine[{size}] __attribute__((aligned({alignment}))); NET_CHECK_ARENA(mine);"


CASES = {
    "margin": Case(None, code=f"typedef char check[NET_ARENA_SIZE >= {LEAST * 11 // 10} ? 1 : -1];"),
    "fixed_at_minimum": Case(None, settings={"arena_size": LEAST}),
    "fixed_below": Case(
        f"is {LEAST - 16} bytes, but the model needs {LEAST}", "", {"arena_size": LEAST - 16}
    ),
    "macro_at_minimum": Case(None, f"-DNET_ARENA_SIZE={LEAST}"),
    "macro_below": Case(
        f"is {LEAST - 1} bytes, but the model needs {LEAST}", f"-DNET_ARENA_SIZE={LEAST - 1}"
    ),
    "at_limit": Case(None, "-DNET_ARENA_SIZE=4*1024", LIMITED),
    "macro_over_limit": Case("is 4097 bytes, over its limit of 4096", "-DNET_ARENA_SIZE=4097", LIMITED),
    "minimum_over_limit": Case("Use a smaller model", settings={"limits": "arena.sram=1K"}),
    "buffer_at_minimum": Case(None, code=buffer(LEAST)),
    "buffer_below": Case(f"mine is smaller than the {LEAST} bytes", code=buffer(LEAST - 1)),
    "buffer_is_a_pointer": Case("mine is smaller", code="char* mine; NET_CHECK_ARENA(mine);"),
    "buffer_unaligned_with_room": Case(None, code=buffer(LEAST + 16, 4)),
    "buffer_unaligned": Case(f"not 16-aligned, so the model needs {LEAST + 16}", code=buffer(LEAST, 4)),
    "buffer_at_limit": Case(None, "", LIMITED, buffer(4096)),
    "buffer_over_limit": Case("mine is over its limit of 4096", "", LIMITED, buffer(4097)),
    "wide_pointers": Case("for 4-byte pointers", "-fshort-enums", host=True),
    "host_test": Case(None, "-DNET_SKIP_TARGET_CHECK", host=True),
    "wide_enums": Case("for 1-byte enums", "-fno-short-enums"),
    "wide_enums_declared": Case(None, f"-fno-short-enums {TFLM}", {"short_enums": False}),
    "short_enums": Case("for 4-byte enums", "", {"short_enums": False}),
    "layout": Case(None, TFLM),
    "layout_type": Case("for 1-byte enums", f"{TFLM} -DLAST_TYPE=70000"),
    "layout_node": Case("a 28-byte TfLiteNode", f"{TFLM} -DNODE_WORDS=8"),
    "layout_eval_tensor": Case("a 12-byte TfLiteEvalTensor", f"{TFLM} -DEVAL_TENSOR_WORDS=4"),
    "static_memory_lost": Case("32-byte TfLiteTensor, as in a build with TF_LITE", f"-I{DOUBLE}"),
    "no_static_memory": Case(None, f"-I{DOUBLE}", {"static_memory": False}),
    "static_memory_unexpected": Case("64-byte TfLiteTensor", TFLM, {"static_memory": False}),
    "cmsis_nn": Case(None, "-DCMSIS_NN", CMSIS_NN),
    "cmsis_nn_unexpected": Case("reference kernels, but CMSIS_NN is defined", "-DCMSIS_NN"),
    "esp_nn_unexpected": Case("reference kernels, but ESP_NN is defined", "-DESP_NN"),
    "compression": Case("without USE_TFLM_COMPRESSION", "-DUSE_TFLM_COMPRESSION"),
    "core_without_dsp": Case("a core with DSP", "-mcpu=cortex-m0", CMSIS_NN),
    "core_with_helium": Case("and without MVE", "-mcpu=cortex-m55 -mfloat-abi=hard", CMSIS_NN),
    "helium": Case(None, "-mcpu=cortex-m55 -mfloat-abi=hard", {**CMSIS_NN, "simd": "mve"}),
    "plain": Case(None, "-mcpu=cortex-m0", {**CMSIS_NN, "simd": "plain"}),
    "other_compiler": Case("built by Arm Compiler 6", "", {**CMSIS_NN, "compiler": "armclang"}),
}
SCRIPT = """
for name, flags, settings, host in {cases}:
    own = env.Clone(**{{"BUDGET_" + key.upper(): value for key, value in settings.items()}})
    own.TflmArena(name)
    if host:
        own.Replace(CC="gcc", CXX="g++", CCFLAGS=[])
    own.Append(CCFLAGS=flags.split() + ["-pedantic", "-Wall", "-Wextra", "-Werror"])
    own.Append(CFLAGS="-std=c11", CXXFLAGS="-std=c++11")
    own.Append(CCCOM=" 2> ${{TARGET}}.log", CXXCOM=" 2> ${{TARGET}}.log")
    for suffix in ("c", "cc"):
        own.Object(f"{{name}}/{{suffix}}.o", f"{{name}}/main.{{suffix}}")
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    cases = [(name, case.flags, case.settings, case.host) for name, case in CASES.items()]
    project = Project.small(tmp_path_factory.mktemp("asserts"), SCRIPT.format(cases=cases))
    for name, case in CASES.items():
        for suffix in ("c", "cc"):
            project.write(f"{name}/main.{suffix}", f'#include "net_arena.h"\n{case.code}\n')
    project.scons("-k", "-j2", status=2)
    return project


@pytest.mark.parametrize("language", ["c", "cc"])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[needs_programs("g++")] * case.host) for name, case in CASES.items()]
)
def test_static_assert(project, name, language):
    case = CASES[name]
    log = (project / f"{name}/{language}.o.log").read_text()
    assert (project / f"{name}/{language}.o").exists() == (case.fails_with is None), log
    if case.fails_with:
        assert case.fails_with in re.findall("static assertion failed: (.*)", log)[0]


def test_two_models_share_a_file_and_names_from_a_model_stay_inert(tmp_path):
    hostile = "*/\n#error injected\n/* ??/\\"
    arena = replace(ARENA, reason=hostile, declared=(hostile,), resource_variables=3)
    for name, size in (("one", 4096), ("two", 8192)):
        (tmp_path / f"{name}.h").write_text(arena_header(name, arena, Target(), size=size))
    (tmp_path / "main.cc").write_text(f"""
        #include "one.h"
        #include "two.h"
        static_assert(one::kArenaSize == 4096 && two::kArenaSize == 8192, "");
        static_assert(one::kArenaMinimum == {LEAST} && one::kArenaAlignment == 16, "");
        static_assert(one::kResourceVariableCount == 3, "");
    """)
    flags = [*CORTEX_M4, "-std=c++11", "-Wall", "-Werror", "-fsyntax-only"]
    done = run("arm-none-eabi-g++", *flags, tmp_path / "main.cc")
    assert done.returncode == 0, done.stdout
