"""Models that are retrained, replaced in the field or kept elsewhere, and arenas in two parts."""

import json
import struct
from pathlib import Path

import pytest

from tests.graphs import Model
from tests.libraries import build_library, link, uses
from tests.maps import kws_map
from tests.projects import CORTEX_M4, chain, run
from tests.support import corpus_model, needs_corpus, needs_cross_compiler


def settings(top=None, **own):
    return json.dumps({"models": {"net": {"path": "net.tflite", **own}}, **(top or {})})


def kinds(result):
    return {item["kind"] for item in (*result.json.get("causes", ()), *result.json["unverified"])}


def compiled(source, *flags):
    Path("use.cc").write_text(source)
    strictly = "-std=c++11", "-Wall", "-Wextra", "-Werror", "-Igen"
    return run("arm-none-eabi-g++", *CORTEX_M4, *strictly, *flags, "-c", "use.cc")


@needs_cross_compiler
def test_the_header_gives_the_input_and_the_output_to_assert_on(budget):
    model = Model()
    scale = struct.unpack("f", struct.pack("f", 0.5847029))[0]
    tensors = (
        model.input([1, 49, 10, 1], "int8", scale=scale, zero_point=83),
        model.tensor([1, 49, 10, 1], "float32"),
    )
    model.op("DEQUANTIZE", tensors[:1], tensors[1:])
    model.outputs.append(tensors[1])
    model.save(Path("net.tflite"))
    assert budget("generate --out gen", config=settings()).status == 0
    source = """
        #include <type_traits>
        #include "net_model.h"
        static_assert(std::is_same<net::InputType, int8_t>::value && net::kInputBytes == 490, "the input");
        static_assert(net::kInputRank == 4 && net::kInputShape[1] == 49 && net::kInputShape[3] == 1, "");
        static_assert(net::kInputScale == 0.5847029f && net::kInputZeroPoint == 83, "");
        static_assert(std::is_same<net::OutputType, float>::value && net::kOutputBytes == 1960, "");
        static_assert(net::kOutputScale == 0 && net::kOutputs[0].shape[2] == 10, "");
    """
    assert compiled(source).stdout == ""
    chain("RELU", width=490).save(Path("net.tflite"))
    budget("generate --out gen")
    assert "static assertion failed: the input" in compiled(source).stdout


@needs_cross_compiler
def test_several_inputs_have_only_the_indexed_form(budget):
    model = Model()
    first, second, total = (
        model.input([2, 3], "float32"),
        model.input([], "float32"),
        model.tensor([2, 3], "float32"),
    )
    model.op("ADD", [first, second], [total])
    model.outputs.append(total)
    model.save(Path("net.tflite"))
    budget("generate --out gen", config=settings())
    source = """
        #include "net_model.h"
        static_assert(net::kInputCount == 2 && net::kInputs[0].bytes == 24 && net::kInputs[1].rank == 0, "");
        static_assert(sizeof(net::InputTypeAt<1>) == 4, "");
    """
    assert compiled(source).stdout == ""
    assert compiled(source + "auto bytes = net::kInputBytes;").returncode


def test_a_diff_shows_a_changed_input_and_says_when_it_cannot(budget):
    chain("RELU", width=490).save(Path("new.tflite"))
    out = budget("diff kws.tflite new.tflite").out
    assert "input 0   int8 [1,49,10,1], scale " in out and "-> float32 [1,490]" in out
    assert "No change" in budget("diff kws.tflite kws.tflite").out
    old = budget("arena kws.tflite --format json").json
    del old["models"][0]["inputs"], old["models"][0]["outputs"]
    Path("old.json").write_text(json.dumps(old))
    assert "not compared" in budget("diff old.json new.tflite").out


def test_a_change_of_scale_alone_is_a_change(budget):
    for name, scale in (("old", 0.5), ("new", 0.25)):
        model = Model()
        tensors = model.input([4], "int8", scale=scale), model.tensor([4], "int8")
        model.op("RELU", tensors[:1], tensors[1:])
        model.outputs.append(tensors[1])
        model.save(Path(f"{name}.tflite"))
    (change,) = budget("diff old.tflite new.tflite --format json").json["change"]["models"]
    assert (change["status"], [(t["role"], t["new"]["scale"]) for t in change["tensors"]]) == (
        "changed",
        [("input", 0.25)],
    )


def test_reserved_ops_are_registered_for_any_type_and_have_to_be_linked(budget):
    Path("kws.tflite").rename("net.tflite")
    cmsis = {"kernels": "cmsis-nn", "board": "stm32f411"}
    before = budget("plan --format json", config=settings(cmsis)).json["total"]["flash"]
    budget("generate --out gen", config=settings(cmsis, reserve_ops=["MUL", "SOFTMAX"]))
    resolver = Path("gen/net_resolver.h").read_text()
    assert all(
        text in resolver for text in ("AddMul()", "AddSoftmax()", "Register_CONV_2D_INT8", "kOpCount = 6")
    )
    assert budget("plan --format json").json["total"]["flash"] > before
    assert "net: the link has no kernel for MUL." in budget("check", kws_map()).out
    assert "Did you mean 'MUL'" in budget("generate --out gen", config=settings(reserve_ops="MULL")).err
    narrowed = settings(cmsis | {"specialise": "shapes"}, reserve_ops="MUL")
    assert "'reserve_ops' keeps MUL" in budget("generate --out gen", config=narrowed).err


@needs_cross_compiler
def test_a_model_outside_the_link_is_held_to_its_limit_by_its_file(budget):
    size = chain("RELU").save(Path("net.tflite")).stat().st_size
    budget("generate --out gen", config=settings(linked=False, reserve_ops="TANH"))
    assert "kModelData" not in Path("gen/net_model.h").read_text() + Path("gen/net_model.cc").read_text()
    arena = "namespace net { alignas(16) char arena[4096]; }"
    path = link(
        Path(),
        uses("RELU", "TANH") + "sink = net::arena[sink];",
        build_library(Path("lib")),
        declarations=arena,
    )
    for limit, failed in ((size, set()), (size - 1, {"limit"})):
        result = budget(f"check --no-run --format json --limit model.flash={limit}", path)
        assert (kinds(result) - {"tflm-build"}, result.json["limits"][0]["used"]) == (failed, size)
    assert "unused-kernels" not in [item["kind"] for item in result.json.get("advice", ())]
    assert "model" not in [
        row["name"] for row in budget("plan --board rp2040 --format json").json["components"]
    ]
    assert "budget shrink --out" in budget("arena --shrink").err


def test_models_that_replace_each_other_need_what_the_larger_needs(budget):
    chain("RELU", "TANH").save(Path("net.tflite"))
    config = "models: {a: net.tflite, b: kws.tflite}\n"
    alone = [row["arena"] for row in budget("arena --format json", config=config).json["models"]]
    config += "groups: {both: {loaded: one-at-a-time}}\n"
    shared = [
        row["arena"] for row in budget("generate --out gen --format json", config=config).json["models"]
    ]
    assert [(a["minimum"], a["used"]) for a in shared] == [(alone[1]["minimum"], a["used"]) for a in alone]
    assert f"#define BOTH_ARENA_MINIMUM {alone[1]['minimum']}" in Path("gen/both_arena.h").read_text()
    assert (
        "shares no arena" in budget("arena", config=config.replace("{loaded", "{share: resolver, loaded")).err
    )


@needs_corpus
def test_two_wake_words(budget):
    models = {name: str(corpus_model(f"mww_v2_{name}")) for name in ("okay_nabu", "hey_jarvis")}
    configs = (
        json.dumps({"kernels": "cmsis-nn", "models": models, "groups": {"words": group}})
        for group in ({}, {"loaded": "one-at-a-time"})
    )
    minima = [
        budget("arena --format json", config=each).json["models"][0]["arena"]["minimum"] for each in configs
    ]
    assert minima == [31_856, 19_392]


SPLIT = {"split": True, "margin": 0, "non_persistent": {"section": ".bss.fast"}}


def test_each_part_of_a_split_arena_has_its_minimum_and_its_limit(budget):
    Path("kws.tflite").rename("net.tflite")
    result = budget("arena --kernels cmsis-nn --format json", config=settings(arena=SPLIT))
    arena = result.json["models"][0]["arena"]
    assert [arena[part]["minimum"] for part in ("persistent", "non_persistent")] == [6848, 16_000]
    for name, size in (("persistent", 6848), ("non_persistent", 16_000), ("arena", 22_848)):
        line = f"arena --kernels cmsis-nn --limit {name}.sram="
        assert (budget(f"{line}{size}").status, budget(f"{line}{size - 1}").status) == (0, 1)
    short = settings(arena=SPLIT | {"persistent": {"size": 6832}, "non_persistent": {"size": "99K"}})
    assert (
        "net.persistent: the fixed arena size is 16 B below"
        in budget("arena --kernels cmsis-nn", config=short).out
    )


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (settings(arena={"persistent": {"size": 16}}), "Add 'split: true'"),
        (settings(arena={"split": True, "size": 16}), "a split arena is two arrays"),
        (settings(arena={"split": True, "source": "measured"}), "can only be computed"),
        (settings({"limits": {"persistent": {"sram": 16}}}), "no arena is split"),
    ],
)
def test_settings_that_do_not_go_with_a_split_arena(budget, config, message):
    chain("RELU").save(Path("net.tflite"))
    assert message in budget("arena", config=config).err


@needs_cross_compiler
def test_the_compiler_and_the_gate_hold_each_part(budget):
    chain("RELU").save(Path("net.tflite"))
    arena = budget("generate --out gen --format json", config=settings(arena=SPLIT)).json["models"][0][
        "arena"
    ]
    first, second = (arena[part]["minimum"] for part in ("persistent", "non_persistent"))
    source = '#include "net_arena.h"\nNET_DEFINE_ARENA;\n'
    assert compiled(source).stdout == ""
    assert f".bss.fast {second}" in " ".join(run("arm-none-eabi-size", "-A", "use.o").stdout.split())
    assert "the persistent arena is" in compiled(source, f"-DNET_PERSISTENT_ARENA_SIZE={first - 16}").stdout
    own = f"alignas(16) char own[{second - 16}]; NET_CHECK_NON_PERSISTENT_ARENA(own);"
    assert f"smaller than the {second} bytes" in compiled(source + own).stdout

    library, body = (
        build_library(Path("lib")),
        uses("RELU") + "sink = net::persistent_arena[sink] + net::non_persistent_arena[sink];",
    )
    for sizes, is_short in (((first, second), False), ((first + 999, second - 16), True)):
        arrays = (
            "namespace net {{ alignas(16) char persistent_arena[{}], non_persistent_arena[{}]; }}".format(
                *sizes
            )
        )
        result = budget("check --no-run --format json", link(Path(), body, library, declarations=arrays))
        assert kinds(result) - {"tflm-build", "model-not-found"} == (
            {"arena-too-small"} if is_short else set()
        )
        assert result.json["models"][0]["arena"]["non_persistent"]["linked"] == sizes[1]
    assert "net::kNonPersistentArenaSize" in result.json["failures"][0]


def test_a_board_has_its_own_model_and_arena_section(budget):
    chain("RELU").save(Path("net.tflite"))
    config = """
        models: {net: {path: net.tflite, arena: {margin: 5%, section: .bss.slow}}}
        boards:
          stm32h743: {models: {net: kws.tflite}}
          big: {base: stm32h743, models: {net: {arena: {size: 64K, section: .dtcm}}}}
    """.replace("\n        ", "\n")
    found = {}
    for board in ("rp2040", "stm32h743", "big"):
        (row,) = budget(f"generate --out {board} --board {board} --format json", config=config).json["models"]
        found[board] = (
            len(row["ops"]),
            row["arena"]["fixed"],
            '".dtcm"' in Path(board, "net_arena.h").read_text(),
        )
    assert found == {"rp2040": (1, False, False), "stm32h743": (5, False, False), "big": (5, True, True)}
    sram = {row["board"]: row["sram"] for row in budget("plan --format json").json["fits"]}
    assert sram["stm32h747"] < 9000 < sram["stm32h743"] < 64 * 1024 < sram["big"]
    assert "line 5" in budget("arena --board rp2040", config=config.replace("size:", "sise:")).err
