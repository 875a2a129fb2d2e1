"""Espressif's ESP-NN kernels."""

from budget.tflm.backends import UNKNOWN, Backend, Override

_AS_REFERENCE = Override(
    doubt=lambda node, target: "ESP-NN's kernel is taken to allocate as the reference kernel does"
)

BACKEND = Backend(
    {
        **dict.fromkeys(("CONV_2D", "DEPTHWISE_CONV_2D", "SOFTMAX"), Override(UNKNOWN)),
        **dict.fromkeys(("ADD", "MUL", "FULLY_CONNECTED", "AVERAGE_POOL_2D", "MAX_POOL_2D"), _AS_REFERENCE),
    },
    can_be_measured=False,
)
