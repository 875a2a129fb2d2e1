"""Small valid models that reach every op, data type and memory rule. `CASES` maps a name to a builder."""

import functools
import itertools

import numpy as np
from flatbuffers import flexbuffers

from tests.graphs import Model

CASES = {}
F, I8, I16, I32, I64 = "float32", "int8", "int16", "int32", "int64"
SAME, VALID = 0, 1
BIAS = {F: F, I8: I32, I16: I64}


def cases(*axes):
    """Register the builder once for each combination of its arguments."""

    def register(build):
        for arguments in itertools.product(*axes):
            words = [str(a) if not isinstance(a, tuple) else "_".join(map(str, a)) for a in arguments]
            CASES["-".join([build.__name__, *words])] = functools.partial(_built, build, arguments)
        return build

    return register


def _built(build, arguments):
    model = Model()
    build(model, *arguments)
    return model


def typed(table):
    return [(op, type) for ops, types in table.items() for op in ops.split() for type in types]


def output_quantization(op, type):
    return {
        ("SOFTMAX", I8): (2**-8, -128),
        ("LOGISTIC", I8): (2**-8, -128),
        ("LOG_SOFTMAX", I8): (2**-4, 127),
        **{(name, I16): (2**-15, 0) for name in ("SOFTMAX", "LOGISTIC", "TANH")},
    }.get((op, type), (None, 0))


@cases(
    typed(
        {
            "SIN COS LOG SQRT SQUARE EXP CEIL ROUND FLOOR NEG": [F],
            "RELU RELU6 LEAKY_RELU LOGISTIC TANH ABS RSQRT SOFTMAX": [F, I8, I16],
            "ELU HARD_SWISH LOG_SOFTMAX L2_NORMALIZATION ZEROS_LIKE": [F, I8],
            "LOGICAL_NOT": ["bool"],
        }
    )
)
def unary(m, case):
    op, type = case
    options = {"SOFTMAX": {"beta": 1.0}, "LEAKY_RELU": {"alpha": 0.1}}.get(op, {})
    x = m.input([2, 21], type, zero_point=-128 if case == ("RSQRT", I8) else 0)
    m.op(op, [x], [m.output([2, 21], type, *output_quantization(op, type))], **options)


@cases(
    [("QUANTIZE", *pair) for pair in [(F, I8), (F, I16), (I16, I8), (I8, I32), ("uint8", I8), (I8, "uint8")]]
    + [("DEQUANTIZE", type, F) for type in (I8, I16, "uint8")]
    + [("CAST", *pair) for pair in [(F, I32), ("bool", F), (I16, "uint32")]]
    + [("SOFTMAX", I8, I16)]
)
def convert(m, case):
    op, source, target = case
    quantization = {"QUANTIZE": (0.1, 0), "SOFTMAX": (2**-16, -32768)}.get(op, ())
    options = {"beta": 1.0} if op == "SOFTMAX" else {}
    m.op(op, [m.input([3, 11], source)], [m.output([3, 11], target, *quantization)], **options)


COMPARISONS = "EQUAL NOT_EQUAL GREATER GREATER_EQUAL LESS LESS_EQUAL"


@cases(
    typed(
        {
            "ADD SUB MUL SQUARED_DIFFERENCE MAXIMUM MINIMUM": [F, I8, I16, I32],
            "DIV": [F, I8, I32],
            "FLOOR_DIV FLOOR_MOD": [F],
            "PRELU": [F, I8, I16],
            COMPARISONS: [F, I8],
            "LOGICAL_AND LOGICAL_OR": ["bool"],
        }
    )
)
def binary(m, case, rank=3):
    op, type = case
    shape = [2] * (rank - 1) + [7]
    right = m.const([1 + i for i in range(7)], I8 if case == ("PRELU", I16) else type)
    m.op(op, [m.input(shape, type), right], [m.output(shape, "bool" if op in COMPARISONS.split() else type)])


@cases([F, I8])
def add_n(m, type):
    m.op("ADD_N", [m.input([5, 4], type) for _ in range(5)], [m.output([5, 4], type)])


@cases([F, I8, I16])
def select(m, type):
    inputs = [m.input([4, 1], "bool"), m.input([4, 9], type), m.input([9], type)]
    m.op("SELECT_V2", inputs, [m.output([4, 9], type)])


@cases(typed({"MEAN SUM": [F, I8, I16], "REDUCE_MAX REDUCE_MIN": [F, I8], "REDUCE_ALL": ["bool"]}))
def reduce(m, case):
    op, type = case
    m.op(op, [m.input([1, 4, 2, 3, 9], type), m.const([1, -2])], [m.output([1, 2, 9], type)], keep_dims=False)


@cases(typed({"ARG_MAX ARG_MIN CUMSUM": [F, I8]}))
def along_axis(m, case):
    op, type = case
    result = m.output([3, 10], type) if op == "CUMSUM" else m.output([3], I32)
    m.op(op, [m.input([3, 10], type), m.const(1)], [result])


def weights_and_bias(m, shape, types, channels, axis=0, per_channel=True):
    data, weights, bias = types
    if data == F:
        return [m.weights(shape)] + ([m.weights([channels])] if bias else [])
    scales = np.full(channels if per_channel else 1, 0.004)
    operands = [m.weights(shape, weights, scale=scales, axis=axis)]
    if bias:
        operands.append(m.weights([channels], bias, scale=scales * (0.05 if data == I8 else 2**-12)))
    return operands


def slide(size, filter, stride, padding, dilation=1):
    return -(-size // stride) if padding == SAME else (size - (filter - 1) * dilation - 1) // stride + 1


FLOAT, INT8, INT4, INT16 = (F, F, F), (I8, I8, I32), (I8, "int4", I32), (I16, I8, I64)
# Input height, width and depth; filter height and width; stride; dilation; padding; output channels.
CONVOLUTIONS = [
    (6, 6, 3, 3, 3, 1, 1, SAME, 5),
    (6, 6, 8, 1, 1, 1, 1, VALID, 40),
    (6, 6, 8, 1, 1, 2, 1, SAME, 4),
    (9, 9, 2, 3, 2, 1, 2, VALID, 4),
    (1, 20, 8, 1, 5, 1, 1, SAME, 6),
    (1, 20, 6, 1, 4, 2, 1, SAME, 6),
    (1, 21, 12, 1, 4, 2, 1, SAME, 6),
    (1, 20, 20, 1, 3, 2, 1, VALID, 6),
    (1, 3, 4, 1, 7, 1, 1, SAME, 6),
    (1, 20, 3, 1, 3, 1, 1, SAME, 6),
]


def _convolution(m, op, geometry, types, filter_shape, axis, **options):
    height, width, depth, kh, kw, stride, dilation, padding, channels = geometry
    shape = [1, slide(height, kh, stride, padding, dilation), slide(width, kw, stride, padding, dilation)]
    m.op(
        op,
        [
            m.input([1, height, width, depth], types[0]),
            *weights_and_bias(m, filter_shape, types, channels, axis),
        ],
        [m.output([*shape, channels], types[0])],
        padding=padding,
        stride_h=stride,
        stride_w=stride,
        dilation_h_factor=dilation,
        dilation_w_factor=dilation,
        **options,
    )


@cases([INT8], CONVOLUTIONS)
@cases([FLOAT, INT4, INT16, (I16, I8, I32), (I8, I8, None)], CONVOLUTIONS[:2])
def conv(m, types, geometry):
    _convolution(m, "CONV_2D", geometry, types, [geometry[8], *geometry[3:5], geometry[2]], 0)


@cases(CONVOLUTIONS[1:2] + CONVOLUTIONS[4:5])
def grouped_conv(m, geometry):
    _convolution(m, "CONV_2D", geometry, INT8, [geometry[8], *geometry[3:5], geometry[2] // 2], 0)


DEPTHWISE = [
    (6, 6, 8, 3, 3, 1, 1, SAME, 8),
    (7, 7, 8, 5, 3, 2, 1, SAME, 8),
    (6, 6, 3, 3, 3, 1, 1, VALID, 6),
    (9, 9, 4, 3, 3, 1, 2, SAME, 4),
    (8, 8, 1, 4, 3, 2, 1, SAME, 8),
    (4, 4, 1, 1, 1, 1, 1, SAME, 20),
    (5, 5, 1, 2, 2, 1, 1, VALID, 1),
]


@cases([INT8], DEPTHWISE)
@cases([FLOAT, INT4, INT16], DEPTHWISE[:3])
def depthwise(m, types, geometry):
    shape, multiplier = [1, *geometry[3:5], geometry[8]], geometry[8] // geometry[2]
    _convolution(m, "DEPTHWISE_CONV_2D", geometry, types, shape, 3, depth_multiplier=multiplier)


@cases([INT8], [(4, 2, 2), (20, 2, 1), (20, 3, 3), (4, 4, 1)])
@cases([FLOAT, INT16, (I16, I8, I16), (I8, I8, None)], [(4, 2, 2)])
def transpose_conv(m, types, geometry):
    depth, stride_h, stride_w = geometry
    shape = [1, 3 * stride_h, 4 * stride_w, 5]
    weights, *bias = weights_and_bias(m, [5, 3, 3, depth], types, 5)
    inputs = [m.const(shape), weights, m.input([1, 3, 4, depth], types[0]), *bias]
    m.op("TRANSPOSE_CONV", inputs, [m.output(shape, types[0])], stride_h=stride_h, stride_w=stride_w)


@cases(typed({"AVERAGE_POOL_2D MAX_POOL_2D": [F, I8, I16], "L2_POOL_2D": [F]}))
def pool(m, case):
    op, type = case
    window = {"filter_height": 2, "filter_width": 3, "stride_h": 2, "stride_w": 2, "padding": VALID}
    m.op(op, [m.input([1, 6, 7, 9], type)], [m.output([1, 3, 3, 9], type)], **window)


@cases([FLOAT, INT8, INT4, INT16, (I8, I8, None)], [(2, 12)], ["per_tensor"])
@cases([INT8], [(1, 3, 12), (1, 3, 7)], ["per_tensor", "per_channel"])
@cases([INT8], [(2, 12)], ["per_channel", "wide", "variable_weights"])
def dense(m, types, shape, kind):
    units = 300 if kind == "wide" else 10
    operands = weights_and_bias(
        m, [units, shape[-1]], types, units, per_channel=kind in ("per_channel", "wide")
    )
    if kind == "variable_weights":
        operands[0] = m.input([units, shape[-1]], I8, 0.004)
    x = m.input(shape, types[0])
    if len(shape) > 2 and kind == "per_tensor":
        # Four scratch requests come first, or a debug check in the CMSIS-NN kernel halts.
        for _ in range(2):
            m.op("REDUCE_MAX", [x, m.const([1])], [m.output([1, shape[-1]], I8)])
    m.op("FULLY_CONNECTED", [x, *operands], [m.output([*shape[:-1], units], types[0])], keep_num_dims=True)


@cases([F, I8, I16], [(0, 0), (1, 1), (1, 0)])
def batch_matmul(m, type, adjoint):
    left, right = (
        m.input([2, *[3, 8][:: 1 - 2 * adjoint[0]]], type),
        m.input([8, 5][:: 1 - 2 * adjoint[1]], type),
    )
    m.op("BATCH_MATMUL", [left, right], [m.output([2, 3, 5], type)], adj_x=adjoint[0], adj_y=adjoint[1])


@cases([(F, F), (I8, I8), (I8, I16)])
def svdf(m, types):
    data, state = types
    scale = () if data == F else 0.01
    inputs = [
        m.input([2, 9], data),
        m.weights([12, 9], data, scale=scale),
        m.weights([12, 5], state, scale=scale),
        m.weights([6], BIAS[data], scale=scale and 1e-4),
        m.tensor([2, 60], state, scale, variable=True),
    ]
    m.op("SVDF", inputs, [m.output([2, 6], data)], rank=2)


@cases([F, I8, I16], ["batch_major", "time_major"])
def lstm(m, type, order):
    weights, batch = F if type == F else I8, 2 if order == "batch_major" else 3
    inputs = [m.input([2, 3, 5], type)]
    inputs += [m.weights([7, depth], weights) for depth in (5, 7) for _ in range(4)] + [-1] * 3
    inputs += [m.weights([7], BIAS[type]) for _ in range(4)] + [-1] * 2
    inputs += [m.tensor([batch, 7], t, variable=True) for t in (type, F if type == F else I16)] + [-1] * 4
    options = {"fused_activation_function": 4, "time_major": order == "time_major"}
    m.op("UNIDIRECTIONAL_SEQUENCE_LSTM", inputs, [m.output([2, 3, 7], type)], **options)


# Op, input shape, constant operands, output shapes, options.
LAYOUTS = {
    "reshape": ("RESHAPE", [2, 3, 4], [[6, 4]], [[6, 4]], {}),
    "reshape_open": ("RESHAPE", [2, 30, 4], [], [[-1, 4]], {"new_shape": [-1, 4]}),
    "squeeze": ("SQUEEZE", [1, 5, 1, 4], [], [[5, 1, 4]], {"squeeze_dims": [0]}),
    "expand_dims": ("EXPAND_DIMS", [5, 4], [-2], [[5, 1, 4]], {}),
    "pad": ("PAD", [1, 3, 3, 2], [[[0, 0], [1, 2], [2, 1], [0, 0]]], [[1, 6, 6, 2]], {}),
    "mirror_pad": ("MIRROR_PAD", [1, 1, 1, 4, 5], [[[0, 0]] * 3 + [[1, 1], [2, 2]]], [[1, 1, 1, 6, 9]], {}),
    "transpose": ("TRANSPOSE", [2, 3, 4], [[2, 0, 1]], [[4, 2, 3]], {}),
    "slice": ("SLICE", [4, 6], [[1, 2], [2, -1]], [[2, 4]], {}),
    "strided_slice": (
        "STRIDED_SLICE",
        [3, 8, 9],
        [[1, 0, -1], [2, 99, 0], [1, 3, -2]],
        [[3, 5]],
        {"shrink_axis_mask": 1, "end_mask": 4},
    ),
    "reverse": ("REVERSE_V2", [2, 3, 4], [[1, 2]], [[2, 3, 4]], {}),
    "bilinear": ("RESIZE_BILINEAR", [1, 2, 3, 2], [[4, 6]], [[1, 4, 6, 2]], {}),
    "nearest": ("RESIZE_NEAREST_NEIGHBOR", [1, 2, 3, 2], [[4, 6]], [[1, 4, 6, 2]], {}),
    "space_to_batch": ("SPACE_TO_BATCH_ND", [1, 4, 3, 2], [[2, 2], [[0, 0], [1, 0]]], [[4, 2, 2, 2]], {}),
    "batch_to_space": ("BATCH_TO_SPACE_ND", [4, 2, 2, 2], [[2, 2], [[0, 0], [1, 0]]], [[1, 4, 3, 2]], {}),
    # From here to gather_nd, the stored output shape is stale, and Prepare replaces it.
    "space_to_depth": ("SPACE_TO_DEPTH", [1, 4, 6, 3], [], [[1, 1, 1, 1]], {"block_size": 2}),
    "depth_to_space": ("DEPTH_TO_SPACE", [1, 2, 3, 12], [], [[1, 1, 1, 1]], {"block_size": 2}),
    "gather": ("GATHER", [3, 5, 4], [[[0, 4], [2, 2]]], [[1, 1, 1, 1]], {"axis": 1}),
    "gather_nd": ("GATHER_ND", [3, 5, 14], [[[0, 4], [2, 2]]], [[1, 1, 1]], {}),
    "broadcast_to": ("BROADCAST_TO", [3, 1], [[2, 3, 7]], [[2, 3, 7]], {}),
    "unpack": ("UNPACK", [5, 3, 4], [], [[5, 4]] * 3, {"num": 3, "axis": 1}),
    "split_v": ("SPLIT_V", [4, 9], [[2, 7], 1], [[4, 2], [4, 7]], {"num_splits": 2}),
}


@cases(LAYOUTS, [F, I8])
def layout(m, name, type):
    op, shape, constants, outputs, options = LAYOUTS[name]
    m.op(
        op, [m.input(shape, type), *map(m.const, constants)], [m.output(s, type) for s in outputs], **options
    )


@cases(["CONCATENATION", "PACK", "SPLIT", "PADV2", "DYNAMIC_UPDATE_SLICE", "FILL", "SHAPE"], [F, I8])
def move(m, op, type):
    x = m.input([4, 6], type)
    if op in ("CONCATENATION", "PACK"):
        shape, options = ([4, 18], {}) if op == "CONCATENATION" else ([4, 3, 6], {"values_count": 3})
        m.op(op, [x, m.input([4, 6], type), x], [m.output(shape, type)], axis=1, **options)
    elif op == "SPLIT":
        m.op(op, [m.const(1), x], [m.output([4, 2], type) for _ in range(3)], num_splits=3)
    elif op == "PADV2":
        m.op(op, [x, m.const([[1, 0], [2, 2]]), m.const(3, type)], [m.output([5, 10], type)])
    elif op == "DYNAMIC_UPDATE_SLICE":
        m.op(op, [x, m.input([2, 3], type), m.const([1, 1])], [m.output([4, 6], type)])
    elif op == "FILL":
        m.op(op, [m.const([5, 7]), m.input([], type)], [m.output([5, 7], type)])
    else:
        m.op(op, [x], [m.output([2], I32)])


@cases([I32, I64])
def broadcast_args(m, type):
    m.op("BROADCAST_ARGS", [m.const([2, 1, 3], type), m.const([4, 1], type)], [m.output([3], type)])


@cases([(F, F), (I8, F), (I8, I8)])
def embedding(m, types):
    m.op(
        "EMBEDDING_LOOKUP", [m.const([4, 0, 2]), m.weights([5, 11], types[0])], [m.output([9, 11], types[1])]
    )


@cases()
def circular_buffer(m):
    options = flexbuffers.Dumps({"cycles_max": 1})
    m.op("CIRCULAR_BUFFER", [m.input([1, 1, 2, 8], I8)], [m.output([1, 5, 2, 8], I8)], custom=options)


@cases([(20, 3, 5), (4, 9, 6)])
def detection(m, sizes):
    boxes, classes, most = sizes
    options = {"max_detections": most, "max_classes_per_detection": 1, "num_classes": classes}
    options |= {"use_regular_nms": True, "detections_per_class": 1}
    options |= {"nms_score_threshold": 0.0, "nms_iou_threshold": 0.5} | {f"{a}_scale": 5.0 for a in "xyhw"}
    inputs = [m.input([1, boxes, 4]), m.input([1, boxes, classes + 1]), m.const([[0.5] * 4] * boxes, F)]
    outputs = [m.output(shape) for shape in ([1, most, 4], [1, most], [1, most], [1])]
    m.op("TFLite_Detection_PostProcess", inputs, outputs, custom=flexbuffers.Dumps(options))


def _centre(g, size):
    """A subgraph with a scratch buffer and an inner tensor."""
    x, mean = g.input([3, size]), g.tensor([size])
    g.op("MEAN", [x, g.const([0])], [mean])
    g.op("SUB", [x, mean], [g.output([3, size])])


@cases(["two_branches", "called_twice"])
def branch(m, kind):
    condition, x, y = m.input([1], "bool"), m.input([3, 20]), m.tensor([3, 20])
    _centre(m.subgraph(), 20)
    other = m.subgraph()
    other.op("NEG", [other.input([3, 20])], [other.output([3, 20])])
    m.op("IF", [condition, x], [y], then_subgraph_index=1, else_subgraph_index=2)
    if kind == "called_twice":
        m.op("IF", [condition, y], [m.output([3, 20])], then_subgraph_index=2, else_subgraph_index=1)
    else:
        m.op("ADD", [x, y], [m.output([3, 20])])


@cases()
def loop(m):
    condition, body = m.subgraph(), m.subgraph()
    count = condition.input([1], I32)
    condition.input([3, 9])
    condition.op("LESS", [count, condition.const([3])], [condition.output([1], "bool")])
    body.op("ADD", [body.input([1], I32), body.const([1])], [body.output([1], I32)])
    _centre(body, 9)
    outputs = [m.output([1], I32), m.output([3, 9])]
    m.op("WHILE", [m.const([0]), m.input([3, 9])], outputs, cond_subgraph_index=1, body_subgraph_index=2)


@cases([F, I8])
def resource_variables(m, type):
    start = m.subgraph()
    m.op("CALL_ONCE", [], [], init_subgraph_index=1)
    for name, size in (("a", 10), ("b", 33)):
        handles = [g.tensor([], "resource") for g in (m, start)]
        for g, handle in zip((m, start), handles, strict=True):
            g.op("VAR_HANDLE", [], [handle], container="", shared_name=name)
        start.op("ASSIGN_VARIABLE", [handles[1], start.weights([size], type)], [])
        old, new = m.tensor([size], type), m.output([size], type)
        m.op("READ_VARIABLE", handles[:1], [old])
        m.op("ADD", [old, m.input([size], type)], [new])
        m.op("ASSIGN_VARIABLE", [handles[0], new], [])


@cases(["partial", "with_gap", "state_in_head"])
def offline(m, kind):
    svdf(m, (F, F))
    m.op("NEG", m.outputs, [m.tensor([2, 6])])
    m.plan_offline(
        {"partial": [0, -1, -1, -1, -1, -1, 0], "with_gap": [400, -1, -1, -1, -1, 160, -1]}.get(
            kind, [-1] * 4 + [96, -1, 0]
        )
    )


@cases()
def unused_tensors(m):
    unary(m, ("NEG", F))
    for shape in ([50], [7], [0], [90]):
        m.tensor(shape)


def random_graph(seed):
    """A random float graph, with skip connections, scratch buffers and many ties in size."""
    m = Model(seed)
    rng = np.random.default_rng(seed)
    live = [m.input([2, int(rng.integers(1, 40))]) for _ in range(rng.integers(1, 4))]

    def width(tensor):
        return m.tensors[tensor]["shape"][1]

    for _ in range(rng.integers(5, 40)):
        x, y = (live[-1 - min(int(rng.geometric(0.4)) - 1, len(live) - 1)] for _ in range(2))
        op = rng.choice(["TANH", "ADD", "FULLY_CONNECTED", "CONCATENATION", "MEAN", "RESHAPE", "ADD_N"])
        if op == "FULLY_CONNECTED":
            units = int(rng.choice([4, 8, 16, 33, 64]))
            inputs, size, options = [x, m.weights([units, width(x)])], units, {}
        elif op == "CONCATENATION":
            inputs, size, options = [x, y], width(x) + width(y), {"axis": 1}
        elif op == "MEAN":
            inputs, size, options = [x, m.const([1])], 1, {"keep_dims": True}
        elif op in ("ADD", "ADD_N"):
            inputs, size, options = [x, y if width(y) == width(x) else x], width(x), {}
        else:
            inputs, size, options = [x], width(x), {}
        live.append(m.tensor([2, size]))
        m.op(str(op), inputs, live[-1:], **options)
    m.outputs = sorted({live[-1], *(int(t) for t in rng.choice(live[3:], 2))})
    return m
