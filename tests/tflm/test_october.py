"""TFLM of October 2026, which is in tflite::micro, and trees and links that are newer still."""

import re
from pathlib import Path

import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.target import DECEMBER_2024, OCTOBER_2026, Quirk
from tests import trees
from tests.maps import FLASH, TFLM, gnu_map, kws_map, section
from tests.projects import run
from tests.support import EXAMPLE_MODEL, needs_programs

AUGUST, OCTOBER = 22_832, 22_848  # the example's minimum with CMSIS-NN, on real libraries
DENSE = "TfLiteFusedActivation a; TfLiteFormat w; bool keep; bool asymmetric; TfLiteType bias;"
SPEC = "const void* quant_spec; int quant_spec_size;"
RESOLVER = trees.CURRENT["micro_mutable_op_resolver.h"]


def options(dense, conv="int a; int b;"):
    return (
        f"typedef struct {{ {conv} }} TfLiteConvParams;\n"
        f"typedef struct {{ {dense} }} TfLiteFullyConnectedParams;"
    )


MOVED = trees.CURRENT | {
    "micro_mutable_op_resolver.h": (
        f"// Copyright 2026 The TensorFlow Authors\nnamespace tflite {{\nnamespace micro {{{RESOLVER}"
    ),
    "micro_common.h": "typedef struct TfLiteTensor {} TfLiteTensor;",
    "builtin_op_data.h": options(DENSE + SPEC),
    "kernels/internal/common.cc": ";",
}


def settings(**flags):
    return load_config(None, Overrides(models=(EXAMPLE_MODEL,), kernels="cmsis-nn", **flags))


def kinds(report):
    return [item.kind for item in report.unverified]


@pytest.mark.parametrize(
    ("files", "release", "minimum"),
    [
        (trees.CURRENT, DECEMBER_2024, AUGUST),
        (MOVED, OCTOBER_2026, OCTOBER),
        (MOVED | {"kernels/conv.h": ";"}, OCTOBER_2026, OCTOBER),
        (trees.CURRENT | {"kernels/internal/common.cc": ";"}, OCTOBER_2026, OCTOBER),
        (trees.CURRENT | {"c/builtin_op_data.h": options(DENSE + SPEC)}, OCTOBER_2026, OCTOBER),
    ],
)
def test_the_tree_says_which_release_it_is(tmp_path, files, release, minimum):
    report = api.arena(settings(tflm=trees.tree(tmp_path, files)))
    assert (report.setup.target.release, report.models[0].arena.minimum) == (release, minimum)
    assert kinds(report) == []


def test_with_no_tree_the_figure_is_the_newest():
    assert api.arena(settings()).models[0].arena.minimum == OCTOBER


def test_the_moved_structures_ignore_static_memory(tmp_path):
    moved = settings(tflm=trees.tree(tmp_path, MOVED), static_memory=False)
    assert api.arena(moved).models[0].arena.minimum == OCTOBER
    assert api.arena(settings(static_memory=False)).models[0].arena.minimum > OCTOBER


@pytest.mark.parametrize(
    "sign",
    [
        {"micro_mutable_op_resolver.h": MOVED["micro_mutable_op_resolver.h"] + "TfLiteStatus AddGelu() {"},
        {"micro_allocator.h": "/* Copyright 2027 The TensorFlow Authors. */"},
        {"builtin_op_data.h": options(f"{DENSE} {SPEC} int more;")},
        {"builtin_op_data.h": options(DENSE + SPEC, conv="int a;" * 8)},
        {"kernels/support/helpers.h": ";"},
    ],
)
def test_a_newer_tree_is_a_doubt_and_no_fork(tmp_path, sign):
    report = api.arena(settings(tflm=trees.tree(tmp_path, MOVED | sign)))
    (doubt,) = report.unverified
    assert report.models[0].arena.minimum == OCTOBER and Quirk.FORK not in report.setup.target.quirks
    assert doubt.kind == "tflm-version" and "newer" in doubt.fault


def renamed(text, namespace):
    return text.replace("_ZN6tflite", f"_ZN6tflite{len(namespace)}{namespace}")


def flash(report):
    return {row.name: row.flash for row in report.components}


def test_a_moved_link_has_the_same_components_and_the_newest_figure(tmp_path):
    old = kws_map(tmp_path / "old.map")
    old.write_text(old.read_text() + "SetAlternateProfiler\n")
    (tmp_path / "new.map").write_text(renamed(old.read_text(), "micro"))
    before, after = (api.check(settings(), tmp_path / name) for name in ("old.map", "new.map"))
    assert flash(before) == flash(after) and kinds(before) == kinds(after)
    assert [report.models[0].arena.minimum for report in (before, after)] == [AUGUST, OCTOBER]


def test_a_link_that_is_not_recognised_is_a_doubt_and_fails_a_limit(tmp_path):
    rows = [
        (".text._ZN11flatbuffers5Table8GetFieldEv", 40, "main.o"),
        (".text._ZN6litert16MicroInterpreter6InvokeEv", 4000, "engine.o"),
        (".text._ZN6litert14MicroAllocator6CreateEPhj", 7000, "engine.o"),
    ]
    for more in ([], [(".text.arm_convolve_s8", 9000, f"{TFLM}(arm_convolve_s8.o)")]):
        (tmp_path / "app.map").write_text(gnu_map(section(".text", FLASH, *rows, *more)))
        doubted = api.check(load_config(None), tmp_path / "app.map")
        assert doubted.ok and "tflm-version" in kinds(doubted)
        for limit in ("allocator.flash=4K", "interpreter.flash=1M", "tflm.flash=1M"):
            config = load_config(None, Overrides(limits=(limit,), accept=("tflm-version",)))
            assert [cause.kind for cause in api.check(config, tmp_path / "app.map").causes] == ["limit"]


STRUCTURES = """
typedef enum { kNoType } TfLiteType;
typedef struct { char bytes[%(tensor)d]; } TfLiteTensor;
typedef struct { char bytes[28]; } TfLiteNode;
typedef struct { char bytes[12]; } TfLiteEvalTensor;
"""
OPTIONS = """
typedef struct { char bytes[28]; } TfLiteConvParams, TfLiteDepthwiseConvParams;
typedef struct { char bytes[%(dense)d]; } TfLiteFullyConnectedParams;
typedef struct { char bytes[4]; } TfLitePoolParams, TfLiteSoftmaxParams;
"""
PLACES = {
    "old": {"c/common.h": STRUCTURES, "c/builtin_op_data.h": OPTIONS},
    "moved": {"micro/c/common.h": STRUCTURES, "micro/c/builtin_op_data.h": OPTIONS},
    "newest": {"micro/builtin_op_data.h": STRUCTURES + OPTIONS},
}


@needs_programs("arm-none-eabi-gcc", "clang")
@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    "compiler",
    [
        "arm-none-eabi-gcc -xc",
        "arm-none-eabi-gcc -xc++",
        "clang --target=arm-none-eabi -ffreestanding -fshort-enums -xc++",
    ],
)
def test_the_header_checks_the_structures_wherever_they_are(tmp_path, place, compiler):
    def errors(tensor=32, dense=16):
        for name, text in PLACES[place].items():
            guard = re.sub(r"\W", "_", f"tensorflow/lite/{name}_").upper()
            text %= {"tensor": tensor, "dense": dense}
            if place == "newest" and "c++" in compiler:
                text = f"namespace tflite {{ namespace micro {{ {text} }} }}"
            trees.write(tmp_path / "tensorflow/lite", {name: f"#define {guard}\n{text}"})
        flags = "-mcpu=cortex-m4", "-mthumb", "-Wall", "-I.", "-fsyntax-only"
        return run(*compiler.split(), *flags, "main.c", cwd=tmp_path).stdout

    api.generate(settings(), tmp_path)
    (tmp_path / "main.c").write_text('#include "kws_arena.h"\n')
    assert errors() == errors(dense=5) == ""
    assert "a TfLiteFullyConnectedParams of 16 bytes" in errors(dense=20)
    assert "TfLiteTensor" in errors(tensor=36)


@needs_programs("arm-none-eabi-g++", "clang++")
@pytest.mark.parametrize("compiler", ["arm-none-eabi-g++", "clang++"])
@pytest.mark.parametrize(
    ("declaration", "compiles"),
    [
        ("struct OpDataFullyConnected { bool is_per_channel; };", True),
        (
            "namespace micro { struct OpDataFullyConnected { bool is_per_channel; }; } "
            "using micro::OpDataFullyConnected;",
            True,
        ),
        ("struct OpDataFullyConnected { bool other; };", False),
        ("", False),
    ],
)
def test_the_check_of_dense_layers_takes_an_alias(tmp_path, compiler, declaration, compiles):
    header = api.render_sources(settings())["kws_resolver.h"]
    check = header[
        header.index("#ifdef TENSORFLOW_LITE_MICRO_KERNELS_FULLY") : header.index("namespace kws {")
    ]
    guard = "#define TENSORFLOW_LITE_MICRO_KERNELS_FULLY_CONNECTED_H_"
    Path(tmp_path, "main.cc").write_text(f"{guard}\nnamespace tflite {{ {declaration} }}\n{check}")
    said = run(compiler, "-fsyntax-only", "main.cc", cwd=tmp_path).stdout
    assert said == "" if compiles else "scale per channel" in said
