import pytest
from flatbuffers import flexbuffers

from budget.errors import BudgetError
from budget.target import DeclaredOp, Target
from budget.tflm.ops import KERNELS
from budget.tflm.resolver import Registration
from budget.tflm.tree import LIBRARY, RESOLVER_HEADER, TflmTree
from tests.graphs import Model
from tests.op_models import CASES
from tests.support import corpus_rows, needs_corpus, registrations

CMSIS = Target("cmsis-nn")
CONV = "conv-{}-6_6_3_3_3_1_1_0_5"


def chosen(*cases, target=CMSIS, **more):
    return [r.specialised for r in registrations([CASES[case]().graph() for case in cases], target, **more)]


@needs_corpus
def test_the_table_has_every_op_and_method_of_the_reference_list():
    rows = [row for row in corpus_rows("../ops.csv") if row["add_method"]]
    assert [r["name"] for r in rows if KERNELS[r["name"]].method != r["add_method"]] == []


def test_only_used_ops_are_registered_from_every_subgraph():
    m = CASES["loop"]()
    m.unused_ops = ["CONV_2D", "FlexErf"]
    assert [r.op for r in registrations([m.graph()], CMSIS)] == ["ADD", "LESS", "MEAN", "SUB", "WHILE"]


@pytest.mark.parametrize(
    ("case", "function"),
    [
        (CONV.format("int8_int8_int32"), "CONV_2D_INT8"),
        (CONV.format("int8_int4_int32"), "CONV_2D_INT4"),
        (CONV.format("int16_int8_int64"), "CONV_2D_INT16"),
        (CONV.format("float32_float32_float32"), None),
        ("convert-SOFTMAX_int8_int16", "SOFTMAX_INT8_INT16"),
        ("binary-MUL_int8", "MUL_INT8"),
        ("binary-MUL_int16", None),
        ("binary-ADD_int32", None),
        ("svdf-int8_int16", "SVDF_INT8"),
        ("lstm-int8-batch_major", None),
        ("lstm-int16-batch_major", None),
    ],
)
def test_the_specialised_registration_follows_the_types(case, function):
    assert chosen(case) == [function and f"tflite::Register_{function}"]
    assert chosen(case, target=Target()) == chosen(case, specialise=False) == [None]


def test_an_int16_convolution_without_a_bias_keeps_the_general_kernel():
    m = CASES[CONV.format("int16_int8_int64")]()
    m.nodes[0][1].pop()
    assert registrations([m.graph()], CMSIS)[0].specialised is None


def test_one_node_of_another_type_in_any_model_keeps_the_general_kernel():
    assert chosen(CONV.format("int8_int8_int32"), CONV.format("int8_int4_int32")) == [None]
    assert chosen("unary-SOFTMAX_int8", "convert-SOFTMAX_int8_int16") == [None]


def test_a_users_op_and_a_signal_op():
    m = Model()
    m.op("Mine", [m.input([4])], [m.output([4])])
    m.op("SignalRfft", [m.input([4])], [m.output([6])], custom=flexbuffers.Dumps({"T": 0, "fft_length": 4}))
    mine, fft = registrations([m.graph()], CMSIS, {"Mine": DeclaredOp("Register_Mine", "mine.h")})
    assert mine == Registration("Mine", "AddCustom", "Register_Mine", "mine.h", True)
    assert (fft.specialised, fft.is_custom) == ("tflite::tflm_signal::Register_RFFT_FLOAT", True)


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_a_tree_decides_spellings_and_specialisations(tmp_path):
    write(
        tmp_path / "src" / RESOLVER_HEADER,
        "TfLiteStatus AddConv2D(\n const R& r = X());\n TfLiteStatus AddMul( );\n"
        "TfLiteStatus AddAdd(const R& r);"
        "TfLiteStatus AddUnidirectionalSequenceLstm() {}\n // TfLiteStatus AddNeg() {}\n",
    )
    for name in ("conv", "mul"):
        write(
            tmp_path / f"src/tensorflow/lite/micro/kernels/{name}.h",
            "R Register_CONV_2D_INT8(), Register_MUL_INT8();",
        )
    tree = TflmTree.open(tmp_path)
    cases = (CONV.format("int8_int8_int32"), "binary-MUL_int8", "binary-ADD_int8", "lstm-int8-batch_major")
    adapted = tree.adapt(registrations([CASES[case]().graph() for case in cases], CMSIS))
    assert [(r.method, r.specialised) for r in adapted] == [
        ("AddAdd", None),
        ("AddConv2D", "tflite::Register_CONV_2D_INT8"),
        ("AddMul", None),
        ("AddUnidirectionalSequenceLstm", None),
    ]
    with pytest.raises(BudgetError, match=r"has no AddNeg \(NEG\)"):
        tree.adapt([Registration("NEG", "AddNeg")])


def test_finding_a_tree_and_its_library(tmp_path):
    with pytest.raises(BudgetError, match="not a TFLM tree"):
        TflmTree.open(tmp_path)
    write(tmp_path / RESOLVER_HEADER, "//")
    tree = TflmTree.open(tmp_path)
    assert tree.find_library() is None
    write(tmp_path / "gen/a" / LIBRARY, "a")
    assert tree.find_library() == tmp_path / "gen/a" / LIBRARY
    write(tmp_path / "gen/b" / LIBRARY, "b")
    with pytest.raises(BudgetError, match="2 libraries"):
        tree.find_library()


def test_a_registration_for_a_builtin_op_is_refused_rather_than_ignored():
    with pytest.raises(BudgetError, match="only a custom op can have one"):
        chosen("binary-MUL_int8", declared={"MUL": DeclaredOp("Register_MY_MUL", persistent=())})
