"""Several models that share a resolver or an arena."""

from pathlib import Path

import pytest

from tests.op_models import CASES
from tests.projects import chain

MODELS = "kernels: cmsis-nn\nboard: stm32f411\nmodels: {kws: kws.tflite, net: net.tflite}\n"
GROUP = MODELS + "groups: {both: {%s}}\n"


@pytest.fixture(autouse=True)
def second_model(budget):
    chain("RELU", "SOFTMAX").save(Path("net.tflite"))


def arenas(result):
    return [model["arena"] for model in result.json["models"]]


def test_a_shared_arena_is_the_largest_head_and_both_tails_counted_once(budget):
    kws, net = arenas(budget("arena --format json", config=MODELS))
    result = budget("arena --format json --limit arena.sram=100K", config=GROUP % "arena: {margin: 0}")
    first, second = arenas(result)
    assert first == second and first["group"] == "both"
    assert first["head"] == kws["head"] > net["head"]
    # The three allocator objects, 116 B, are there once.
    assert abs(first["tail"] - (kws["tail"] + net["tail"] - 116)) < 16
    assert result.json["limits"][0]["used"] == first["size"] == first["minimum"]
    planned = {row["name"]: row for row in budget("plan --format json").json["components"]}
    assert planned["arena"]["sram"] == first["size"]


@pytest.mark.parametrize(
    ("share", "headers"),
    [
        ("", {"both_resolver.h", "both_arena.h"}),
        ("share: resolver", {"both_resolver.h", "kws_arena.h", "net_arena.h"}),
        ("share: [arena]", {"kws_resolver.h", "net_resolver.h", "both_arena.h"}),
    ],
)
def test_shared_headers_replace_the_models_own(budget, share, headers):
    assert budget("generate --out gen", config=GROUP % share).status == 0
    assert {path.name for path in Path("gen").iterdir() if "_model." not in path.name} == headers


def test_a_shared_resolver_is_specialised_only_where_both_models_agree(budget):
    budget("generate kws.tflite net.tflite --share resolver --kernels cmsis-nn --out gen")
    text = Path("gen/shared_resolver.h").read_text()
    assert "AddSoftmax()" in text and "AddRelu()" in text and "Register_CONV_2D_INT8" in text


def test_one_model_of_a_group_alone_never_writes_the_shared_headers(budget):
    budget("generate net.tflite --out gen", config=GROUP % "")
    assert not list(Path("gen").glob("both_*")) and Path("gen/net_arena.h").exists()


def test_an_order_that_needs_more_is_noted(budget):
    CASES["dense-int8_int8_int32-2_12-wide"]().save(Path("wide.tflite"))
    CASES["svdf-float32_float32"]().save(Path("state.tflite"))
    best = budget("arena wide.tflite state.tflite --share arena --format json")
    worst = budget("arena state.tflite wide.tflite --share arena --format json")
    assert f"another order takes {arenas(worst)[0]['minimum']:,} B" in best.json["notes"][0]
    assert not worst.json["notes"]


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (
            GROUP % "models: [kws, nett]",
            "line 4: groups.both.models: there is no model 'nett'. Did you mean 'net'",
        ),
        (GROUP % "models: [kws]", "two models or more"),
        (GROUP % "models: [kws, kws]", "listed twice"),
        (GROUP % "share: arenas", "Did you mean 'arena'"),
        (GROUP % "share: resolver, arena: {margin: 0}", "shares no arena"),
        (MODELS + "groups: {KWS: {}}", "already the name"),
        (MODELS + "groups: {a: {}, b: {share: arena}}", "kws already shares its arena in the group a"),
        (GROUP.replace("net.tflite", "{path: net.tflite, arena: {size: 4K}}") % "", "Move this to the group"),
    ],
)
def test_a_group_that_makes_no_sense(budget, config, words):
    result = budget("arena", config=config)
    assert result.status == 2 and words in result.err


def test_a_c_array_gives_the_report_of_its_model(budget):
    Path("kws.cc").write_text(
        f"unsigned char g[] = {{{', '.join(map(hex, Path('kws.tflite').read_bytes()))}}};"
    )
    for command in ("arena --format json", "plan --board stm32f411 --format json"):
        assert budget(command, "kws.cc").json == budget(command, "kws.tflite").json


def test_stored_reports_count_a_shared_arena_once(budget):
    budget("arena --format json=own.json", config=MODELS)
    size = arenas(budget("arena --format json --format json=shared.json", config=GROUP % ""))[0]["size"]
    own, shared = budget("report own.json shared.json --format json").json["builds"]
    assert shared["arena"] == size
    # Counted for each model, the shared arena would be the larger, and parting it would pass as a saving.
    result = budget("diff shared.json own.json --growth arena.sram=0 --format json")
    assert result.status == 1 and result.json["limits"][0]["used"] == own["arena"] - size > 0


def test_the_room_that_another_model_needs_is_not_advised_as_a_saving(budget):
    chain("RELU", width=50_000).save(Path("net.tflite"))
    advice = budget("plan --format json", config=GROUP % "").json["advice"]
    (shrink,) = (item for item in advice if item["kind"] == "shrink")
    assert shrink["flash"] > 0 and shrink["sram"] == 0
