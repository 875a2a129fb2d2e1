"""The builders of generated code, and how they take their settings."""

import sys
from pathlib import Path

import pytest

from tests import trees
from tests.projects import CONFIG, DOUBLE, Project, chain, run


def test_importing_the_package_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import budget; print(set(sys.modules) - before)"
    assert run(sys.executable, "-c", code).stdout == "{'budget'}\n"


def test_each_builder_makes_its_own_files_for_every_model(tmp_path):
    script = """
        for builder in ("TflmSources", "TflmResolver", "TflmArena", "TflmModel"):
            getattr(env, builder)(builder)
    """
    project = Project.small(tmp_path, script, "models: {a: net.tflite, b: other.tflite}\n")
    chain("TANH").save(project / "other.tflite")
    project.scons("-j4")
    suffixes = {
        "TflmResolver": ["resolver.h"],
        "TflmArena": ["arena.h"],
        "TflmModel": ["model.h", "model.cc"],
    }
    suffixes["TflmSources"] = [suffix for some in suffixes.values() for suffix in some]
    for folder, some in suffixes.items():
        expected = {f"{model}_{suffix}" for model in "ab" for suffix in some}
        assert {path.name for path in (project / folder).iterdir()} == expected
    chain("RELU").save(project / "other.tflite")
    assert {Path(step).name[0] for step in project.steps()} == {"b"}


def test_a_model_can_be_the_product_of_another_step(tmp_path):
    script = """
        model = env.Command("made/later.tflite", "net.tflite", Copy("$TARGET", "$SOURCE"))
        Default(env.TflmResolver("gen", model))
    """
    project = Project.small(tmp_path, script)
    project.scons()
    assert "namespace later" in (project / "gen/later_resolver.h").read_text()


def test_variables_override_the_file_and_are_tracked(tmp_path):
    script = 'env.TflmResolver("gen", BUDGET_KERNELS="cmsis-nn", BUDGET_SPECIALISE=ARGUMENTS.get("special"))'
    project = Project.small(tmp_path, script)
    chain("SOFTMAX", type="int8").save(project / "net.tflite")
    project.scons()
    assert "Register_SOFTMAX_INT8" in (project / "gen/net_resolver.h").read_text()
    project.scons("special=no")
    assert "AddSoftmax()" in (project / "gen/net_resolver.h").read_text()


def test_the_users_resolver_header_is_a_dependency(tmp_path):
    header = "tflm/tensorflow/lite/micro/micro_mutable_op_resolver.h"
    project = Project.small(tmp_path, 'env.TflmResolver("gen")', CONFIG + "tflm: {path: tflm}\n")
    project.write(header, (DOUBLE / header.removeprefix("tflm/")).read_text())
    project.scons()
    project.edit(header, "AddRelu", "AddOther")
    assert "this TFLM has no AddRelu" in project.scons(status=2)


def test_a_dry_run_writes_nothing(tmp_path):
    project = Project.small(tmp_path, 'env.TflmSources("gen")')
    before = set(tmp_path.iterdir())
    assert len(project.steps("-n")) == 3
    assert set(tmp_path.iterdir()) - before <= {tmp_path / ".sconsign.dblite"}


@pytest.mark.parametrize(
    ("call", "config", "message"),
    [
        ('"gen", BUDGET_BORAD="x"', CONFIG, "Did you mean 'BUDGET_BOARD'?"),
        ('"gen", BUDGET_BOARD=["a", "b"]', CONFIG, "BUDGET_BOARD has 2 values"),
        ('"gen", BUDGET_CONFIG="gone.yaml"', CONFIG, "gone.yaml: cannot read"),
        ('"gen"', CONFIG + "limts: {}\n", "Did you mean 'limits'?"),
        ('"gen"', "board: stm32f411\n", "there is no model"),
        ('"gen", "gone.tflite"', CONFIG, "gone.tflite: cannot find the model"),
        ('"gen", "main.cc"', CONFIG, "main.cc: "),
        ('"gen", BUDGET_MODELS="."', CONFIG, "this is a folder"),
        ('"gen/ops.h"', CONFIG, "Give the folder"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_no_file(tmp_path, call, config, message):
    project = Project.small(tmp_path, f"env.TflmSources({call})", config)
    assert project.scons(status=2).count(message) == 1
    assert not list(tmp_path.glob("gen/*"))


def test_a_change_of_the_esp_idf_project_is_noticed(tmp_path):
    project = Project.small(tmp_path, 'env.TflmArena("gen")', "models: {net: net.tflite}\n")
    project.scons()
    trees.esp_project(tmp_path)
    project.scons()
    assert "ESP-NN (1.1.2, esp32s3)" in (project / "gen/net_arena.h").read_text()


def test_every_dependency_answers_as_a_file_does(tmp_path):
    """RT-Thread's `--target=cmake` walks them so."""
    script = """
        def walk(node):
            print("suffix", node.rfile().abspath.rsplit(".", 1)[1])
            for child in node.all_children():
                walk(child)
        walk(env.TflmArena("gen")[0])
    """
    assert "suffix settings" in Project.small(tmp_path, script).scons()
