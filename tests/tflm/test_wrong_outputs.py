"""Valid models that some TFLM gets wrong: refused where it does, and only there."""

import subprocess
import sys

import numpy as np
import pytest

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from tests import trees, wheel
from tests.graphs import Model
from tests.maps import kws_map
from tests.projects import chain
from tests.support import ROOT

POOLING = "kernels/cmsis_nn/pooling.cc"
TRANSPOSE = "tools/make/downloads/cmsis_nn/Source/ConvolutionFunctions/arm_transpose_conv_s8.c"


def space_to_batch(zero_point, padding, type="int8"):
    m = Model()
    inputs = [m.input([1, 4 - 2 * padding, 2, 1], type, zero_point=zero_point), m.const([2, 1])]
    output = m.output([2, 2, 2, 1], type, zero_point=zero_point)
    m.op("SPACE_TO_BATCH_ND", [*inputs, m.const([[padding, padding], [0, 0]])], [output])
    return m


def softmax(classes, type="int8"):
    return chain("SOFTMAX", width=classes, type=type)


def pool(batches, op="MAX_POOL_2D", type="int8"):
    m = Model()
    window = {"stride_w": 2, "stride_h": 2, "filter_width": 2, "filter_height": 2}
    m.op(op, [m.input([batches, 4, 4, 3], type)], [m.output([batches, 2, 2, 3], type)], **window)
    return m


def transposed():
    m = Model()
    inputs = [m.const([1, 8, 8, 4]), m.weights([4, 4, 4, 8], "int8"), m.input([1, 4, 4, 8], "int8")]
    m.op("TRANSPOSE_CONV", inputs, [m.output([1, 8, 8, 4], "int8")], stride_w=2, stride_h=2)
    return m


def svdf():
    m = Model()
    inputs = [m.input([1, 8], "int8"), m.weights([4, 8], "int8"), m.weights([4, 3], "int16", scale=0.1)]
    inputs += [m.weights([4], "int32", scale=0.01), m.tensor([1, 12], "int16", scale=0.1, variable=True)]
    m.op("SVDF", inputs, [m.output([1, 4], "int8")], rank=1)
    return m


def settings(folder, model, files=None, **flags):
    tree = files and trees.tree(folder / "tflm", trees.CURRENT | files)
    return load_config(None, Overrides(models=(model.save(folder / "net.tflite"),), tflm=tree, **flags))


def outcome(*arguments, **flags):
    try:
        return api.arena(settings(*arguments, **flags)).outcome
    except BudgetError:
        return "refused"


@pytest.mark.parametrize(
    ("model", "kernels", "wanted"),
    [
        (space_to_batch(-128, 1), "reference", "refused"),
        (space_to_batch(3, 1), "cmsis-nn", "refused"),
        (space_to_batch(0, 1), "reference", "passed"),
        (space_to_batch(-128, 0), "reference", "passed"),
        (space_to_batch(0, 1, "float32"), "reference", "passed"),
        (softmax(512), "reference", "refused"),
        (softmax(511), "reference", "passed"),
        (softmax(1000), "cmsis-nn", "passed"),
        (softmax(1000, "float32"), "reference", "passed"),
    ],
)
def test_faults_of_every_release(tmp_path, model, kernels, wanted):
    assert outcome(tmp_path, model, kernels=kernels) == wanted


def test_the_wheel_still_pads_with_zero():
    """Once this fails, upstream has mended the kernel, and the newest release should stop refusing it."""
    interpreter = wheel.interpreter(space_to_batch(-128, 1).bytes())
    interpreter.set_input(np.full([1, 2, 2, 1], 5, "int8"), 0)
    interpreter.invoke()
    assert -128 not in interpreter.get_output(0)


@pytest.mark.parametrize(("classes", "aborts"), [(511, False), (512, True)])
def test_the_wheel_still_aborts_from_512_classes_on(tmp_path, classes, aborts):
    wheel.runtime()
    program = f"""from tests import wheel; import numpy, sys
interpreter = wheel.interpreter(open(sys.argv[1], "rb").read())
interpreter.set_input(numpy.zeros([1, {classes}], "int8"), 0)
interpreter.invoke()"""
    command = [sys.executable, "-c", program, softmax(classes).save(tmp_path / "net.tflite")]
    assert subprocess.run(command, cwd=ROOT, capture_output=True).returncode == (-6 if aborts else 0)


@pytest.mark.parametrize(
    ("model", "source", "wanted"),
    [
        (pool(2), "input_dims->n = 1;", "refused"),
        (pool(2, "AVERAGE_POOL_2D", "int16"), "input_dims->n = 1;", "refused"),
        (pool(1), "input_dims->n = 1;", "passed"),
        (pool(2, type="float32"), "input_dims->n = 1;", "passed"),
        (pool(2), "input_dims->n = batches; filter_dims->n = 1;", "passed"),
        (pool(2), None, "unverified"),
    ],
)
def test_pooling_over_batches_goes_by_the_tree(tmp_path, model, source, wanted):
    assert outcome(tmp_path, model, {POOLING: source}, kernels="cmsis-nn") == wanted


def test_a_link_does_not_show_whether_pooling_is_mended(tmp_path):
    path = kws_map(tmp_path / "app.map")
    path.write_text(path.read_text() + "SetAlternateProfiler\n")
    doubts = api.check(settings(tmp_path, pool(2)), path).unverified
    assert any("several batches" in doubt.fault for doubt in doubts)


@pytest.mark.parametrize(("source", "wanted"), [("skip_rows_top", "refused"), ("rows_to_flush", "passed")])
def test_a_mended_transposed_convolution_is_not_refused(tmp_path, source, wanted):
    assert outcome(tmp_path, transposed(), {TRANSPOSE: source}, kernels="cmsis-nn") == wanted


@pytest.mark.parametrize(
    ("core", "goal", "wanted"),
    [
        ("cortex-m55", "neither", "refused"),
        ("cortex-m55", None, "unverified"),
        ("cortex-m55", "speed", "passed"),
        ("cortex-m4f", "neither", "passed"),
    ],
)
def test_an_int8_svdf_on_helium_needs_a_goal(tmp_path, core, goal, wanted):
    assert outcome(tmp_path, svdf(), kernels="cmsis-nn", core=core, cmsis_nn_for=goal) == wanted


@pytest.mark.parametrize("units", [4, 600])
def test_helium_takes_the_largest_arena_unless_its_goal_is_stated(tmp_path, units):
    m, tensor = Model(), None
    for _ in range(3):
        data, tensor = m.input([1, units], "int8") if tensor is None else tensor, m.tensor([1, units], "int8")
        m.op("FULLY_CONNECTED", [data, m.weights([units, units], "int8")], [tensor])
    m.outputs.append(tensor)
    configs = (
        settings(tmp_path, m, kernels="cmsis-nn", simd="mve", cmsis_nn_for=goal)
        for goal in ("speed", "size", "neither", None)
    )
    speed, size, neither, unknown = (api.arena(config).models[0].arena for config in configs)
    assert neither.minimum == size.minimum != speed.minimum
    assert unknown.minimum == max(speed.minimum, size.minimum) and unknown.at_most and not size.at_most
