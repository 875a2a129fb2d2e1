"""What the tool gives the compiler and the linker, with real scons and a small library."""

import json
import shutil

import pytest

from tests.projects import CONFIG, CORTEX_M4, DOUBLE, Project, chain, run
from tests.shrink.models import fan
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

TWO_LINES = 'env.BudgetedProgram("app", ["main.cc", env.TflmSources("gen")])\n'
ODD = "5%,$HOME#a;(b)[c]"


def command_for(output, target):
    return next(line for line in output.splitlines() if f"-o {target} " in line)


def verbose(project, *arguments):
    project.edit("SConstruct", 'CXXCOMSTR="Compiling $TARGET", LINKCOMSTR="Linking $TARGET",', "")
    return project.scons(*arguments)


def build_library(project, path, value):
    project.write("lib.c", f"int TfLiteIntArrayGetSizeInBytes(int n) {{ return n + {value}; }}\n")
    (project / path).parent.mkdir(parents=True, exist_ok=True)
    assert not run("arm-none-eabi-gcc", *CORTEX_M4, "-c", "lib.c", cwd=project.folder).returncode
    assert not run("arm-none-eabi-ar", "rcs", project / path, project / "lib.o").returncode


def with_tree(folder, tree, script=TWO_LINES):
    """A project whose code includes a header of the tree, and calls its library."""
    project = Project.small(
        folder, script, f"{CONFIG}tflm: {{path: {json.dumps(tree)}}}\naccept: [kernels-unseen]"
    )
    shutil.copytree(DOUBLE, project / tree)
    call = '#include "tensorflow/lite/c/common.h"\nextern "C" int TfLiteIntArrayGetSizeInBytes(int);\n'
    project.edit(
        "main.cc", "int main() { return", f"{call}int main() {{ return TfLiteIntArrayGetSizeInBytes(1) +"
    )
    return project


def test_the_macro_goes_to_each_file_that_does_not_settle_it_itself(tmp_path):
    script = """
        env["CPPFLAGS"] = "-Wall -Werror"
        env.TflmSources("gen")
        env.Object("plain", "main.cc")
        env.Object("other", "main.cc", CPPDEFINES=["OTHER"])
        env.Object("own", "main.cc", CPPDEFINES={"CMSIS_NN": 2})
        env.Object("without", "main.cc", CXXFLAGS="-UCMSIS_NN")
        env.Object("host", "main.cc", CPPDEFINES=["NET_SKIP_TARGET_CHECK"])
    """
    output = verbose(Project.small(tmp_path, script, f"{CONFIG}kernels: cmsis-nn\n"), "-n")
    words = {
        name: command_for(output, f"{name}.o").split()
        for name in ("plain", "other", "own", "without", "host")
    }
    assert [name for name in words if "-DCMSIS_NN" in words[name]] == ["plain", "other"]
    assert "TF_LITE_STATIC_MEMORY" not in output  # which is only assumed


@pytest.mark.parametrize("tree", ["tflm", f"#{ODD}"])
def test_a_named_tree_gives_its_headers_and_its_library(tmp_path, tree):
    project = with_tree(tmp_path, tree)
    assert "TF_LITE_STATIC_MEMORY" in project.scons(status=2)

    # The library shows that it was built with that macro.
    build_library(project, f"{tree}/gen/libtflm.a", 1)
    assert "Linking app.unchecked.elf" in project.steps()
    assert not project.steps()
    build_library(project, f"{tree}/gen/libtflm.a", 2)
    project.edit(f"{tree}/tensorflow/lite/c/common.h", "\n", "\n\n")
    assert {"Compiling main.o", "Linking app.unchecked.elf"} <= project.steps()


def test_the_projects_own_library_comes_first_and_the_toolchains_follow(tmp_path):
    script = f'{TWO_LINES}env.Append(LIBS=[File("mine.a"), "m"])'
    project = with_tree(tmp_path, "tflm", script)
    build_library(project, "tflm/libtflm.a", 1)
    build_library(project, "mine.a", 2)
    assert command_for(verbose(project), "app.unchecked.elf").endswith("mine.a -lm tflm/libtflm.a -lm")


def test_odd_names_of_the_project_the_model_and_the_output(tmp_path):
    script = 'env.BudgetedProgram("5,a#[b]/app", ["main.cc", env.TflmSources("5%,a#[b]/gen")])'
    project = Project.small(
        tmp_path / ODD, script, CONFIG.replace("net.tflite", json.dumps(f"#{ODD}.tflite"))
    )
    (project / "net.tflite").rename(project / f"#{ODD}.tflite")
    project.scons()
    assert project.report("5,a#[b]/report.json")["ok"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ('env.BudgetedProgram("5%/app", "main.cc")', "5%/app.map: GNU ld cannot write a map with '%'"),
        ('env.TflmSources("a;b")', "a;b: SCons cannot pass a path with ';'"),
        ('env.BudgetedProgram("a$$b/app", "main.cc")', "a$b/app.map: SCons cannot pass a path with '$'"),
    ],
)
def test_a_folder_that_scons_cannot_build_in_is_refused(tmp_path, call, words):
    assert words in Project.small(tmp_path, call).scons(status=2)


def test_generated_options_reach_a_link_through_its_libraries_and_a_string_of_flags(tmp_path):
    script = """
        env["LINKFLAGS"] = " ".join(env["LINKFLAGS"])
        code = [file for file in env.TflmSources("gen") if file.suffix == ".cc"]
        env.Program("app", "main.cc", LIBS=env.StaticLibrary("models", code))
        env.Program("other", "main.cc")
    """
    project = Project.small(tmp_path, script, f"{CONFIG}kernels: cmsis-nn\nspecialise: shapes\n")
    chain("SOFTMAX", type="int8").save(project / "net.tflite")
    output = verbose(project, "-n")
    assert " -T link.ld @gen/budget_routines.rsp " in command_for(output, "app.elf")
    assert "@" not in command_for(output, "other.elf")


def test_a_clean_build_parses_and_shrinks_a_model_once(tmp_path):
    counting = """
from budget.model.flatbuffer import _Decoder
from budget.shrink.steps import _Run
for kind, name in ((_Decoder, "graph"), (_Run, "result")):
    def counted(*arguments, name=name, method=getattr(kind, name)):
        print(f"<{name}>")
        return method(*arguments)
    setattr(kind, name, counted)
"""
    config = CONFIG.replace("net.tflite", "net.tflite, shrink: true")
    project = Project.small(tmp_path, counting + TWO_LINES, config)
    fan().save(project / "net.tflite")
    output = project.scons("-j4")
    assert (output.count("<graph>"), output.count("<result>")) == (1, 1)
