"""The checks that tie a start-up table to its model and its kernels, and the header's word on inputs."""

import re
import shutil
from pathlib import Path

import pytest
from msgspec.structs import replace

from budget.arena.lifetimes import NEVER
from budget.codegen.inputs import overwritten_inputs
from budget.codegen.startup import checksum
from budget.model.encode import encode
from budget.model.reader import read_model
from budget.records.models import Buffer
from budget.target import Target
from tests.projects import CORTEX_M4, chain, retrained, run
from tests.support import compute_arena, needs_cross_compiler

# Only the preprocessor reads these.
TFLM_HEADERS = (
    *("memory_planner/micro_memory_planner.h", "micro_interpreter.h", "micro_resource_variable.h"),
    *("micro_mutable_op_resolver.h",),
)


def generate(budget, out, kernels="cmsis-nn", flags=""):
    done = budget(f"generate kws.tflite --startup --no-specialise --kernels {kernels} --out {out} {flags}")
    assert done.status == 0, done.err


def errors(*headers, flags="-DCMSIS_NN"):
    """The messages of #error for a file that includes these headers of the folder gen."""
    for name in TFLM_HEADERS:
        path = Path("stubs/tensorflow/lite/micro", name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("")
    Path("main.cc").write_text("".join(f'#include "kws_{name}.h"\n' for name in headers))
    done = run(
        "arm-none-eabi-g++", *CORTEX_M4, *flags.split(), "-Igen", "-Istubs", "-E", "main.cc", "-omain.ii"
    )
    found = re.findall(r'error: #error "(.*)"', done.stdout)
    assert bool(found) == bool(done.returncode), done.stdout
    return " ".join(found)


@needs_cross_compiler
def test_a_table_of_the_last_model_does_not_compile(budget):
    generate(budget, "old")
    retrained(Path("kws.tflite"))
    generate(budget, "gen")
    assert errors("model", "startup") == errors("startup", "model") == ""
    shutil.copy("old/kws_startup.h", "gen")
    assert "another model or other kernels than kws_arena.h" in errors("startup")
    shutil.copy("old/kws_arena.h", "gen")
    for order in (("model", "startup"), ("startup", "model")):
        assert "another model than kws_model.h" in errors(*order)


@needs_cross_compiler
def test_a_table_for_other_kernels_does_not_compile(budget):
    generate(budget, "gen")
    assert "only for CMSIS-NN kernels" in errors("startup", flags="")
    assert errors("startup", flags="-DKWS_SKIP_TARGET_CHECK") == ""
    generate(budget, "other", "reference")
    shutil.copy("other/kws_startup.h", "gen")
    assert "other kernels than kws_arena.h" in errors("startup")


def test_other_weights_change_no_header(budget):
    graph = read_model("kws.tflite")
    Path("kws.tflite").write_bytes(data := encode(graph, frozenset()))
    generate(budget, "old")
    weights = bytes(next(node for node in graph.nodes if node.op == "CONV_2D").input(1).data)
    Path("kws.tflite").write_bytes(data.replace(weights, weights[::-1]))
    generate(budget, "gen")
    changed = [p.name for p in Path("gen").iterdir() if p.read_text() != Path("old", p.name).read_text()]
    assert changed == ["kws_model.cc"]


def test_there_is_no_table_for_kernels_that_are_a_default(budget):
    assert "keeps TFLM's planner" in budget("generate kws.tflite --startup --out gen").out
    assert "StoredPlan" not in Path("gen/kws_startup.h").read_text()
    generate(budget, "gen", "reference")
    assert "StoredPlan" in Path("gen/kws_startup.h").read_text()


def test_the_checksum_tells_models_apart_by_their_offline_plans():
    graph = chain("RELU", "RELU", width=16).graph()
    graphs = [replace(graph, offline_offsets=plan) for plan in (None, (0, 0, 0), (0, 64, 0), (0, -1, 0))]
    assert len({checksum(each, compute_arena(each, Target())) for each in graphs}) == len(graphs)


@pytest.mark.parametrize(
    ("ops", "flags", "words", "flag"),
    [
        (3, "--kernels reference", "Invoke() overwrites input 0", 1),
        (1, "--kernels reference", "Input 0 keeps its bytes", 0),
        (1, "", "Invoke() may overwrite input 0", 1),
    ],
)
def test_the_header_says_whether_an_input_is_overwritten(budget, ops, flags, words, flag):
    chain(*["RELU"] * ops).save(Path("net.tflite"))
    assert budget(f"generate net.tflite --out . {flags}").status == 0
    text = Path("net_arena.h").read_text()
    assert words in text and f"#define NET_INPUT_0_OVERWRITTEN {flag}" in text
    assert f"kInputOverwritten = {('false', 'true')[flag]};" in text


def test_a_layer_that_works_in_place_overwrites_its_input(budget):
    model = chain("RELU")
    model.plan_offline([0, 0])
    budget("generate --out . --kernels reference", model.save(Path("net.tflite")))
    assert "Invoke() overwrites input 0" in Path("net_arena.h").read_text()


def test_another_model_of_a_group_may_overwrite_an_input(budget):
    chain("RELU").save(Path("net.tflite"))
    config = "models: {a: net.tflite, b: net.tflite}\ngroups: {both: {models: [a, b], share: [arena]}}"
    budget("generate --out . --kernels reference", config=config)
    assert re.findall(r"(\w): Invoke\(\) may overwrite", Path("both_arena.h").read_text()) == ["a", "b"]


def test_each_input_has_its_own_answer():
    graph = chain("RELU", "RELU").graph()
    (main,) = graph.subgraphs
    graph = replace(graph, subgraphs=(replace(main, inputs=main.tensors[:2]),))
    buffers = [
        Buffer("first", "tensor", 0, 0, size=16, first=0, last=1, offset=0),
        Buffer("second", "tensor", 0, 1, size=16, first=0, last=1, offset=16),
        Buffer("unused", "tensor", 0, 2, size=16, first=NEVER, last=NEVER, offset=0),
        Buffer("scratch", "scratch", 0, 0, size=16, first=2, last=2, offset=31),
    ]
    assert overwritten_inputs(graph, buffers, is_certain=True) == [False, True]
