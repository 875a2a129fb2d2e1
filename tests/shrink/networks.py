"""Convolutional networks, built layer by layer or at random. None ends in a softmax, which hides errors."""

import math

import numpy as np

from tests.graphs import Model
from tests.op_models import I8, I32, SAME, VALID, F

RELU = 1
SCALE = 0.05


class Network(Model):
    """Each layer takes tensors and returns its output, scaled so that it spreads without saturating."""

    def __init__(self, seed=0, type=I8):
        super().__init__(seed)
        self.type = type

    def shape(self, tensor):
        return self.tensors[tensor]["shape"]

    def activation(self, shape, zero_point=None):
        point = int(self.rng.integers(-20, 20)) if zero_point is None else zero_point
        scale = {I8: SCALE, F: ()}.get(self.type)
        return self.tensor(shape, self.type, scale, point if self.type == I8 else 0)

    def start(self, *shape):
        self.inputs.append(self.activation(shape))
        return self.inputs[-1]

    def finish(self, *outputs):
        self.outputs += outputs
        return self

    def layer(self, op, inputs, shape, zero_point=None, **options):
        self.op(op, inputs, [result := self.activation(shape, zero_point)], **options)
        return result

    def learnt(self, shape, axis, dead=(), biases=None):
        """Weights and a bias. The `dead` channels are far below zero, so that a RELU silences them."""
        count = shape[axis]
        spread = 1.5 / math.sqrt(math.prod(shape) / count)
        if self.type == F:
            return [self.const(self.rng.uniform(-spread, spread, shape), F), self.weights([count])]
        scales = self.rng.uniform(0.7, 1.3, count) * spread / 100
        bias = self.rng.integers(-500, 500, count)
        for channel, value in {**dict.fromkeys(dead, -(10**8)), **(biases or {})}.items():
            bias[channel] = value
        weights = self.weights(shape, I8, scale=scales, axis=axis)
        return [weights, self.const(bias, I32 if self.type == I8 else "int64", scale=scales * SCALE)]

    def slid(self, x, size, stride, dilation, padding):
        batch, *area, _ = self.shape(x)
        spans = [1 if padding == SAME else (n - 1) * d + 1 for n, d in zip(size, dilation, strict=True)]
        area = [(n - span) // step + 1 for n, span, step in zip(area, spans, stride, strict=True)]
        return [batch, *area], {"padding": padding, "stride_h": stride[0], "stride_w": stride[1]}

    def filtered(self, op, x, operands, channels, size, stride=(1, 1), dilation=(1, 1), padding=SAME, **more):
        shape, options = self.slid(x, size, stride, dilation, padding)
        options |= {"dilation_h_factor": dilation[0], "dilation_w_factor": dilation[1]}
        return self.layer(op, [x, *operands], [*shape, channels], **options, **more)

    def conv(self, x, channels, size=(3, 3), groups=1, dead=(), biases=None, **more):
        operands = self.learnt([channels, *size, self.shape(x)[3] // groups], 0, dead, biases)
        more.setdefault("fused_activation_function", RELU if dead else 0)
        return self.filtered("CONV_2D", x, operands, channels, size, **more)

    def depthwise(self, x, size=(3, 3), multiplier=1, dead=(), biases=None, **more):
        channels = self.shape(x)[3] * multiplier
        operands = self.learnt([1, *size, channels], 3, dead, biases)
        more.setdefault("fused_activation_function", RELU if dead else 0)
        return self.filtered(
            "DEPTHWISE_CONV_2D", x, operands, channels, size, depth_multiplier=multiplier, **more
        )

    def pool(self, op, x, size=(2, 2), stride=(1, 1), padding=SAME):
        shape, options = self.slid(x, size, stride, (1, 1), padding)
        options |= {"filter_height": size[0], "filter_width": size[1]}
        return self.layer(op, [x], [*shape, self.shape(x)[3]], self.tensors[x]["zero"], **options)

    def each(self, op, *inputs):
        """An op that works element by element."""
        point = self.tensors[inputs[0]]["zero"] if op == "RELU6" else None
        options = {"alpha": 0.3} if op == "LEAKY_RELU" else {}
        result = self.layer(op, inputs, self.shape(inputs[0]), point, **options)
        fixed = {"LOGISTIC": (1 / 256, -128), "TANH": (1 / 128, 0), "MUL": (0.15, 0)}.get(op)
        if fixed and self.type == I8:
            self.tensors[result] |= {"scales": np.array(fixed[:1]), "zero": fixed[1]}
        return result

    def flat(self, x):
        batch, *rest = self.shape(x)
        result = self.layer("RESHAPE", [x], [batch, math.prod(rest)], self.tensors[x]["zero"])
        self.tensors[result]["scales"] = self.tensors[x]["scales"]
        return result

    def dense(self, x, units, dead=()):
        operands = self.learnt([units, self.shape(x)[-1]], 0, dead)
        shape = [*self.shape(x)[:-1], units]
        return self.layer(
            "FULLY_CONNECTED", [x, *operands], shape, fused_activation_function=RELU * bool(dead)
        )


def random_window(m, x, *, dilates=True):
    """The options of a filter that fits `x`."""
    rng, area = m.rng, m.shape(x)[1:3]
    size = [(1, 1), (3, 3), (3, 3), tuple(map(int, rng.integers(1, 6, 2)))][rng.integers(4)]
    options = {"size": size, "stride": tuple(int(rng.choice([1, 1, 1, 1, 1, 2, 3])) for _ in area)}
    dilation = tuple(map(int, rng.integers(1, 4, 2))) if dilates and rng.random() < 0.2 else (1, 1)
    fits = all((n - 1) * d < room for n, d, room in zip(size, dilation, area, strict=True))
    options["padding"] = VALID if fits and rng.random() < 0.3 else SAME
    return options | ({"dilation": dilation} if dilates else {})


def random_network(seed):
    """Mostly a chain, with shortcuts, dead channels, and now and then an early output."""
    m = Network(seed, F if seed % 8 == 7 else I8)
    rng = m.rng
    area = (1, int(rng.integers(100, 300))) if rng.random() < 0.15 else rng.integers(12, 24, 2).tolist()
    x = m.start(2 if rng.random() < 0.1 else 1, *area, int(rng.integers(1, 9)))
    earlier = [x]
    for _ in range(rng.integers(3, 8)):
        kind, depth = rng.choice(["conv", "conv", "conv", "depthwise", "pool", "join", "each"]), m.shape(x)[3]
        twins = [t for t in earlier[:-1] if m.shape(t) == m.shape(x)]
        if kind == "conv":
            channels = int(rng.choice([depth, depth, 5, 8, 16]))
            dead = rng.permutation(channels)[: channels * 2 // 3].tolist() if rng.random() < 0.4 else ()
            groups = 2 if depth % 2 == channels % 2 == 0 and rng.random() < 0.15 else 1
            x = m.conv(x, channels, groups=groups, dead=dead, **random_window(m, x))
        elif kind == "depthwise":
            multiplier = int(rng.choice([1, 1, 1, 2, 4])) if depth <= 8 else 1
            dead = rng.permutation(depth)[: depth // 2].tolist() if rng.random() < 0.4 else ()
            x = m.depthwise(x, multiplier=multiplier, dead=dead, **random_window(m, x))
        elif kind == "pool" and m.tensors[x]["scales"].tolist() in ([], [SCALE]):
            op = rng.choice(["AVERAGE_POOL_2D", "MAX_POOL_2D"])
            x = m.pool(str(op), x, **random_window(m, x, dilates=False))
        elif kind == "join" and twins:
            x = m.each(str(rng.choice(["ADD", "SUB", "MUL"])), *rng.permutation([x, twins[-1]]).tolist())
        else:
            x = m.each(str(rng.choice(["RELU", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC", "TANH"])), x)
        earlier.append(x)
        if rng.random() < 0.05:
            m.finish(x)
    if rng.random() < 0.5:
        x = m.conv(x, 4, stride=(3, 3))
        x = m.dense(m.dense(m.flat(x), 24, dead=range(seed % 3 * 4)), 12)
    return m if x in m.outputs else m.finish(x)


def random_layer(seed, op, type):
    """One node, on two inputs if it takes them."""
    m = Network(seed, type)
    rng = m.rng
    height = 1 if seed % 5 == 4 else int(rng.integers(1, 8))
    depth = int(rng.choice([1, 2, 3, 4, 6, 8, 9]))
    x = m.start(2 if seed % 4 == 3 else 1, height, int(rng.integers(1, 8)), depth)
    if op == "CONV_2D":
        groups = 2 if depth % 2 == 0 and seed % 3 == 2 else 1
        return m.finish(m.conv(x, groups * int(rng.integers(1, 9)), groups=groups, **random_window(m, x)))
    if op == "DEPTHWISE_CONV_2D":
        return m.finish(m.depthwise(x, multiplier=int(rng.choice([1, 1, 1, 3, 4])), **random_window(m, x)))
    if "POOL" in op:
        return m.finish(m.pool(op, x, **random_window(m, x, dilates=False)))
    return m.finish(m.each(op, x, *([m.start(*m.shape(x))] if op in ("ADD", "SUB", "MUL") else [])))


def separable():
    """Two depthwise-separable blocks. The first sets the peak."""
    m = Network()
    x = m.conv(m.depthwise(m.start(1, 16, 16, 32)), 32, (1, 1))
    return m.finish(m.conv(m.depthwise(x, stride=(2, 2)), 16, (1, 1)))
