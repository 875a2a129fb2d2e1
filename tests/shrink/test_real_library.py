"""The same outputs on an emulated Cortex-M4F with the user's library, in exactly the computed minimum."""

import os
from pathlib import Path

import pytest

from budget.arena import compute_arena
from budget.config import CORES
from budget.config.settings import Measuring
from budget.emulate.build import Recipe, build_probe
from budget.emulate.cores import emulated_cpu
from budget.emulate.machine import Machine
from budget.emulate.probe import Job, Probe
from budget.target import Target
from budget.tflm import UnknownNeeds, registrations
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime
from budget.tflm.tree import TflmTree
from tests.op_models import CASES
from tests.shrink.models import load, ok_models, random_inputs, shrunk_file
from tests.support import needs_cross_compiler, needs_tflm

pytestmark = [needs_tflm, needs_cross_compiler]

CORE = CORES["cortex-m4f"]
ROOMY = 8 << 20
NO_LIMIT = 2**40  # instructions
# Shrunk or not, it starts from whatever the arena held.
UNFIT = ("circular_buffer",)


class Device:
    def __init__(self, tree, library):
        self.target = Target("cmsis-nn" if b"arm_convolve_s8" in library.read_bytes() else "reference")
        graphs = [load("corpus", name) for name in ok_models(self.target.kernels)]
        graphs += [build().graph() for build in CASES.values()]
        resolver = registrations(graphs, self.target, specialise=False)
        self.program = build_probe(
            Recipe(TflmTree.open(tree), library, CORE, self.target, True, Measuring()), [resolver]
        )

    def outputs(self, graph, size, inputs):
        prepared = prepare(graph, Runtime(self.target))
        machine = Machine(self.program, emulated_cpu(CORE))
        probe = Probe(machine, Job(prepared.graph, prepared.resource_variables, ()))
        probe.start(0, size, watched=True)
        probe.allocate()
        results = []
        for arrays in inputs:
            for tensor, array in zip(graph.subgraphs[0].inputs, arrays, strict=True):
                machine.write(probe.tensor(0, tensor.index).start, array.tobytes())
            assert machine.call("budget_invoke", limit=NO_LIMIT).value & 0xFF == 0, probe.log()
            results.append(probe.outputs())
        assert not probe.trouble()
        return results, probe.pointer("head") - probe.arena.start


@pytest.fixture(scope="module")
def device():
    return Device(Path(os.environ["TFLM"]), Path(os.environ["TFLM_LIB"]))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("corpus", name) for name in ok_models("reference")),
        *(("op", name) for name in CASES if name not in UNFIT),
        *((kind, seed) for kind in ("float", "mixed") for seed in range(16)),
    ],
)
def test_same_outputs_in_the_minimum(device, kind, name):
    if kind == "corpus" and name not in ok_models(device.target.kernels):
        pytest.skip("these kernels cannot run it")
    graph = load(kind, name)
    small, inputs = shrunk_file(graph, device.target), random_inputs(graph, seed=2)
    try:
        arena = compute_arena(small, device.target)
    except UnknownNeeds:
        arena = None
    outputs, head = device.outputs(small, arena.minimum if arena else ROOMY, inputs)
    assert outputs == device.outputs(graph, ROOMY, inputs)[0]
    assert arena is None or head == arena.head
