"""The same outputs on an emulated Cortex-M4F with the user's library, in exactly the computed minimum."""

import contextlib
import os
import re
from pathlib import Path

import pytest
from msgspec.structs import replace
from unicorn import UC_HOOK_CODE, UC_HOOK_MEM_READ, UC_HOOK_MEM_WRITE, UC_MEM_WRITE
from unicorn.arm_const import UC_ARM_REG_R1, UC_ARM_REG_R2, UC_ARM_REG_R3

from budget.config.settings import Measuring
from budget.cores import CORES
from budget.emulate.compare_outputs import spoiled_nodes
from budget.emulate.cores import emulated_cpu
from budget.emulate.inputs import model_inputs
from budget.emulate.library.build import Recipe, build_probe
from budget.emulate.library.probe import Probe
from budget.emulate.machine import Machine
from budget.emulate.runner import Job
from budget.model.encode import encode
from budget.shrink.edit import with_nodes
from budget.target import round_up
from budget.tflm.backends import sources
from budget.tflm.backends.cmsis_nn import shapes
from budget.tflm.backends.cmsis_nn.routines import GROUPED, UNGROUPED
from budget.tflm.backends.leads import ELEMENTWISE, SLIDING, TYPES
from budget.tflm.backends.traced import lead, traced
from budget.tflm.needs import UnknownNeeds
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime
from budget.tflm.tree import TflmTree
from tests.op_models import CASES
from tests.shrink.models import load, ok_models, random_inputs, shrunk_file, with_plan
from tests.shrink.networks import Network, random_layer
from tests.support import compute_arena, library_target, needs_cross_compiler, needs_tflm, registrations

pytestmark = [needs_tflm, needs_cross_compiler]

CORE = CORES["cortex-m4f"]
ROOMY = 8 << 20
NO_LIMIT = 2**40  # instructions
# Shrunk or not, it starts from whatever the arena held.
UNFIT = ("circular_buffer",)


class Device:
    def __init__(self, tree, library):
        self.target = library_target()
        graphs = [load("corpus", name) for name in ok_models(self.target.kernels)]
        graphs += [build().graph() for build in CASES.values()]
        resolver = registrations(graphs, self.target, specialise=False)
        logging = b"_Z11MicroPrintf" in library.read_bytes()
        self.program = build_probe(
            Recipe(TflmTree.open(tree), library, CORE, self.target, logging, Measuring()), [resolver]
        )

    def job(self, graph):
        prepared = prepare(graph, Runtime(self.target))
        return Job(prepared.graph, prepared.resource_variables, model_inputs(prepared.graph, ()))

    def allocated(self, graph, size):
        probe = Probe(Machine(self.program, emulated_cpu(CORE)), self.job(graph))
        probe.start(0, size, watched=True)
        probe.allocate()
        return probe

    def outputs(self, graph, size, inputs):
        """The logits and the outputs of each invocation, and the head."""
        probe = self.allocated(graph, size)
        machine = probe.machine
        results = []

        def keep_logits(proceed, _, address):
            if (node := probe.node_at(address)).op == "SOFTMAX":
                start, end = probe.tensor(node.subgraph, node.input(0).index)
                results.append(machine.read(start, end - start))
            proceed(NO_LIMIT)

        probe.intercept("invoke", keep_logits)
        for arrays in inputs:
            for tensor, array in zip(graph.subgraphs[0].inputs, arrays, strict=True):
                machine.write(probe.tensor(0, tensor.index).start, array.tobytes())
            assert machine.call("budget_invoke", limit=NO_LIMIT).value & 0xFF == 0, probe.log()
            results.append(probe.outputs())
        assert not probe.trouble()
        return results, probe.pointer("head") - probe.arena.start


def has_state(graph):
    """Only then does a later invocation show more than the first."""
    return any(t.is_variable or t.type == "resource" for s in graph.subgraphs for t in s.tensors)


@pytest.fixture(scope="module")
def device():
    return Device(Path(os.environ["TFLM"]), Path(os.environ["TFLM_LIB"]))


@pytest.mark.parametrize(
    ("kind", "name"),
    [
        *(("corpus", name) for name in ok_models("reference")),
        *(("op", name) for name in CASES if name not in UNFIT),
        *((kind, seed) for kind in ("float", "mixed") for seed in range(16)),
        *(("network", seed) for seed in range(200)),
    ],
)
def test_same_outputs_in_the_minimum(device, kind, name):
    if kind == "corpus" and name not in ok_models(device.target.kernels):
        pytest.skip("these kernels cannot run it")
    graph = load(kind, name)
    inputs = random_inputs(graph, seed=2)[: None if has_state(graph) else 1]
    expected = device.outputs(graph, ROOMY, inputs)[0]
    both = (shrunk_file(graph, device.target, overlap=overlap) for overlap in (False, True))
    for small in {each.data: each for each in both}.values():
        try:
            arena = compute_arena(small, device.target)
        except UnknownNeeds:
            arena = None
        outputs, head = device.outputs(small, arena.minimum if arena else ROOMY, inputs)
        assert outputs == expected
        assert arena is None or head == arena.head


def traced_leads(device, graph):
    """For each input of the only node, the least lead at which no byte is written before its last read."""
    probe, (node,) = device.allocated(graph, ROOMY), graph.nodes
    output = probe.tensor(0, node.output.index)
    inputs = {tensor.index: probe.tensor(0, tensor.index) for tensor in graph.subgraphs[0].inputs}
    leads, written = dict.fromkeys(inputs, 0), 0

    def on_access(core, access, address, size, *_):
        nonlocal written
        probe.machine.cpu._mend()
        if access == UC_MEM_WRITE and output.start <= address < output.end:
            written = max(written, address + size - output.start)
        for index, (start, end) in inputs.items():
            if start <= address < end:
                assert access != UC_MEM_WRITE
                leads[index] = max(leads[index], written - (address - start))

    def around(node, run):
        kinds = UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE
        hook = probe.machine.cpu._core.hook_add(
            kinds, on_access, begin=probe.arena.start, end=probe.pointer("head")
        )
        run()
        probe.machine.cpu._core.hook_del(hook)

    probe.invoke(around)
    (untraced := device.allocated(graph, ROOMY)).invoke()
    assert (written, probe.outputs()) == (output.end - output.start, untraced.outputs())
    return leads


@pytest.mark.parametrize("type", TYPES)
@pytest.mark.parametrize("op", SLIDING + ELEMENTWISE)
def test_every_lead_against_the_real_loads_and_stores(device, op, type):
    runtime, exact = Runtime(device.target), 0
    for seed in range(40 if op in SLIDING else 8):
        graph = random_layer(seed, op, type).graph()
        other = traced(runtime).rerouted(*graph.nodes) if op in SLIDING else None
        for each in (graph, *([with_nodes(graph, [[other]])] if other else [])):
            (node,) = each.nodes
            for index, needed in traced_leads(device, replace(each, data=encode(each))).items():
                claimed = lead(node, each.subgraphs[0].tensors[index], runtime)
                assert needed <= claimed, seed
                exact += claimed - needed < 16
    assert exact >= 8


def test_a_run_catches_a_lead_that_is_too_short(device):
    m = Network()
    graph = m.finish(m.conv(m.start(1, 8, 8, 16), 16)).graph()
    (node,) = graph.nodes
    enough = lead(node, node.input(0), Runtime(device.target))
    jobs = (device.job(with_plan(graph, (distance, -1, -1, 0))) for distance in (enough, enough - 32))
    found = [spoiled_nodes(device.program, emulated_cpu(CORE), job, 0) for job in jobs]
    assert found == [(), ("node 0 (CONV_2D)",)]


def test_the_tree_is_the_one_that_was_traced(device):
    assert sources.compare(Path(os.environ["TFLM"]), traced(Runtime(device.target)).sources).are_known
    assert sources.compare(Path(os.environ["TFLM"]), shapes.SOURCES).are_known


def on_entry(probe, pattern, note):
    """Call `note(name, core)` whenever a function with such a name starts."""
    for name, address in probe.machine.program.addresses.items():
        if re.fullmatch(pattern, name):
            start = address & ~1
            probe.machine.cpu._core.hook_add(
                UC_HOOK_CODE, lambda c, *_, n=name: note(n, c), begin=start, end=start
            )


def small_models():
    yield from (load("op", name) for name in CASES)
    yield from (random_layer(seed, op, "int8").graph() for op in SLIDING[:2] for seed in range(60))
    yield from (load("mixed", seed) for seed in range(4))


def test_the_routines_that_run_and_what_the_planner_is_told(device):
    """What 'specialise: shapes' and the stored plan of the start-up code rely on."""
    known, seen = shapes.offered(shapes.BY_OP), set()
    for graph in small_models():
        ran, told = set(), []
        probe = Probe(Machine(device.program, emulated_cpu(CORE)), device.job(graph))

        def add_buffer(name, core, told=told):
            told.append(tuple(core.reg_read(r) for r in (UC_ARM_REG_R1, UC_ARM_REG_R2, UC_ARM_REG_R3)))

        on_entry(probe, "|".join(known), lambda name, core, ran=ran: ran.add(name))
        on_entry(probe, r"_ZN6tflite19GreedyMemoryPlanner9AddBufferEiii", add_buffer)
        probe.start(0, ROOMY, watched=False)
        probe.allocate()
        with contextlib.suppress(UnknownNeeds):
            buffers = compute_arena(graph, device.target).buffers
            assert graph.offline_offsets or told == [
                (round_up(b.size), b.first % 2**32, b.last % 2**32) for b in buffers
            ]
        if device.target.kernel_set.has_variants and shapes.offered(graph.ops):
            probe.invoke()
            predicted = shapes.reached([prepare(graph, Runtime(device.target))])
            # A single pixel needs neither of the routines that take two at a time.
            assert predicted - {GROUPED, UNGROUPED} <= ran <= predicted
            seen |= ran
    assert seen == (known if device.target.kernel_set.has_variants else set())
