"""A library that does not suit the settings is refused in words that say which setting."""

import subprocess

import pytest

from budget.config.settings import Measuring
from budget.cores import CORES
from budget.emulate.library import build
from budget.errors import BudgetError
from budget.target import Target
from budget.tflm.tree import TflmTree
from tests.projects import DOUBLE
from tests.support import needs_cross_compiler

pytestmark = needs_cross_compiler

SOURCE = "enum E { A } e; float work(float x) { return x * x + e; }"


def recipe(library, core="cortex-m4f", **own):
    return build.Recipe(TflmTree.open(DOUBLE), library, CORES[core], Target(), True, Measuring(**own))


def link(folder, core, library_flags, source=SOURCE):
    def compile_to(name, text, flags):
        command = ["arm-none-eabi-gcc", *flags, "-xc", "-c", "-", "-o", folder / name]
        subprocess.run(command, input=text, text=True, check=True)
        return folder / name

    caller = "enum F { B } f; float work(float); int budget_start() { return work(f); }"
    objects = [compile_to("probe.o", caller, CORES[core].flags)]
    library = folder / "libtheirs.a"
    subprocess.run(
        ["arm-none-eabi-ar", "rc", library, compile_to("work.o", source, library_flags)], check=True
    )
    return build.link(recipe(library, core), objects, folder / "probe.elf")


def test_a_library_for_a_lesser_core_links(tmp_path):
    assert link(tmp_path, "cortex-m4", CORES["cortex-m0plus"].flags).is_file()


@pytest.mark.parametrize(
    ("core", "flags", "words"),
    [
        ("cortex-m4f", CORES["cortex-m4"].flags, "passes floats in another way"),
        ("cortex-m4f", (*CORES["cortex-m4f"].flags, "-fno-short-enums"), "4-byte enums.*--no-short-enums"),
        ("cortex-m0plus", CORES["cortex-m4"].flags, "needs Armv7E-M, which cortex-m0plus does not have"),
        ("cortex-m4", ("-mcpu=cortex-m4", "-mfloat-abi=softfp"), "needs a floating-point unit"),
        ("cortex-m33", CORES["cortex-m55"].flags, "needs Armv8.1-M"),
        ("cortex-m4", ("-mcpu=cortex-a7", "-mfloat-abi=soft"), "another architecture"),
    ],
)
def test_a_library_for_another_abi(tmp_path, core, flags, words):
    with pytest.raises(BudgetError, match=f"libtheirs.a: .*{words}"):
        link(tmp_path, core, flags)


def test_a_library_without_logging(tmp_path):
    source = "void MicroPrintf(); float work(float x) { MicroPrintf(); return x; }"
    with pytest.raises(BudgetError, match=r"are missing.*--no-logging.*\n  MicroPrintf"):
        link(tmp_path, "cortex-m4f", CORES["cortex-m4f"].flags, source)


def test_a_file_that_is_no_library(tmp_path):
    (tmp_path / "lib.a").write_bytes(b"\0text")
    with pytest.raises(BudgetError, match="not a library for 32-bit Arm"):
        build.link(recipe(tmp_path / "lib.a"), [], tmp_path / "probe.elf")


def test_a_missing_compiler_and_missing_headers(tmp_path):
    with pytest.raises(BudgetError, match="cannot find the compiler 'no-such-g"):
        build.build_probe(recipe(tmp_path / "lib.a", cxx="no-such-g++"), [()])
    with pytest.raises(
        BudgetError, match=r"does not compile with this tree. Build TFLM once.*\n.*No such file"
    ):
        build.build_probe(recipe(tmp_path / "lib.a"), [()])
