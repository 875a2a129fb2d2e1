"""CMake gives the generated code the macros, the headers and the library that it needs."""

import shutil

from tests.examples.builds import SMALL_CONFIG, SmallCMake
from tests.projects import CORTEX_M4, DOUBLE
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

LIBRARY = "tflm/gen/libtensorflow-microlite.a"
USES_TFLM = '#include "net_resolver.h"\nint InLibrary();\nint main() { return InLibrary(); }\n'


def with_tree(folder, script):
    project = SmallCMake(folder, "Ninja", script)
    shutil.copytree(DOUBLE, project / "tflm")
    project.write("budget.yaml", f"{SMALL_CONFIG}kernels: cmsis-nn\ntflm: {{path: tflm}}\n")
    project.write("main.cc", USES_TFLM)
    project.write(
        "micro_interpreter.cc", 'int InLibrary() { return 0; }\nextern "C" void arm_convolve_s8() {}\n'
    )
    project.run("arm-none-eabi-g++", *CORTEX_M4, "-fno-exceptions", "-c", "micro_interpreter.cc")
    (project / "tflm/gen").mkdir()
    project.run("arm-none-eabi-ar", "rcs", LIBRARY, "micro_interpreter.o")
    return project


def commands(project, target):
    return project.run("ninja", "-C", "build", "-t", "commands", target)


def test_a_named_tree_is_all_that_a_program_needs(tmp_path):
    script = """
        add_executable(fw main.cc)
        budget_sources(fw)
        target_include_directories(fw PRIVATE own)
        add_executable(on_pc main.cc)
        budget_sources(on_pc)
        target_compile_definitions(on_pc PRIVATE NET_SKIP_TARGET_CHECK)
    """
    project = with_tree(tmp_path, script)
    project.configure()
    project.build("--target", "fw")
    device, host = commands(project, "fw"), commands(project, "on_pc")
    assert "-DCMSIS_NN" in device and LIBRARY in device
    assert device.index(f"{tmp_path}/own") < device.index(f"{tmp_path}/tflm")
    assert "TF_LITE_STATIC_MEMORY" not in device  # which is only assumed
    assert f"{tmp_path}/tflm" in host and "CMSIS_NN" not in host and LIBRARY not in host


def test_a_project_that_has_its_own_tflm_gets_no_second(tmp_path):
    program = "add_executable(fw main.cc)\nbudget_sources(fw)\n"
    project = with_tree(tmp_path, f"{program}include(own.cmake)")
    for own in (
        "add_library(runtime micro_interpreter.cc)\ntarget_link_libraries(fw runtime)",
        "target_link_libraries(fw PRIVATE tensorflow-microlite)",
    ):
        project.write("own.cmake", own)
        project.configure()
        assert "-DCMSIS_NN" in commands(project, "fw") and LIBRARY not in commands(project, "fw")


def test_code_that_is_made_from_the_library_waits_for_the_build(tmp_path):
    script = """
        add_subdirectory(app)
        budget_sources(app)
        get_target_property(reads_library app BUDGET_READS_LIBRARY)
        message("reads: ${reads_library}")
    """
    project = SmallCMake(tmp_path, "Ninja", script)
    shutil.copytree(DOUBLE, project / "tflm")
    project.write("app/CMakeLists.txt", "cmake_policy(VERSION 3.16)\nadd_library(app ../main.cc)")
    config = SMALL_CONFIG.replace("net.tflite", "net.tflite, bake: true")
    project.write("budget.yaml", f"{config}tflm: {{path: tflm, library: later.a}}\n")
    assert "reads: ON" in project.configure()
    assert (
        "net_model.cc" in commands(project, "app")
        and not (project / "build/app_generated/net_model.cc").exists()
    )
    assert "later.a" in project.build(passes=False)
    # Nor does LTO keep an interpreter for a run of baked models.
    assert project.run("budget", "locate", "keep", "--check-flag=--brief") == ""
