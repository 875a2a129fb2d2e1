"""Which macros, folders and library the settings call for."""

import shutil

import pytest

from budget.config import load_config
from budget.workflows.needs import build_needs
from tests.projects import CORTEX_M4, DOUBLE, run
from tests.support import needs_cross_compiler, needs_programs

STATIC = "TfLiteIntArrayGetSizeInBytes"


def needs(folder, text):
    (folder / "budget.yaml").write_text(f"board: stm32f411\n{text}\n")
    return build_needs(load_config(folder / "budget.yaml"))


def library(folder, name, *symbols, compiler=("arm-none-eabi-gcc", *CORTEX_M4)):
    shutil.copytree(DOUBLE, folder / "tflm", dirs_exist_ok=True)
    (folder / "lib.c").write_text("".join(f"void {symbol}(void) {{}}\n" for symbol in symbols))
    for command in ((*compiler, "-c", "lib.c"), ("arm-none-eabi-ar", "rcs", f"tflm/{name}", "lib.o")):
        assert not run(*command, cwd=folder).returncode
    return folder / "tflm" / name


@pytest.mark.parametrize(
    ("text", "defines"),
    [
        ("", ()),
        ("kernels: cmsis-nn", ("CMSIS_NN",)),
        ("tflm: {static_memory: on}", ("TF_LITE_STATIC_MEMORY",)),
        ("tflm: {static_memory: off}", ()),
        ("logging: off", ("TF_LITE_STRIP_ERROR_STRINGS",)),
    ],
)
def test_without_a_tree_there_are_only_the_stated_macros(tmp_path, text, defines):
    assert needs(tmp_path, text) == (defines, (), None)


@needs_cross_compiler
@pytest.mark.parametrize(
    ("symbols", "defines"),
    [
        ((STATIC, "arm_convolve_s8"), ("CMSIS_NN", "TF_LITE_STATIC_MEMORY")),
        ((STATIC, "TfLiteIntArrayCreate", "arm_convolve_s8"), ("CMSIS_NN",)),
        ((STATIC,), ("TF_LITE_STATIC_MEMORY",)),
    ],
)
def test_no_macro_goes_against_the_library(tmp_path, symbols, defines):
    file = library(tmp_path, "libtflm.a", *symbols)
    assert needs(tmp_path, "kernels: cmsis-nn\ntflm: {path: tflm}") == (defines, (tmp_path / "tflm",), file)


@needs_cross_compiler
@needs_programs("gcc")
def test_a_library_that_is_for_the_host_or_one_of_several_is_left_out(tmp_path):
    library(tmp_path, "libtflm.a", STATIC, compiler=["gcc"])
    assert needs(tmp_path, "tflm: {path: tflm}").library is None
    second = library(tmp_path, "libtflu.a", STATIC)
    assert needs(tmp_path, "tflm: {path: tflm}").library is None
    assert needs(tmp_path, "tflm: {path: tflm, library: tflm/libtflu.a}").library == second
