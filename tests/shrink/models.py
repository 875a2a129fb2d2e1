"""The models and inputs on which outputs are compared before and after shrinking."""

from itertools import pairwise

import numpy as np
from msgspec.structs import replace

from budget.model.encode import encode
from budget.model.reader import parse_model, read_model
from budget.target import Target
from budget.tflm.prepare import prepare
from budget.tflm.runtime import Runtime
from tests.graphs import Model
from tests.op_models import CASES, I8, I32, F, random_graph, svdf
from tests.shrink.networks import random_network
from tests.support import corpus_model, corpus_rows, shrink

INVOCATIONS = 3


def ok_models(kernels):
    return [r["model"] for r in corpus_rows("arena.csv") if (r["kernels"], r["status"]) == (kernels, "ok")]


def load(kind, name):
    if kind == "corpus":
        return read_model(corpus_model(name))
    builders = {"op": lambda name: buried(CASES[name]()), "float": random_graph, "mixed": mixed_graph}
    builders["network"] = random_network
    return builders[kind](name).graph()


def shrunk_file(graph, target=None, declared=None, **more):
    """The result as the device sees it: read back from its bytes."""
    return parse_model(shrink(graph, target or Target(), declared, **more).graph.data, "shrunk.tflite")


def without_softmax(graph):
    """With the logits as outputs, since a softmax hides errors."""
    first = graph.subgraphs[0]
    logits = {n.output.index: n.input(0) for n in first.nodes if n.op == "SOFTMAX"}
    outputs = tuple(logits.get(tensor.index, tensor) for tensor in first.outputs)
    if outputs == first.outputs:
        return graph
    graph = replace(graph, subgraphs=(replace(first, outputs=outputs), *graph.subgraphs[1:]))
    return replace(graph, data=encode(graph) + bytes(4096))  # with room for a plan, as its names gave


def with_plan(graph, plan):
    graph = replace(graph, offline_offsets=tuple(plan))
    return replace(graph, data=encode(graph))


def random_inputs(graph, seed):
    """For each invocation, an array for each input."""
    rng = np.random.default_rng(seed)

    def noise(tensor):
        if tensor.type == "float32":
            return rng.uniform(0.01, 1, tensor.shape)
        if tensor.type == "bool":
            return rng.integers(0, 2, tensor.shape)
        limits = np.iinfo(tensor.type)
        # A wider integer is an index or a count.
        low, high = (limits.min, limits.max) if limits.bits <= 16 else (0, 3)
        if "RSQRT" in graph.ops:
            low = max(low, tensor.zero_point)  # the kernel fails on a negative value
        return rng.integers(low, high, tensor.shape, endpoint=True)

    inputs = graph.subgraphs[0].inputs
    return [[np.asarray(noise(t), t.type) for t in inputs] for _ in range(INVOCATIONS)]


def buried(m):
    """Put a RESHAPE at each input and output, whose quantisation is always kept for the application."""
    if m.metadata:
        return m
    settled = prepare(m.graph(), Runtime(Target())).graph.subgraphs[0].tensors
    nodes, m.nodes = m.nodes, []

    def twin(index):
        m.tensors.append({**m.tensors[index], "shape": list(settled[index].shape)})
        return len(m.tensors) - 1

    def can_reshape(index):
        return m.tensors[index]["type"] not in ("uint8", "uint32")

    for position, index in enumerate(m.inputs):
        if can_reshape(index):
            m.inputs[position] = twin(index)
            m.op("RESHAPE", [m.inputs[position]], [index])
    m.nodes += nodes
    for position, index in enumerate(m.outputs):
        if can_reshape(index):
            m.outputs[position] = twin(index)
            m.op("RESHAPE", [index], [m.outputs[position]])
    return m


def fan(m=None, middle="NEG"):
    """Three wide tensors, all made before any is reduced: the worst order."""
    m = m or Model()
    x = m.input([1, 8])
    wide = [m.tensor([1, 400], name=f"wide/{'x' * 200}/{i}") for i in range(3)]
    for tensor in wide:
        m.op("FULLY_CONNECTED", [x, m.weights([400, 8])], [tensor])
    m.op(middle, [x], [m.output([1, 8])])
    for tensor in wide:
        m.op("FULLY_CONNECTED", [tensor, m.weights([2, 400])], [m.output([1, 2])])
    return m


def mixed_graph(seed):
    """A random int8 graph whose branches are interleaved, with reshapes, scratch buffers and a variable."""
    m = Model(seed)
    rng = m.rng
    start, handle = m.subgraph(), m.tensor([], "resource")
    start.op("VAR_HANDLE", [], [start.tensor([], "resource")], container="", shared_name="state")
    start.op("ASSIGN_VARIABLE", [0, start.weights([1, 4, 4, 8], I8)], [])
    m.op("CALL_ONCE", [], [], init_subgraph_index=1)
    m.op("VAR_HANDLE", [], [handle], container="", shared_name="state")
    live = [m.input([1, 4, 4, int(rng.integers(1, 12))], I8)]

    def depth(tensor):
        return m.tensors[tensor]["shape"][3]

    def add(op, inputs, channels, **options):
        live.append(m.tensor([1, 4, 4, channels], I8))
        m.op(op, inputs, live[-1:], **options)
        return live[-1]

    def convolve(x, channels):
        size = int(rng.choice([1, 3]))
        scales = rng.uniform(0.5, 1.5, channels) / (60 * size * depth(x) ** 0.5)
        weights = m.weights([channels, size, size, depth(x)], I8, scale=scales)
        bias = m.weights([channels], I32, scale=scales * 0.05)
        return add("CONV_2D", [x, weights, bias], channels, stride_h=1, stride_w=1)

    for _ in range(rng.integers(8, 30)):
        x, y = (live[-1 - min(int(rng.geometric(0.3)) - 1, len(live) - 1)] for _ in range(2))
        kind = rng.choice(["convolve", "convolve", "join", "reshape", "read", "assign"])
        if kind == "join" and depth(x) + depth(y) < 80:
            add("CONCATENATION", [x, y], depth(x) + depth(y), axis=3)
        elif kind == "reshape":
            flat = m.tensor([4, 4, depth(x)], I8)
            m.op("RESHAPE", [x, m.const([4, 4, depth(x)])], [flat])
            add("EXPAND_DIMS", [flat, m.const([0])], depth(x))
        elif kind == "read":
            add("READ_VARIABLE", [handle], 8)
        elif kind == "assign":
            m.op("ASSIGN_VARIABLE", [handle, convolve(x, 8)], [])
        else:
            convolve(x, int(rng.choice([2, 5, 16, 40])))
    # Every loose end reaches an output, so that damage to any tensor shows.
    read = {tensor for node in m.nodes for tensor in node[1]}
    m.outputs = [convolve(tensor, 1) for tensor in list(live) if tensor not in read]
    return m


def state_in_a_branch():
    """A variable tensor outside subgraph 0, whose offset TFLM looks up in the wrong place."""
    m = Model()
    for branch in (m.subgraph(), m.subgraph()):
        svdf(branch, (F, F))
    wide = [m.input([40, 9]), m.tensor([40, 9]), m.tensor([360]), m.tensor([40, 9])]
    for source, copy in pairwise(wide):
        m.op("RESHAPE", [source], [copy])
    x = m.tensor([2, 9])  # with the index that the variable has in its own subgraph
    m.op("SLICE", [wide[-1], m.const([0, 0]), m.const([2, 9])], [x])
    m.op("IF", [m.input([1], "bool"), x], [m.output([2, 6])], then_subgraph_index=1, else_subgraph_index=2)
    return m
