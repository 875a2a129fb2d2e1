"""What the compiler refuses where no tree is named: an older TFLM, or another chip."""

import pytest

from budget import api
from budget.config import Overrides, load_config
from tests import op_models, trees
from tests.projects import CORTEX_M4, DOUBLE, chain, run
from tests.support import EXAMPLE_MODEL, needs_cross_compiler

pytestmark = needs_cross_compiler

ACCEPTED = {"kernels": "cmsis-nn", "ops": ("FULLY_CONNECTED.accept=per-channel",)}


def headers(folder, is_current):
    def header(guard, text):
        return f"#pragma once\n#define TENSORFLOW_LITE_MICRO_{guard}_H_\nnamespace tflite {{ {text} }}\n"

    method, field = ("void SetAlternateProfiler();", "bool is_per_channel;") if is_current else ("", "")
    files = {
        "micro_interpreter.h": header("MICRO_INTERPRETER", f"struct MicroInterpreter {{ {method} }};"),
        "kernels/fully_connected.h": header(
            "KERNELS_FULLY_CONNECTED", f"struct OpDataFullyConnected {{ {field} }};"
        ),
    }
    return trees.tree(folder, files)


def errors(folder, model, code="", *flags, is_current=False, include="arena", **settings):
    api.generate(load_config(None, Overrides(models=(model,), names=("net",), **settings)), folder)
    (folder / "main.cc").write_text(f'#include "net_{include}.h"\n{code}')
    paths = f"-I{headers(folder, is_current)}", f"-I{DOUBLE}"
    flags = *CORTEX_M4, "-std=c++11", "-Wall", "-Wextra", "-DTF_LITE_STATIC_MEMORY", "-fsyntax-only", *flags
    return run("arm-none-eabi-g++", *flags, *paths, "main.cc", cwd=folder).stdout


def test_per_channel_dense_layers_stop_both_headers(tmp_path):
    assert errors(tmp_path, EXAMPLE_MODEL, is_current=True, kernels="cmsis-nn", margin="0") == ""
    for header in ("arena", "resolver"):
        assert "_experimental_disable_per_channel" in errors(tmp_path, EXAMPLE_MODEL, include=header)


def test_an_older_tree_needs_the_bound(tmp_path):
    assert errors(tmp_path, EXAMPLE_MODEL, **ACCEPTED) == ""
    assert "may need 24000 bytes" in errors(tmp_path, EXAMPLE_MODEL, margin="0", **ACCEPTED)
    own = "alignas(16) char mine[NET_ARENA_MINIMUM]; NET_CHECK_ARENA(mine);"
    assert "may need 24000 bytes" in errors(tmp_path, EXAMPLE_MODEL, own, **ACCEPTED)


def test_an_lstm_needs_an_older_tree_to_be_named(tmp_path):
    model = op_models.CASES["lstm-int8-batch_major"]().save(tmp_path / "lstm.tflite")
    assert "earlier LSTM" in errors(tmp_path, model)
    assert errors(tmp_path, model, tflm=trees.tree(tmp_path / "named", trees.OF_2023)) == ""


def test_a_model_that_is_not_concerned_gets_no_test(tmp_path):
    assert errors(tmp_path, chain("RELU").save(tmp_path / "relu.tflite")) == ""
    assert "micro_interpreter.h" not in (tmp_path / "net_arena.h").read_text()


@pytest.mark.parametrize(
    ("settings", "macro", "fault"),
    [
        ({"board": "esp32"}, "CONFIG_IDF_TARGET_ESP32C3", ""),
        ({"board": "esp32"}, "CONFIG_IDF_TARGET_ESP32S3", "ESP-NN on the esp32."),
        ({"board": "esp32p4"}, "CONFIG_IDF_TARGET", "ESP-NN on the esp32p4."),
        ({"esp_nn": "ansi"}, "CONFIG_NN_OPTIMIZED", "plain C"),
    ],
)
def test_sdkconfig_must_select_the_same_code(tmp_path, settings, macro, fault):
    (tmp_path / "sdkconfig.h").write_text(f"#define {macro} 1\n")
    found = errors(tmp_path, chain("RELU").save(tmp_path / "relu.tflite"), "", "-fno-short-enums", **settings)
    assert fault in found and bool(found) == bool(fault)
