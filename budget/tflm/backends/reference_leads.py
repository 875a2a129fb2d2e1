"""Which outputs of the reference kernels may grow into their inputs."""

from budget.model.graph import Node
from budget.target import KERNEL_SETS
from budget.tflm.backends.leads import Traced, raster_lead

# What every back end takes over, if only for float.
SHARED_SOURCES = {
    "micro/activations_common.cc": "78c001d27332",
    "micro/hard_swish.cc": "cbe13c76e8f2",
    "micro/leaky_relu.cc": "6a25c96e2967",
    "micro/logistic.cc": "d4c5aa5de393",
    "micro/mul_common.cc": "387e10186003",
    "micro/pooling_common.cc": "7170801846f5",
    "micro/sub.cc": "6468e1dd2474",
    "micro/tanh.cc": "0a307129336c",
    "reference/add.h": "ccf4d30cfdc4",
    "reference/conv.h": "ee45b5f55ca5",
    "reference/depthwiseconv_float.h": "fd490d3a8ea8",
    "reference/hard_swish.h": "f41abace8520",
    "reference/leaky_relu.h": "c094e246cacb",
    "reference/logistic.h": "629e6c6e6703",
    "reference/mul.h": "9f575f5f983d",
    "reference/pooling.h": "afaf560b0df3",
    "reference/sub.h": "91ed97179aab",
    "reference/tanh.h": "413d59fadaee",
    "reference/integer_ops/add.h": "ea4d13b8b7a7",
    "reference/integer_ops/logistic.h": "9d1bd5c32f34",
    "reference/integer_ops/mul.h": "e80acaca041e",
    "reference/integer_ops/tanh.h": "fadc6f33341b",
}
_SOURCES = {
    "micro/add.cc": "3925891d541f",
    "micro/conv.cc": "4e86880e69f4",
    "micro/depthwise_conv.cc": "f53abfae9e4d",
    "micro/mul.cc": "1d4bb5948cdf",
    "micro/pooling.cc": "6472ba946b9a",
    "reference/integer_ops/conv.h": "4ea5b563629d",
    "reference/integer_ops/depthwise_conv.h": "fd25de85ee50",
    "reference/integer_ops/pooling.h": "1c391ac12f3e",
}
# What TFLM's builds define when they replace kernels.
_OTHERS = (*(kernels.macro for kernels in KERNEL_SETS.values() if kernels.macro), "XTENSA", "ARC_MLI", "CEVA")


def lead(node: Node) -> int:
    """Return the lead, in bytes, of a reference convolution or pool.

    Each output channel is summed and stored in turn. Only some read another channel than their own.
    """
    keeps_channels = node.op != "CONV_2D" and node.input(0).shape[3] == node.output.shape[3]
    return raster_lead(node, reads_first=keeps_channels)


# They are plain C++ with no restrict, so the order is the same on every core.
TRACED = Traced(
    covers=lambda target: target.compiler == "gcc",
    condition=" && ".join(("defined(__GNUC__)", *(f"!defined({m})" for m in ("__ARMCC_VERSION", *_OTHERS)))),
    build="the reference kernels, built by GCC or Clang",
    sources=SHARED_SOURCES | _SOURCES,
    lead=lead,
)
