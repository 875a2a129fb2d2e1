"""Each example of another build: its life before budget, the change that adopts it, and its gate."""

import os
import time
from functools import partial

import pytest
import yaml

from tests.examples import builds
from tests.projects import chain
from tests.support import ROOT, needs_cross_compiler

pytestmark = needs_cross_compiler

BUILDS = {
    "scons": builds.scons,
    "make": builds.make,
    "cmake with ninja": partial(builds.cmake, generator="Ninja"),
    "cmake with make": partial(builds.cmake, generator="Unix Makefiles"),
    "platformio": builds.platformio,
}

AS_ESP_IDF = """
env.Append(PIOBUILDFILES=env.Clone().Object("$BUILD_DIR/listener.o", "$PROJECT_SRC_DIR/listener.cc"))
radio = env.Clone().Object("$BUILD_DIR/radio.o", "$PROJECT_DIR/components/radio/radio.cc")
env.Prepend(LIBS=env.StaticLibrary("$BUILD_DIR/radio", radio))
"""


@pytest.mark.parametrize("name", BUILDS)
def test_a_few_lines_bring_the_code_and_the_gate(tmp_path, name):
    example = BUILDS[name](tmp_path / "my firmware")

    # Without the marked lines and budget.yaml, it is a project that builds and knows nothing of budget.
    count, adopted = example.undo_adoption()
    assert 0 < count <= (6 if name == "make" else 5)
    (example / "budget.yaml").unlink()
    adopted[example / "../kws/main.cc"] = (example / "../kws/main.cc").read_text()
    example.write("../kws/main.cc", "int main() {}\n")
    if name.startswith("cmake"):
        example.run("cmake", "-B", "build")
    assert "budget" not in example.build().replace(str(tmp_path), "")
    assert example.find("firmware.elf")

    for path, text in adopted.items():
        path.write_text(text)
    assert "Within budget: 2 of 2 limits met" in example.build()
    program = example.find("firmware.elf")
    linked = program.stat().st_mtime_ns

    # A tighter limit fails, and goes on failing, though nothing is linked again.
    example.edit("budget.yaml", "flash: 64K", "flash: 16K")
    for _ in range(2):
        assert "FAILED: total Flash is" in example.build(passes=False)
    assert program.stat().st_mtime_ns == linked

    # A smaller model reaches the firmware, which then fits.
    model = chain("RELU")
    model.save(example / "../kws/kws.tflite")
    assert "Within budget" in example.build()
    assert model.bytes() in program.read_bytes()

    # So does a setting.
    example.edit("budget.yaml", "../kws/kws.tflite", "{path: ../kws/kws.tflite, arena: {size: 9K}}")
    assert "the arena has 9,216 B" in example.build()


def test_make_generates_only_when_it_must(tmp_path):
    example = builds.make(tmp_path)
    depfile, command = "build/budget.d", "budget generate"
    assert command in example.build(depfile)
    assert command not in example.build(depfile)

    example.edit("budget.yaml", "64K", "65K")  # which changes no generated file
    assert command in example.build(depfile)
    assert command not in example.build(depfile)

    (example / "build/kws_arena.h").unlink()
    example.build(depfile)
    assert (example / "build/kws_arena.h").exists()

    (example / "../kws/kws.tflite").rename(example / "new #1.tflite")
    example.edit("budget.yaml", "../kws/kws.tflite", "'new #1.tflite'")
    assert command in example.build(depfile)
    assert command not in example.build(depfile)

    tomorrow = time.time() + 86400
    os.utime(example / "new #1.tflite", (tomorrow, tomorrow))
    assert example.build(depfile).count(command) == 1

    example.edit("budget.yaml", "total: {flash: 65K, sram: 32K}", "model: {flash: 1K}")
    os.utime(example / "new #1.tflite")
    for _ in range(2):
        assert "FAILED: model Flash" in example.build(depfile, passes=False)


def test_platformio_uploads_nothing_that_is_over_budget(tmp_path):
    example = builds.platformio(tmp_path)
    example.write("lib/speech/speech.h", "")
    example.write("lib/speech/speech.cc", '#include "kws_model.h"\n')
    example.edit("platformio.ini", "build_flags", "lib_deps = speech\nbuild_flags")
    # As the espidf framework does it: with copies of the environment, made before any post: script runs.
    example.write("components/radio/radio.cc", '#include "kws_model.h"\n')
    example.write("../kws/listener.cc", '#include "kws_model.h"\n')
    example.edit("platform/builder/main.py", "elf = env.BuildProgram", f"{AS_ESP_IDF}elf = env.BuildProgram")
    output = example.build("--target", "upload")
    assert "listener.o" in output and "libradio.a" in output
    assert "libspeech.a" in output and "Uploading" in output
    example.edit("tflm_budget.py", "env, projenv)", 'env, projenv, BUDGET_LIMITS="total.flash=1K")')
    output = example.build("--target", "upload", passes=False)
    assert "FAILED: total Flash" in output and "Uploading" not in output


def test_the_pre_commit_hook_fails_while_the_code_is_stale(tmp_path):
    builds.require("git", "pre-commit")
    example = builds.Example(
        tmp_path, "pre-commit", "pre-commit", "run", PRE_COMMIT_HOME=str(tmp_path / "home")
    )
    example.run("git", "init")
    example.run("git", "add", ".")
    example.run("budget", "generate", "--out", "gen")
    assert "Passed" in example.build()
    chain("RELU").save(example / "../kws/kws.tflite")
    assert "gen/kws_resolver.h is stale" in example.build(passes=False)

    # The published hook is the same one, installed by pre-commit itself.
    example.run("pre-commit", "validate-manifest", ROOT / ".pre-commit-hooks.yaml")
    (published,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    (local,) = yaml.safe_load((example / ".pre-commit-config.yaml").read_text())["repos"][0]["hooks"]
    assert local["entry"] == f"{published['entry']} --out gen"
    assert all(published[key] == local[key] for key in ("always_run", "pass_filenames"))
    assert 0 < example.undo_adoption()[0] <= 5
