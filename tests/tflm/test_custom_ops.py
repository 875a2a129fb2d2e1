"""The Signal ops, TFLM_DECODE and the ops of NPUs."""

import pytest
from flatbuffers import flexbuffers

from budget import api
from budget.config import Overrides, load_config
from budget.errors import BudgetError
from budget.target import Target
from tests.graphs import Model
from tests.support import compute_arena


def kept(m):
    arena = compute_arena(m.graph(), Target())
    return [each.size for each in arena.allocations if each.kind in ("op data", "op buffers")]


def signal(op, shape, outputs, **options):
    m = Model()
    results = [m.output(each, "int16" if each else "bool", ()) for each in outputs]
    m.op(f"Signal{op}", [m.input(shape, "int16", ())], results, custom=flexbuffers.Dumps(options))
    return m


@pytest.mark.parametrize(
    ("model", "sizes"),
    [
        (signal("Delay", [2, 10], [[2, 10]], delay_length=5), [20, 8, 8, 84, 84]),
        (signal("Framer", [4], [[1, 10], []], frame_size=10, frame_step=4, prefill=True), [28, 4, 4, 72]),
        (signal("Rfft", [64], [[66]], T=7, fft_length=64), [32, 596]),
        (signal("OverlapAdd", [2, 3, 10], [[2, 12]], T=7, frame_step=4), [24, 8, 20, 20]),
    ],
)
def test_signal_ops_allocate_by_their_options(model, sizes):
    assert kept(model) == sizes


@pytest.mark.parametrize(
    ("model", "fault"),
    [
        (signal("Delay", [10], [[10]]), r"node 0 \(SignalDelay\): .*no valid delay_length"),
        (signal("Rfft", [64], [[66]], T=0, fft_length=64), "option T is not int16"),
        (signal("Rfft", [80], [[66]], T=7, fft_length=64), "longer than its FFT"),
        (signal("Framer", [6], [[1, 10], []], frame_size=10, frame_step=4), "not whole steps"),
    ],
)
def test_bad_options_are_refused(model, fault):
    with pytest.raises(BudgetError, match=fault):
        kept(model)


def test_decode_keeps_a_state_for_each_output():
    def model(*headers):
        m = Model()
        inputs = [m.const(data, "uint8") for header in headers for data in ([0] * 4, header)]
        m.op("TFLM_DECODE", inputs, [m.output([8], "int8") for _ in headers])
        return m

    assert kept(model([0, 1], [1, 1], [2, 1])) == [12, 36, 28, 40]
    for header in ([127, 1], [0, 2], [0]):
        with pytest.raises(BudgetError, match="way of decoding"):
            kept(model(header))


@pytest.mark.parametrize(
    ("board", "outcome"), [("corstone300", "passed"), (None, "unverified"), ("apollo510", "failed")]
)
def test_a_model_from_vela_needs_the_npu_and_shows_its_fast_scratch(tmp_path, board, outcome):
    m = Model()
    inputs = [m.const([0] * 16, "uint8"), m.const([0] * 16, "uint8")]
    inputs += [m.tensor([1024], "uint8"), m.tensor([512], "uint8"), m.input([64], "int8")]
    m.op("ethos-u", inputs, [m.output([16], "int8")], custom=b"\1\4\1")
    m.plan_offline([-1, -1, 0, 0, 0, 64])
    config = load_config(None, Overrides(models=(m.save(tmp_path / "net.tflite"),), board=board))
    report = api.arena(config)
    arena = report.models[0].arena
    assert (report.outcome, arena.head, arena.fast_scratch) == (outcome, 1024 + 48 + 32, 512)
    assert "#define NET_FAST_SCRATCH_SIZE 512" in api.render_sources(config)["net_arena.h"]


@pytest.mark.parametrize(("op", "name"), [("edgetpu-custom-op", "Edge TPU"), ("NeutronGraph", "Neutron NPU")])
def test_a_model_for_another_processor_is_named(op, name):
    m = Model()
    m.op(op, [m.input([4])], [m.output([4])])
    with pytest.raises(BudgetError, match=f"compiled for .*{name}"):
        kept(m)
