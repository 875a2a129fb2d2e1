"""Who owns code that is easy to give to the application."""

import pytest

from budget import api
from budget.config import load_config
from tests.maps import FLASH, TFLM, contributors, footprint_of, gnu_map, parts, section, sizes

INTERPRETER = (".text._ZN6tflite16MicroInterpreter6InvokeEv", 400, f"{TFLM}(micro_interpreter.o)")
CONV = (".text._ZN6tflite16Register_CONV_2DEv", 100, f"{TFLM}(conv.o)")


def advice(folder, *rows):
    (folder / "app.map").write_text(gnu_map(section(".text", FLASH, INTERPRETER, CONV, *rows)))
    return {each.kind: each for each in api.check(load_config(None), folder / "app.map").advice}


def test_a_kernel_without_its_registration_belongs_to_its_op(tmp_path):
    table = (".rodata._ZN6tflite9kAddTableE", 8000, f"{TFLM}(add.o)")
    footprint = footprint_of(tmp_path, section(".text", FLASH, INTERPRETER, CONV, table))
    assert parts(footprint, "kernels")["ADD"] == (8000, 0) and "ADD" not in footprint.ops
    assert advice(tmp_path, table)["unregistered-kernels"].flash == 8000


def test_a_vendors_kernels_are_not_taken_for_the_cmsis_nn_that_they_fall_back_on(tmp_path):
    own = (".text.sli_mvp_ml_conv2d_s8", 3000, "sl_mvp_ml_conv2d.o")
    fallback = (".text.arm_convolve_s8", 2000, f"{TFLM}(arm_convolve_s8.o)")
    footprint = footprint_of(tmp_path, section(".text", FLASH, INTERPRETER, CONV, fallback, own))
    assert footprint.kernels == "vendor" and sizes(footprint)["kernels"] == (5100, 0)


def test_an_accelerators_library_is_kernel_code(tmp_path):
    microcode = (".rodata.microcode", 30_000, "lib/libNeutronFirmware.a(microcode.o)")
    footprint = footprint_of(tmp_path, section(".text", FLASH, INTERPRETER, CONV, microcode))
    assert sizes(footprint)["kernels"] == (30_100, 0)


def test_the_demangler_is_named(tmp_path):
    demangler = (".text.d_print_comp", 20_000, "lib/libstdc++.a(cp-demangle.o)")
    assert advice(tmp_path, demangler)["demangler"].flash == 20_000
    assert "demangler" not in advice(tmp_path)


def test_provide_is_no_symbol(tmp_path):
    text = section(".text", FLASH, (".text", 64, "main.o", "PROVIDE (__start, .)"))
    assert all(
        "PROVIDE" not in row.symbol for row in contributors(footprint_of(tmp_path, text), "application")
    )


@pytest.mark.parametrize("order", [1, -1])
def test_strings_that_two_files_share_do_not_move_with_the_order(tmp_path, order):
    first, second = ["main.o", f"{TFLM}(micro_interpreter.o)"][::order]
    rows = section(".rodata", FLASH + 500, (".rodata.str1.1", 3000, first), (".rodata.str1.1", 0, second))
    rows += f"{'':29}0xbb8 (size before relaxing)\n"
    footprint = footprint_of(tmp_path, section(".text", FLASH, INTERPRETER, CONV), rows)
    assert sizes(footprint)["interpreter"] == (3400, 0)


def test_a_c_file_that_is_named_like_a_kernel_is_not_one(tmp_path):
    window = (".text.WindowProcessSamples", 200, f"{TFLM}(window.c.obj)")
    assert "unregistered-kernels" not in advice(tmp_path, window)


def test_a_kernels_helpers_belong_to_its_op_where_the_linker_dropped_nothing(tmp_path):
    helper = (".text._ZN6tflite18CalculateOpDataAddEv", 600, f"{TFLM}(add_common.o)")
    routine = (".text.arm_elementwise_add_s8", 400, f"{TFLM}(arm_elementwise_add_s8.o)")
    window = (".text.WindowProcessSamples", 200, f"{TFLM}(window.c.obj)")
    footprint = footprint_of(tmp_path, section(".text", FLASH, INTERPRETER, CONV, helper, routine, window))
    assert parts(footprint, "kernels") == {"ADD": (1000, 0), "(shared)": (200, 0), "CONV_2D": (100, 0)}
