"""Models that are in a firmware and in no list, and firmware that has no model file at all."""

import shutil
import struct
from pathlib import Path

import flatbuffers
import pytest

from budget.model.encode import encode
from budget.model.reader import read_model
from tests import libraries, op_models
from tests.emulate import tiny
from tests.graphs import Model
from tests.maps import FLASH, RAM, gnu_map, section
from tests.support import EXAMPLE_MODEL, needs_cross_compiler
from tests.tflm.test_wrong_outputs import softmax, space_to_batch

OLD_NAMES = "struct SingleArenaBufferAllocator { static int InvokeSubgraph(), AllocateTempTfLiteTensor(); };"


def link(folder, model, more=""):
    """app.elf and app.map, with the model as `g_model` beside a stand-in for TFLM."""
    library = libraries.build_library(folder / "library")
    array = f"alignas(16) extern const unsigned char g_model[] = {{{','.join(map(str, model.bytes()))}}};"
    body = f"{libraries.uses('RELU', 'SOFTMAX')} sink = g_model[sink];"
    if more:
        array += (
            more + "__attribute__((noipa)) int SingleArenaBufferAllocator::InvokeSubgraph() { return 1; }"
        )
        array += (
            "__attribute__((noipa)) int SingleArenaBufferAllocator::AllocateTempTfLiteTensor() { return 2; }"
        )
        body += "sink = SingleArenaBufferAllocator::InvokeSubgraph();"
        body += "sink = SingleArenaBufferAllocator::AllocateTempTfLiteTensor();"
    libraries.link(folder, body, library, declarations=array)
    Path("kws.tflite").unlink(missing_ok=True)


def refusals(result):
    return [cause["fault"] for cause in result.json.get("causes", ()) if cause["kind"] == "model-refused"]


def dense_per_channel():
    m = Model()
    weights = m.weights([4, 64], "int8", scale=[0.1, 0.2, 0.3, 0.4])
    m.op("FULLY_CONNECTED", [m.input([1, 64], "int8"), weights], [m.output([1, 4], "int8")])
    return m


def own_op():
    m = Model()
    m.op("Mine", [m.input([4]), m.weights([64])], [m.output([4])])
    return m


@needs_cross_compiler
@pytest.mark.parametrize("command", ["check app.map --elf app.elf", "measure --elf app.elf"])
@pytest.mark.parametrize(
    ("model", "names", "fault"),
    [
        (space_to_batch(-128, 1), "", "pads"),
        (softmax(1000), "", "1,000 classes"),
        (dense_per_channel(), OLD_NAMES, "scale per channel"),
        (dense_per_channel(), "", None),
        (space_to_batch(-128, 0), "", None),
        (own_op(), "", None),
    ],
)
def test_a_model_that_is_only_in_the_elf_is_judged(budget, tmp_path, command, model, names, fault):
    link(tmp_path, model, names)
    result = budget(f"{command} --format json")
    assert result.status == bool(fault)
    assert [fault in text and "g_model" in text for text in refusals(result)] == [True] * bool(fault)


@tiny.needs_compilers
def test_a_model_that_is_to_replace_the_firmwares_is_judged(budget):
    shutil.copy(tiny.firmware("arm"), "fw.elf")
    space_to_batch(-128, 1).save(Path("new.tflite"))
    assert any("pads" in text for text in refusals(budget("measure new.tflite --elf fw.elf --format json")))


@needs_cross_compiler
@pytest.mark.parametrize("has_link", [False, True])
def test_init_does_not_drop_a_refused_model_and_pass(budget, tmp_path, has_link):
    model = space_to_batch(-128, 1)
    if has_link:
        link(tmp_path, model)
        Path("app.elf").unlink()
    model.save(Path("net.tflite"))
    result = budget("init")
    assert result.status == 1 and "pads" in result.out and "net.tflite" in Path("budget.yaml").read_text()
    assert budget("check app.map" if has_link else "arena").status == 2


def eon_map(arena):
    compiled = "tflite-model/tflite_learn_5_compiled.cpp.o"
    text = [
        (".text.main", 500, "main.o", "main"),
        (".text._Z21tflite_learn_5_invokev", 300, compiled),
        (".rodata._ZN12_GLOBAL__N_12g0L12tensor_data3E", 9000, compiled),
        (".text._ZN6tflite12MicroContext8GetGraphEv", 100, "tensorflow/lite/micro/micro_context.o"),
        (".text._ZN6tflite16Register_SOFTMAXEv", 6000, "tensorflow/lite/micro/kernels/softmax.o"),
    ]
    bss = section(".bss", RAM, (".bss._ZN12_GLOBAL__N_1L12tensor_arenaE", arena, compiled))
    Path("app.map").write_text(gnu_map(section(".text", FLASH, *text), bss))


@pytest.mark.parametrize(("arena", "doubts"), [(4096, set()), (4, {"arena-on-heap"})])
def test_eon_is_named_and_budgeted_from_the_map(budget, arena, doubts):
    eon_map(arena)
    report = budget("check app.map --limit model.flash=9000 --format json").json
    assert report["ok"] and {item["kind"] for item in report["unverified"]} == doubts
    assert {row["name"]: row["flash"] for row in report["components"]}["model"] == 9000
    made, checked = budget("init"), budget("check app.map")
    assert (made.status, checked.status) == (0, 0) and "EON" in made.out and "EON" in checked.out
    said = (made.out + checked.out + Path("budget.yaml").read_text()).lower()
    assert not any(words in said for words in ("list the model", "list its file", "add its .tflite"))


def with_weights_outside(data):
    """The file of a dense layer, with its weights after the FlatBuffer."""

    def model(**weights):
        m = Model()
        m.op("FULLY_CONNECTED", [m.input([1, 4]), m.tensor([4, 4], **weights)], [m.output([1, 4])])
        return m.bytes()

    size = len(model(file_offset=1000, file_size=len(data)))
    return model(file_offset=size, file_size=len(data)) + data


def test_shrink_brings_outside_weights_inside(budget):
    data = struct.pack("<16f", *range(1, 17))
    Path("net.tflite").write_bytes(with_weights_outside(data))
    refused = budget("arena net.tflite")
    assert refused.status == 2 and "'budget shrink'" in refused.err
    assert (
        budget("shrink net.tflite --out small.tflite").status
        == budget("arena net.tflite --shrink").status
        == 0
    )
    assert next(read_model("small.tflite").nodes).input(1).data == data
    Path("net.tflite").write_bytes(with_weights_outside(data)[:-1])
    assert "truncated" in budget("shrink net.tflite --out small.tflite").err


def test_shrunk_bytes_do_not_depend_on_how_flatbuffers_shares_vtables(monkeypatch):
    graphs = [read_model(EXAMPLE_MODEL)]
    graphs += (build().graph() for build in op_models.CASES.values())
    wanted = list(map(encode, graphs))

    class AnySize(dict):
        """Before 25.12, the key did not end in the table's size."""

        def get(self, key):
            return super().get(key[:-1])

        def __setitem__(self, key, value):
            super().__setitem__(key[:-1], value)

    class Earlier(flatbuffers.Builder):
        def __init__(self, size):
            super().__init__(size)
            self.vtables = AnySize()

    monkeypatch.setattr(flatbuffers, "Builder", Earlier)
    assert list(map(encode, graphs)) == wanted
