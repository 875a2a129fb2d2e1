"""The wheel, installed in a new environment that cannot see this checkout."""

import os
import shutil
import sys
import sysconfig
import venv
import zipfile
from importlib.metadata import Distribution, distribution
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.examples import builds
from tests.projects import run
from tests.support import ROOT, needs_cross_compiler

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check", "--no-cache-dir")
OFFLINE = ("--no-deps", "--no-index")

SCRIPT = """
import sys
from pathlib import Path

import budget
from budget import api
from budget.config import Overrides, load_config
from budget.report import render

assert Path(budget.__file__).is_relative_to(sys.prefix), budget.__file__
config = load_config("budget.yaml", Overrides(board="nrf52840"))
assert "<script" in render(api.plan(config), "html")  # the boards, the forecast tables and the page's assets
report = api.check(config, "build/firmware.map")
assert report.total and report.total.flash > 0
"""
TYPED = """
from budget import api
from budget.config import load_config

verdict: str = api.check(load_config("budget.yaml"), "firmware.map").ok
"""


def succeed(*command, **settings):
    done = run(*command, **settings)
    assert done.returncode == 0, done.stdout
    return done.stdout


def lend(requirements, site):
    """Link what the wheel declares that it needs, and nothing else, so that no download is called for."""
    for requirement in map(Requirement, requirements or ()):
        if requirement.marker and not requirement.marker.evaluate({"extra": ""}):
            continue
        package = distribution(requirement.name)
        for name in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / name).exists():
                (site / name).symlink_to(package.locate_file(name))
        lend(package.requires, site)


@pytest.fixture
def installed(tmp_path):
    """The folder of the new environment's commands."""
    source, prefix = tmp_path / "source", tmp_path / "new environment"
    # A copy, since setuptools builds in place and would pack what an earlier build left there.
    shutil.copytree(ROOT / "budget", source / "budget", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    succeed(*PIP, "wheel", *OFFLINE, "--no-build-isolation", "--wheel-dir", tmp_path, source)
    (wheel,) = tmp_path.glob("*.whl")
    files = {path.relative_to(source).as_posix() for path in (source / "budget").rglob("*") if path.is_file()}
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == files
    shutil.rmtree(source)

    venv.create(prefix, symlinks=os.name != "nt")
    folders = sysconfig.get_paths("venv", {"base": prefix, "platbase": prefix})
    commands, site = Path(folders["scripts"]), Path(folders["purelib"])
    succeed(*PIP, "--python", prefix, "install", *OFFLINE, wheel, PYTHONPATH="")
    (package,) = Distribution.discover(name="tflm-budget", path=[str(site)])
    lend(package.requires, site)
    return commands


@needs_cross_compiler
def test_the_wheel_holds_every_file_and_works_anywhere(installed, tmp_path):
    python = shutil.which("python", path=installed)
    search = os.pathsep.join((str(installed), os.environ["PATH"]))
    example = builds.Example(tmp_path, "scons", python, "-m", "SCons", "-Q", PATH=search, PYTHONPATH="")
    assert "Within budget" in example.build()

    for name in ("cmake", "schema"):
        path = Path(example.run("budget", "locate", name).strip())
        assert path.is_file() and path.is_relative_to(installed.parent.resolve())
    for name, file in (("zephyr", "zephyr/module.yml"), ("esp-idf", "project_include.cmake")):
        folder = Path(example.run("budget", "locate", name).strip())
        assert folder.is_relative_to(installed.parent.resolve())
        assert all((folder / each).is_file() for each in (file, "CMakeLists.txt", "Kconfig"))
    # The CMake module takes the command that was installed with it, whatever PATH has.
    builds.require("cmake")
    module = example.run("budget", "locate", "cmake").strip()
    example.write("which.cmake", f'include("{module}")\nmessage("${{BUDGET_EXECUTABLE}}")')
    found = succeed("cmake", "-P", example / "which.cmake", PATH=builds.SEARCH_PATH)
    assert Path(found.strip()).parent == installed.resolve()
    (example / "budget.yaml").unlink()
    assert "Within budget" in example.run("budget", "init", "--model", "../kws/kws.tflite")

    example.write("script.py", SCRIPT)
    example.run(python, "script.py")
    example.write("typed.py", TYPED)
    output = example.run(
        sys.executable, "-m", "mypy", "--python-executable", python, "typed.py", passes=False
    )
    assert output.count("error:") == 1 and 'expression has type "bool", variable has type "str"' in output
