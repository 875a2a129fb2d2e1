"""The Zephyr module, in an imitation that has the names and the order of Zephyr's build."""

import pytest

from budget.installed import FILES
from tests import zephyr
from tests.examples import builds
from tests.projects import chain
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

APPLICATION = """
cmake_minimum_required(VERSION 3.20)
if(NOT ON_HOST)
  set(CMAKE_TOOLCHAIN_FILE "${CMAKE_CURRENT_SOURCE_DIR}/cortex-m4f.cmake")
endif()
project(application C CXX)
set(kws "${CMAKE_CURRENT_SOURCE_DIR}/../kws")
set(APPLICATION_SOURCE_DIR "${CMAKE_CURRENT_SOURCE_DIR}")
set(APPLICATION_BINARY_DIR "${CMAKE_CURRENT_BINARY_DIR}")
set(ZEPHYR_BINARY_DIR "${CMAKE_CURRENT_BINARY_DIR}/zephyr")
set(KERNEL_MAP_NAME zephyr.map)
set(SUPPORTED_EMU_PLATFORMS qemu)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
function(zephyr_get)
endfunction()

configure_file(prj.conf zephyr/.config COPYONLY)
file(STRINGS prj.conf options REGEX "^CONFIG_")
foreach(option IN LISTS options)
  string(REGEX MATCH "^([^=]+)=\\"?([^\\"]*)" unused "${option}")
  set(${CMAKE_MATCH_1} "${CMAKE_MATCH_2}")
endforeach()
add_library(zephyr_interface INTERFACE)
add_subdirectory(zephyr)
target_sources(app PRIVATE "${kws}/main.cc" macro.cc)
"""
KERNEL = """
add_subdirectory("${EXTRA_ZEPHYR_MODULES}" modules/budget)
add_library(app STATIC)
add_executable(zephyr_final)
if(ON_HOST)
  target_sources(zephyr_final PRIVATE empty.c)
else()
  target_sources(zephyr_final PRIVATE "${kws}/startup.c")
  target_link_options(zephyr_interface INTERFACE "-T${kws}/stm32f411.ld" "-T${kws}/sections.ld")
endif()
target_link_libraries(zephyr_final app zephyr_interface "-Wl,-Map=${ZEPHYR_BINARY_DIR}/zephyr.map")
set(logical_target_for_zephyr_elf zephyr_final PARENT_SCOPE)
add_custom_target(run_qemu COMMAND "${CMAKE_COMMAND}" -E echo "The emulator starts" DEPENDS zephyr_final)
add_custom_target(run DEPENDS run_qemu)
"""
MACRO = "#if defined(CMSIS_NN) != defined(__arm__)\n#error\n#endif\n"
SWITCH = 'CPP=y BUDGET=y BUDGET_GENERATE=y BUDGET_SETTINGS="" BUDGET_VARIANT=""'
SETTINGS = """
models: {kws: ../kws/kws.tflite}
limits: {total: {flash: 64K}}
variants: {small: {limits: {total: {flash: 100}}}}
accept: [kernels-unseen]
"""


def application(tmp_path, options):
    example = builds.cmake(tmp_path, "Ninja")
    chain("RELU").save(example / "../kws/kws.tflite")
    files = {"CMakeLists.txt": APPLICATION, "zephyr/CMakeLists.txt": KERNEL, "zephyr/empty.c": ""}
    files |= {"macro.cc": MACRO, "budget.yaml": SETTINGS, "prj.conf": zephyr.kconfig(f"{SWITCH} {options}")}
    for name, text in files.items():
        example.write(name, text)
    example.write("build/zephyr_modules.txt", "")
    return example


def configure(example, *flags, passes=True):
    module = f"-DEXTRA_ZEPHYR_MODULES={FILES['zephyr']}"
    return example.run("cmake", "-B", "build", module, *flags, passes=passes)


def test_one_option_generates_the_code_and_gates_the_build_and_the_emulator(tmp_path):
    example = application(tmp_path, f"{zephyr.M4} LTO=y")
    configure(example)
    output = example.build("--target", "run")
    assert "The emulator starts" in output and "Configuring done" not in output
    report = example.report("build/budget/report.json")
    assert report["ok"] and report["setup"]["board"] == "kit/chip"
    kept = FILES["keep"].read_text().split()
    assert kept and all(option in (example / "build/build.ninja").read_text() for option in kept)
    assert "Checking" not in example.build()

    example.edit("prj.conf", 'VARIANT=""', 'VARIANT="small"')
    configure(example, "-DBUDGET_OPTIONS=--label=nightly")
    assert "The emulator starts\n" not in example.build("--target", "run", passes=False)
    assert "total Flash" in example.build(passes=False)
    report = example.report("build/budget/report.json")
    assert not report["ok"] and "nightly" in str(report)


def test_a_host_build_gets_the_code_and_no_gate(tmp_path):
    builds.require("g++")
    example = application(tmp_path, f'{zephyr.HOST} BUDGET_VARIANT="small"')
    assert "not checked" in configure(example, "-DON_HOST=ON")
    example.build()
    assert (example / "build/zephyr/zephyr_final").exists()
    assert not (example / "build/budget/report.json").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ('BUDGET_VARIANT="smal"', "unknown variant 'smal'"),
        ('BUDGET_SETTINGS="other.yaml"', "other.yaml"),
        ("CPP=n", "CONFIG_CPP=y"),
    ],
)
def test_a_mistake_in_kconfig_is_named(tmp_path, options, words):
    example = application(tmp_path, f"{zephyr.M4} {options}")
    assert words in " ".join(configure(example, passes=False).split())
