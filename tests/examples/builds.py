"""The examples of other builds, each in a copy of its own, and the commands that build them."""

import json
import os
import shutil
import sys
import textwrap
import time
from pathlib import Path

import pytest

from budget.installed import FILES
from tests.projects import CONFIG, LINKER_SCRIPT, MAIN, Project, chain, run
from tests.support import ROOT

MARK = "  # budget"
SEARCH_PATH = os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"]))

# The compiler is taken on trust, which saves most of the time that CMake takes to configure.
CROSS_CMAKE = """
cmake_minimum_required(VERSION 3.20)
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_CXX_COMPILER_FORCED ON)
set(CMAKE_CXX_FLAGS "-mcpu=cortex-m4 -mthumb -fdata-sections -fno-exceptions")
project(fw CXX)
configure_file(link.ld link.ld COPYONLY)
add_link_options(-nostdlib -Tlink.ld)
"""
INCLUDE = f'include("{FILES["cmake"].as_posix()}")\n'
SMALL_CONFIG = f"{CONFIG}limits: {{total: {{flash: 60K}}}}\n"


def require(*programs):
    for program in programs:
        if not shutil.which(program, path=SEARCH_PATH) and not os.environ.get("CI"):
            pytest.skip(f"{program} is not on PATH")


class Example(Project):
    """examples/<name>, beside the firmware that the examples share."""

    def __init__(self, top, name, *command, **environment):
        litter = shutil.ignore_patterns("build", "gen", ".pio", ".sconsign*", "__pycache__")
        for folder in ("kws", name):
            shutil.copytree(ROOT / "examples" / folder, top / folder, ignore=litter)
        super().__init__(top / name)
        self.command, self.environment = command, {"PATH": SEARCH_PATH, **environment}

    def run(self, *command, passes=True):
        done = run(*command, cwd=self.folder, **self.environment)
        assert (done.returncode == 0) == passes, done.stdout
        assert "Traceback" not in done.stdout, done.stdout
        return done.stdout

    def build(self, *arguments, passes=True):
        output = self.run(*self.command, *arguments, passes=passes)
        time.sleep(0.02)  # an edit within the same tick of the file system's clock would not look newer
        return output

    def find(self, name):
        (path,) = self.folder.rglob(name)
        return path

    def undo_adoption(self):
        """Take the marked lines out. Returns how many they were, and the files as they were before."""
        texts = {path: path.read_text() for path in self.folder.iterdir() if path.is_file()}
        count = 0
        for path, text in texts.items():
            kept = [line for line in text.splitlines() if not line.endswith(MARK)]
            count += len(text.splitlines()) - len(kept)
            path.write_text("".join(f"{line}\n" for line in kept))
        return count, texts


class SmallCMake(Example):
    """A CMake project with one small model, called net. `script` comes after the module."""

    def __init__(self, folder, generator, script, head=CROSS_CMAKE + INCLUDE):
        require("cmake", "ninja" if "Ninja" in generator else "make")
        Project.__init__(self, folder)
        self.command = ("cmake", "--build", "build")
        self.environment = {"PATH": SEARCH_PATH, "CMAKE_GENERATOR": generator}
        self.write("CMakeLists.txt", head + textwrap.dedent(script))
        for name, text in (("budget.yaml", SMALL_CONFIG), ("link.ld", LINKER_SCRIPT), ("main.cc", MAIN)):
            self.write(name, text)
        chain("RELU").save(folder / "net.tflite")

    def configure(self, *arguments, passes=True):
        """What CMake prints, on one line: it wraps its messages."""
        return " ".join(self.run("cmake", "-B", "build", *arguments, passes=passes).split())

    def steps(self, *arguments, passes=True):
        """The steps of a build that start Python."""
        output = self.build(*arguments, passes=passes)
        return {word for word in ("Generating the", "Checking") if word in output}


def scons(top):
    return Example(top, "scons", "scons", "-Q")


def make(top):
    require("make")
    return Example(top, "make", "make")


def cmake(top, generator):
    require("cmake", "ninja" if generator == "Ninja" else "make")
    return Example(top, "cmake", "cmake", "--build", "build", CMAKE_GENERATOR=generator)


def platformio(top):
    """With its own home, no telemetry, and this environment's SCons in place of the one it would download."""
    require("pio")
    home = top / "platformio home"
    tool = home / "packages" / "tool-scons"
    tool.mkdir(parents=True)
    from platformio.dependencies import get_core_dependencies

    package = {"name": "tool-scons", "version": get_core_dependencies()["tool-scons"].lstrip("~^")}
    spec = {"owner": "platformio", "name": "tool-scons"}
    (tool / "package.json").write_text(json.dumps(package))
    (tool / ".piopm").write_text(json.dumps({**package, "type": "tool", "spec": spec}))
    (tool / "scons.py").write_text("import SCons.Script\n\nSCons.Script.main()\n")
    return Example(
        *(top, "platformio", "pio", "run"),
        PLATFORMIO_CORE_DIR=str(home),
        PLATFORMIO_SETTING_ENABLE_TELEMETRY="false",
        PLATFORMIO_DISABLE_UPGRADE_CHECK="true",
    )
