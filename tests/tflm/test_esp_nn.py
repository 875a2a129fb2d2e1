"""The arena on ESP32 chips: what is computed, what is refused, and what a fixed size gets."""

import itertools
import random

import pytest
from msgspec.structs import replace

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.model.reader import read_model
from budget.target import DECEMBER_2024, OCTOBER_2026, Quirk, Target
from budget.tflm.backends.esp_nn import esp32, p4, s3
from budget.tflm.backends.esp_nn.forms import Form
from budget.tflm.backends.esp_nn.layer import Layer
from budget.tflm.needs import UnknownNeeds
from budget.tflm.window import Axis
from tests import op_models
from tests.graphs import Model
from tests.support import EXAMPLE_MODEL, compute_arena

KNOWN = ("1.0.0", "1.1.2", "1.2.0", "1.2.1", "1.2.3", "1.5.0")


def config(**settings):
    return load_config(None, Overrides(**{"models": (EXAMPLE_MODEL,), **settings}))


def esp(chip, version):
    return Target("esp-nn", short_enums=False, chip=chip, esp_nn=version)


# What ESP-NN's own sizing functions return for the example's first three layers.
@pytest.mark.parametrize(
    ("chip", "version", "sizes"),
    [
        ("esp32s3", "1.1.2~1", [41932, 12688, 5152]),
        ("esp32s3", "1.2.3", [3472, 12688, 5184]),
        ("esp32p4", "1.2.3", [328, 5152]),
        ("esp32p4", "1.0.2", []),
        ("esp32s31", "1.2.3", []),
        ("esp32s3", "ansi", []),
        ("esp32c6", "", []),
    ],
)
def test_scratch_follows_the_chip_and_the_version(chip, version, sizes):
    buffers = compute_arena(read_model(EXAMPLE_MODEL), esp(chip, version)).buffers
    assert [buffer.size for buffer in buffers if buffer.kind == "scratch" and buffer.index < 3] == sizes


def test_a_board_and_a_version_each_imply_the_kernels():
    assert config(board="esp32s2").target == Target("esp-nn", "plain", short_enums=False, chip="esp32s2")
    assert config(esp_nn="ANSI").target == esp("", "ansi")
    assert config(board="esp32", kernels="reference").target.kernels == "reference"
    with pytest.raises(BudgetError, match="'latest' is not a version of ESP-NN"):
        config(esp_nn="latest")


def test_without_a_chip_there_is_no_figure_but_a_fixed_size():
    with pytest.raises(UnknownNeeds, match=r"for each chip.*Name an ESP32 board.*--arena-size"):
        api.arena(config(esp_nn="1.2.3"))
    fixed = config(esp_nn="1.2.3", arena_size="64K")
    report = api.arena(fixed)
    assert [item.kind for item in report.unverified] == ["arena-not-computed"]
    assert (report.models[0].arena.source, report.models[0].arena.used) == ("declared", 0)
    assert "Not computed" in api.render_sources(fixed)["kws_arena.h"]
    too_small = api.arena(config(esp_nn="1.2.3", arena_size="8K"))
    assert [cause.kind for cause in too_small.causes] == ["arena-too-small"]


@pytest.mark.parametrize("board", ["esp32s3", "esp32p4", "esp32s31"])
@pytest.mark.parametrize("version", [None, "1.3.1", "1.10.0"])
def test_an_unknown_version_gets_the_largest_figure_a_header_and_a_doubt(board, version):
    unknown = config(board=board, esp_nn=version)
    report = api.arena(unknown)
    arena = report.models[0].arena
    assert arena.at_most and {item.kind for item in report.unverified} == {"rule-unchecked"}
    assert arena.minimum == max(
        api.arena(config(board=board, esp_nn=v)).models[0].arena.minimum for v in KNOWN
    )
    assert "An upper bound" in api.render_sources(unknown)["kws_arena.h"]


@pytest.mark.parametrize(
    ("board", "version", "outcome"),
    [
        ("esp32s3", "1.5.0", "passed"),
        ("esp32s31", "1.5.0", "passed"),
        ("esp32", None, "passed"),
        ("esp32", "1.4.1", "passed"),
        ("esp32c3", None, "passed"),
        ("esp32c3", "1.5.0", "passed"),
        ("esp32c3", "1.5.1", "unverified"),
        ("esp32", "1.5.1", "unverified"),
    ],
)
def test_there_is_a_doubt_only_where_the_version_may_have_another_form(board, version, outcome):
    assert api.arena(config(board=board, esp_nn=version)).outcome == outcome


def scratch(graph, target):
    return [buffer.size for buffer in compute_arena(graph, target).buffers if buffer.kind == "scratch"]


def layer(size, depth, channels, filters=3, stride=1, is_padded=True, groups=1):
    axis = Axis(size, filters, stride, 1, is_padded)
    return Layer(axis, axis, depth, channels, groups)


# Worked out from ESP-NN's source, for the branches that no model of the corpus takes.
@pytest.mark.parametrize(
    ("rule", "form", "shape", "size"),
    [
        (s3.conv, Form.V1_5_0, layer(3, 16, 16), 17 * 144 + 64 + 32),
        (s3.conv, Form.V1_5_0, layer(4, 256, 128, filters=1), 24 * 256 + 16384 + 64),
        (s3.conv, Form.V1_5_0, layer(8, 32, 32, groups=2), 40 * 144 + 16480 + 2 * 1024 + 64),
        (s3.conv, Form.AFTER_1_5_0, layer(8, 8, 8), 8 * 80 + 16 + 64 * 80 + 32 + 24 * 80 + 16448),
        (s3.conv, Form.AFTER_1_5_0, layer(8, 128, 128), 32 * 1152 + 32 + 24 * 1152 + 40 * 24 + 48),
        (s3.conv, Form.AFTER_1_5_0, layer(8, 3, 8), (8 + 64 + 24) * 32 + 64 + 64),
        (s3.depthwise, Form.V1_5_0, layer(48, 32, 32), 288 + 25 * 1600 + 32),
        (s3.depthwise, Form.AFTER_1_5_0, layer(8, 24, 24), 16 + 288 + 768 + 16 + 128 + 3 * 320),
        (p4.conv, Form.V1_5_0, layer(8, 128, 128), 512 + 10 * 1280 + 32),
        (p4.conv, Form.AFTER_1_5_0, layer(16, 3, 16), 64 + 27 + 16 + (1344 + 432 + 16 + 432) + 256 + 32),
        (p4.depthwise, Form.AFTER_1_5_0, layer(8, 16, 16), 16 + 832 + 64 + 2064 + 224 + 109 * 16),
        (p4.depthwise, Form.AFTER_1_5_0, layer(64, 32, 32), 16 + 832 + 128 + 2064 + 448 + 207 * 16),
        (esp32.conv, Form.AFTER_1_5_0, layer(8, 512, 8), 0),
        (esp32.depthwise, Form.AFTER_1_5_0, layer(8, 8, 8, filters=5), 0),
    ],
)
def test_later_sizes(rule, form, shape, size):
    assert rule(shape, form) == size


def test_no_rule_fails_or_goes_negative_on_any_layer():
    rng = random.Random(18)
    for _ in range(500):
        rows, columns = (
            Axis(rng.randint(7, 300), rng.choice([1, 3, 3, 7]), rng.randint(1, 4), 1, rng.random() < 0.5)
            for _ in range(2)
        )
        depth = rng.choice([1, 3, 8, 16, 24, 32, 640])
        shape = Layer(rows, columns, depth, depth * rng.choice([1, 1, 4]))
        for chip, form in itertools.product((s3, p4, esp32), list(Form)[1:]):
            assert min(chip.conv(shape, form), chip.depthwise(shape, form)) >= 0


def softmax(shape):
    m = Model()
    m.op("SOFTMAX", [m.input(shape, "int8")], [m.output(shape, "int8", 1 / 256, -128)], beta=1.0)
    return m.graph()


@pytest.mark.parametrize("shape", [[1, 4, 64], [64]])
def test_a_softmax_that_overruns_its_scratch_is_refused_until_that_is_mended(shape):
    for chip, version in [("esp32", ""), ("esp32c6", "1.5.0"), ("esp32s3", "1.2.3"), ("esp32s3", "")]:
        with pytest.raises(BudgetError, match="overruns its scratch"):
            compute_arena(softmax(shape), esp(chip, version))
    assert scratch(softmax(shape), esp("esp32", "ansi")) == []
    for chip, version in [("esp32s3", "1.5.0"), ("esp32s31", "1.5.0"), ("esp32p4", "2.0.0")]:
        assert scratch(softmax(shape), esp(chip, version)) == [2064]


def test_a_depthwise_layer_that_is_padded_on_one_axis():
    m = Model()
    weights = m.weights([1, 3, 3, 32], "int8")
    data, result = m.input([1, 49, 20, 32], "int8"), m.output([1, 25, 10, 32], "int8")
    options = {"stride_w": 2, "stride_h": 2, "depth_multiplier": 1}
    m.op("DEPTHWISE_CONV_2D", [data, weights, m.weights([32], "int32")], [result], **options)
    assert "overruns" in compute_arena(m.graph(), esp("esp32s3", "1.2.3")).warnings[0].text
    assert not compute_arena(m.graph(), esp("esp32s3", "1.5.0")).warnings
    # Espressif's pull request 37 reports these two sizes: what was asked for, and what was written.
    assert scratch(m.graph(), esp("esp32s3", "1.2.3")) == [32_944]
    assert scratch(m.graph(), esp("esp32s3", "1.3.1"))[0] >= 44_912


def elementwise(op):
    m = Model()
    m.op(op, [m.input([1, 4096], "int8")], [m.output([1, 4096], "int8", 1 / 256, -128)])
    return m.graph()


@pytest.mark.parametrize("op", ["LOGISTIC", "QUANTIZE", "HARD_SWISH"])
def test_the_further_kernels_count_unless_something_rules_them_out(op):
    def arena(version, release="", *quirks):
        target = replace(esp("esp32c3", version), release=release, quirks=quirks)
        return compute_arena(elementwise(op), target)

    without, with_them = arena("1.5.0", DECEMBER_2024), arena("ansi", OCTOBER_2026)
    assert 256 <= with_them.tail - without.tail <= 272 and not (without.at_most or with_them.at_most)
    assert arena("1.1.2") == without
    for open_one in (
        arena("1.5.0"),
        arena("ansi"),
        arena("1.2.3", DECEMBER_2024, Quirk.MAYBE_MORE_ESP_KERNELS),
    ):
        assert open_one.at_most and open_one.minimum == with_them.minimum


@pytest.mark.parametrize(
    ("left", "right", "sizes"),
    [([1, 64, 8], [1, 8, 64], []), ([1, 65, 8], [1, 8, 64], [516]), ([3, 40, 8], [1, 8, 10], [520])],
)
def test_a_wide_matrix_product_keeps_its_sums_in_the_arena(left, right, sizes):
    m = Model()
    result = m.output([*left[:2], right[2]], "int8")
    m.op("BATCH_MATMUL", [m.input(left, "int8"), m.input(right, "int8")], [result])
    assert scratch(m.graph(), replace(esp("esp32c3", "1.5.0"), release=OCTOBER_2026)) == sizes
    assert scratch(m.graph(), esp("esp32c3", "1.1.2")) == []


def test_a_separate_table_of_variables_takes_no_room(tmp_path):
    m = Model()
    handle = m.tensor([], "resource")
    m.op("VAR_HANDLE", [], [handle], shared_name="v")
    m.op("ASSIGN_VARIABLE", [handle, m.input([4])], [])
    m.op("READ_VARIABLE", [handle], [m.output([4])])
    models = (m.save(tmp_path / "net.tflite"),)
    inside, separate = (config(models=models, variables=where) for where in ("inside", "separate"))
    tails = [api.arena(each).models[0].arena.tail for each in (inside, separate)]
    assert 32 <= tails[0] - tails[1] <= 48
    assert "on another allocator" in api.render_sources(separate)["net_arena.h"]


@pytest.mark.parametrize("kernels", ["esp-nn", "reference"])
def test_an_int16_dense_layer_with_a_scale_per_channel_is_doubted_with_or_without_esp_nn(kernels):
    def warnings(kind, chip):
        model = Model()
        op_models.dense(model, ("int16", "int8", "int64"), (2, 12), kind)
        return compute_arena(model.graph(), Target(kernels, chip=chip, esp_nn="1.5.0")).warnings

    assert "assumes one scale" in str(warnings("per_channel", "esp32s3"))
    assert not warnings("per_tensor", "esp32s3")
