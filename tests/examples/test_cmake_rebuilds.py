"""What a second CMake build runs, and which reports it leaves."""

import shutil

import pytest

from tests.examples.builds import SMALL_CONFIG, SmallCMake
from tests.projects import MAIN, chain
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

GATE = {"Checking"}
PROGRAM = "add_executable(fw main.cc)\nbudget_sources(fw)\nbudget_check(fw)\n"
WITH_LIBRARY = """
    add_library(app STATIC main.cc)
    add_executable(fw empty.cc)
    target_link_libraries(fw app)
    budget_sources(app)
    budget_check(fw OPTIONS --baseline main.json --format "html=${CMAKE_BINARY_DIR}/fw.html")
"""


# With a $ in its path, CMake gives Ninja the wrong name for a depfile, and the steps run in every build.
@pytest.mark.parametrize(("generator", "more"), [("Ninja", ""), ("Unix Makefiles", " $x")])
def test_the_gate_runs_only_when_it_must(tmp_path, generator, more):
    project = SmallCMake(tmp_path / f"a%2Fb, größe [1]{more}", generator, WITH_LIBRARY)
    reports = [project / "build/fw.report.json", project / "build/fw.html"]
    project.write("empty.cc", "")
    project.configure()
    project.build("--target", "fw")
    project.run("budget", "check", "build/fw.map", "--format", "json=main.json")
    assert project.steps() == GATE
    reports[1].unlink()
    assert not project.steps() and all(report.exists() for report in reports)

    (project / "main.json").touch()
    assert project.steps() == GATE

    project.write("main.cc", "a mistake")
    assert not project.steps(passes=False) and not any(report.exists() for report in reports)
    project.write("main.cc", MAIN)

    # The model's step fails, in the library, and its report takes the place of the program's.
    project.write("budget.yaml", SMALL_CONFIG.replace("total: {flash: 60K", "model: {flash: 1"))
    for _ in range(2):
        assert project.steps(passes=False) == {"Generating the"}
        assert project.report(reports[0])["ok"] is False and not reports[1].exists()

    # A file that is no longer read may go.
    (project / "net.tflite").unlink()
    chain("TANH").save(project / "new.tflite")
    project.write("budget.yaml", SMALL_CONFIG.replace("net.tflite", "new.tflite"))
    assert project.steps() >= GATE
    assert not project.steps() and project.report(reports[0])["ok"]

    model = chain("RELU")
    model.save(project / "new.tflite")
    assert project.steps() == {"Generating the", *GATE}
    assert model.bytes() in (project / "build/fw").read_bytes()

    project.write("budget.yaml", "limtis:")
    assert not project.steps(passes=False) and not any(report.exists() for report in reports)


VARIANTS = "variants:\n  debug:\n    limits: {total: {flash: 100}}\n  release:\n    kernels: cmsis-nn\n"


def test_the_build_type_chooses_the_variant(tmp_path):
    project = SmallCMake(tmp_path, "Ninja", PROGRAM)
    project.write("budget.yaml", SMALL_CONFIG + VARIANTS)
    project.configure("-DCMAKE_BUILD_TYPE=Debug")
    assert "FAILED: total Flash" in project.build(passes=False)
    assert project.report("build/fw.report.json")["setup"]["variant"] == "debug"


def test_each_configuration_has_its_own_variant(tmp_path):
    project = SmallCMake(tmp_path, "Ninja Multi-Config", PROGRAM)
    project.write("budget.yaml", SMALL_CONFIG + VARIANTS.replace("100", "50K"))
    project.configure("-DCMAKE_CONFIGURATION_TYPES=Release;MinSizeRel")
    for configuration, variant in (("Release", "release"), ("MinSizeRel", None)):
        output = project.build("--config", configuration, "--verbose")
        assert ("-DCMSIS_NN" in output) == ("fw_generated/Release" in output) == bool(variant)
        assert project.report("build/fw.report.json")["setup"].get("variant") == variant
    assert not project.steps("--config", "Release")
    assert project.report("build/fw.report.json")["setup"]["variant"] == "release"


@pytest.mark.parametrize("name", ["v1;final", "v[1"])
def test_a_path_that_cmake_cannot_hold_is_named(tmp_path, name):
    project = SmallCMake(
        tmp_path, "Ninja", f"add_executable(fw main.cc)\nbudget_check(fw REPORT [==[{name}]==])"
    )
    assert f"build/{name}: CMake cannot use" in project.configure(passes=False)


def test_a_missing_command_is_named(tmp_path):
    project = SmallCMake(tmp_path, "Ninja", PROGRAM)
    for program in ("cmake", "ninja", "arm-none-eabi-g++"):
        project.write("bin/empty", "")
        (project / "bin" / program).symlink_to(shutil.which(program, path=project.environment["PATH"]))
    project.environment["PATH"] = str(project / "bin")
    output = project.configure("-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF", passes=False)
    assert "The command 'budget' was not found" in output
    assert "'budget' is not at /moved/budget" in project.configure(
        "-DBUDGET_EXECUTABLE=/moved/budget", passes=False
    )
