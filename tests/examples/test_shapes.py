"""`specialise: shapes` in each kind of build, with two invented routines under CMSIS-NN's names."""

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from tests.examples import builds
from tests.projects import MAIN, Project, run
from tests.shrink.networks import Network
from tests.support import needs_cross_compiler

GENERAL, POINTWISE = "arm_convolve_s8", "arm_convolve_1x1_s8_fast"
CONFIG = "board: stm32f411\nkernels: cmsis-nn\nspecialise: shapes\nmodels: {net: {path: net.tflite}}\n"
OWN_CALLS = "accept: [routines-unchecked]\n"  # the application calls the routines itself
CALLS = f"""
extern "C" int {GENERAL}(), {POINTWISE}();
int choose(int shape) {{ return shape ? {GENERAL}() : {POINTWISE}(); }}
"""


def convolution(size):
    m = Network()
    return m.finish(m.conv(m.start(1, 4, 4, 4), 4, (size, size)))


def write_routines(project):
    for number, name in enumerate((GENERAL, POINTWISE)):
        project.write(f"{name}.c", f"int {name}(void) {{ return {number}; }}\n")


def routines(elf):
    listing = run("arm-none-eabi-nm", elf).stdout.split()
    return {name for name in listing if name.endswith((GENERAL, POINTWISE))}


@needs_cross_compiler
@pytest.mark.parametrize("libraries", ["[]", "[env.Library('nn', nn)]"], ids=["sources", "library"])
def test_scons_and_the_gate(tmp_path, libraries):
    script = f"""
        env.Append(LINKFLAGS=["-Wl,--gc-sections"])
        nn = Glob("arm_*.c")
        libraries = {libraries}
        sources = ["main.cc", env.TflmSources("gen"), [] if libraries else nn]
        env.BudgetedProgram("app", sources, LIBS=libraries)
    """
    project = Project.small(tmp_path, script, CONFIG + OWN_CALLS)
    project.write("main.cc", CALLS + MAIN.replace("net::arena[0]", "choose(net::arena[0])"))
    write_routines(project)
    for size, kept, trapped in ((1, POINTWISE, GENERAL), (3, GENERAL, POINTWISE)):
        convolution(size).save(project / "net.tflite")
        project.scons()
        assert routines(project / "app.elf") == {kept, f"__wrap_{trapped}"}
    doubts = {item["kind"]: item["fault"] for item in project.report()["unverified"]}
    assert doubts["routines-unchecked"].startswith("main.o calls CMSIS-NN itself")
    assert not project.steps()
    # The link is now for other shapes than this model's.
    other = Overrides(kernels="cmsis-nn", models=(convolution(1).save(project / "other.tflite"),))
    causes = api.check(load_config(None, other), project / "app.map").causes
    assert [cause.kind for cause in causes if POINTWISE in cause.fault] == ["routine-missing"]


@needs_cross_compiler
@pytest.mark.parametrize("tool", ["cmake", "make"])
def test_cmake_and_make(tmp_path, tool):
    example = builds.cmake(tmp_path, "Ninja") if tool == "cmake" else builds.make(tmp_path)
    convolution(3).save(example / "../kws/kws.tflite")
    example.write("budget.yaml", CONFIG.replace("net: {path: net", "kws: {path: ../kws/kws") + OWN_CALLS)
    write_routines(example)
    example.edit("../kws/main.cc", "int main() {", f"{CALLS}int main() {{\n  choose(kws::arena[0]);")
    if tool == "cmake":
        lines = f"target_sources(firmware PRIVATE {GENERAL}.c {POINTWISE}.c)\n"
        lines += "target_link_options(firmware PRIVATE -Wl,--gc-sections)\n"
        example.write("CMakeLists.txt", (example / "CMakeLists.txt").read_text() + lines)
        example.run("cmake", "-B", "build")
    else:
        lines = f"OBJECTS += build/{GENERAL}.o build/{POINTWISE}.o build/budget_routines.o\n"
        lines += "LDFLAGS += -Wl,--gc-sections @build/budget_routines.rsp\n"
        example.edit("Makefile", ".PHONY", f"{lines}.PHONY")
    example.build()
    assert routines(example.find("firmware.elf")) == {GENERAL, f"__wrap_{POINTWISE}"}


def generated(folder, config=CONFIG, **flags):
    convolution(3).save(folder / "net.tflite")
    (folder / "budget.yaml").write_text(config)
    return api.render_sources(load_config(folder / "budget.yaml", Overrides(**flags)), ["routines"])


def test_the_routines_of_every_model_stay(tmp_path):
    convolution(1).save(tmp_path / "two.tflite")
    alone, both = (
        generated(tmp_path, text) for text in (CONFIG, CONFIG.replace("}}", "}, two: two.tflite}"))
    )
    options = [set(files["budget_routines.rsp"].splitlines()) for files in (alone, both)]
    assert options[0] - options[1] == {f"-Wl,--wrap={POINTWISE}"}
    assert "__wrap" not in generated(tmp_path, kernels="reference")["budget_routines.cc"]
    assert generated(tmp_path, CONFIG.replace("shapes", "on")) == {}


@pytest.mark.parametrize(
    ("flags", "why"),
    [
        ({"simd": "mve"}, "known only for"),
        ({"compiler": "armclang"}, "known only for"),
        ({"ops": ("CONV_2D.scratch=64",)}, "your own kernel for CONV_2D"),
    ],
)
def test_it_is_refused_for_what_is_not_known(tmp_path, flags, why):
    with pytest.raises(BudgetError, match=why):
        generated(tmp_path, **flags)
