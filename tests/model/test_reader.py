import random

import pytest

from budget.errors import BudgetError
from budget.model import flatbuffer, reader
from budget.model.reader import parse_model, read_model
from budget.target import Target
from tests.graphs import Model
from tests.op_models import CASES
from tests.support import compute_arena, corpus_model, needs_corpus


def test_a_model_reads_back():
    m = Model()
    x = m.input([1, 4], "int8", 0.5, -3, name="in")
    m.op("RESHAPE", [x, m.const([2, 2]), -1], [m.output([2, 2], "int8")], new_shape=[2, 2])
    (node,) = m.graph().nodes
    data = node.input(0)
    assert (data.name, data.type, data.shape, data.scale, data.zero_point) == ("in", "int8", (1, 4), 0.5, -3)
    assert (node.op, node.options, node.input(1).integers()) == ("RESHAPE", {"new_shape": (2, 2)}, (2, 2))
    assert node.inputs[2] is None and not data.is_constant


@pytest.mark.parametrize("field", ["old", "wide"])
def test_the_op_code_may_be_in_either_field(field):
    m = CASES["unary-NEG_float32"]()
    m.code_fields = {field}
    assert m.graph().ops == ("NEG",)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS pointer"),
        (b"\x89HDF\r\n\x1a\n", "Keras HDF5"),
        (b"PK\x03\x04" + bytes(26) + b"metadata.json", "Keras archive"),
        (b"\x08\x07\x12\x07pytorch", "ONNX"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"\0\1\2", "no 'TFL3' identifier"),
        (b"\x1c\0\0\0TFL3", "truncated or damaged"),
    ],
)
def test_a_foreign_file_is_named(tmp_path, content, words):
    path = tmp_path / "model.tflite"
    path.write_bytes(content)
    with pytest.raises(BudgetError, match=f"model.tflite: .*{words}"):
        read_model(path)


@pytest.mark.parametrize(
    ("tensor", "words"),
    [({"file_offset": 4096}, "stored outside the buffer"), ({"sparse": True}, "stored sparse")],
)
def test_weights_that_tflm_would_misread(tensor, words):
    m = Model()
    m.tensor([4], name="w", **tensor)
    with pytest.raises(BudgetError, match=f"tensor 0: .*'w'.* {words}"):
        m.graph()


@pytest.mark.parametrize(("offsets", "words"), [([0], "1 offsets for 2 tensors"), ([0, -16], "offset -16")])
def test_a_bad_offline_plan(offsets, words):
    m = CASES["unary-NEG_float32"]()
    m.plan_offline(offsets)
    with pytest.raises(BudgetError, match=words):
        m.graph()


def test_limits(tmp_path, monkeypatch):
    path = CASES["lstm-int8-batch_major"]().save(tmp_path / "model.tflite")
    for module, name in ((flatbuffer, "MAX_VALUES"), (flatbuffer, "MAX_ITEMS"), (reader, "MAX_MODEL_BYTES")):
        with monkeypatch.context() as patch:
            patch.setattr(module, name, 10)
            with pytest.raises(BudgetError, match="limit"):
                read_model(path)


@needs_corpus
@pytest.mark.parametrize("name", ["tflm_hello_world_int8", "mlperf_kws_int8", "mww_v2_vad"])
def test_a_truncated_model_is_an_error(name):
    data = corpus_model(name).read_bytes()
    for length in [*range(8, len(data), len(data) // 40), *range(len(data) - 8, len(data))]:
        with pytest.raises(BudgetError, match="truncated"):
            parse_model(data[:length], name)


def test_a_damaged_model_gives_a_figure_or_an_error():
    rng, outcomes = random.Random(0), set()
    for build in CASES.values():
        whole = build().bytes()
        for _ in range(6):
            data = bytearray(whole)
            for _ in range(rng.randint(1, 3)):
                data[rng.randrange(8, len(data)) & ~rng.choice([0, 3])] = rng.choice(
                    [0, 1, 2, 3, 7, 128, 255]
                )
            try:
                compute_arena(
                    parse_model(bytes(data), "damaged"), Target("cmsis-nn", rng.choice(["dsp", "mve"]))
                )
                outcomes.add("figure")
            except BudgetError:
                outcomes.add("error")
    assert outcomes == {"figure", "error"}
