"""What TFLM's kernels do not read, and what they remember. From the reference and CMSIS-NN sources.

An op with no entry keeps every operand and every scale, so a missing entry costs bytes and never outputs.
"""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from budget.model import Graph, Node
from budget.target import DeclaredOp, Target
from budget.tflm.ops import BUILTIN, CUSTOM

Positions = Callable[[Node], Collection[int]]


def _at(*positions: int) -> Positions:
    return lambda node: positions


_NONE = _at()


class Usage(NamedTuple):
    """How one kernel treats its node."""

    reads_scales: bool = True  # or zero points, of any operand
    unscaled: Positions = _NONE  # inputs whose scales and zero points it does not read
    unread: Positions = _NONE  # trailing inputs that it never looks at, and can do without
    in_place: bool = False  # its output is a copy of input 0, and may have the same address
    is_stateful: bool = False  # beyond its variable tensors
    keeps_output: bool = False  # it expects last invocation's output to be there still
    is_opaque: bool = False  # nothing is known of it


def _dense_bias(node: Node) -> tuple[int, ...]:
    # With one scale for the weights, Prepare fails unless the bias's scale agrees with it.
    return (2,) if len(node.input(1).scales) > 1 and node.input(1).is_quantized else ()


def _new_shape(node: Node) -> tuple[int, ...]:
    # The shape is the output tensor's own. Only without this operand does [0] stand for a scalar.
    return () if node.output.shape == (0,) else (1,)


_MOVES_BYTES = """
    BATCH_TO_SPACE_ND BROADCAST_TO DEPTH_TO_SPACE GATHER GATHER_ND MIRROR_PAD PACK RESIZE_NEAREST_NEIGHBOR
    REVERSE_V2 SHAPE SLICE SPACE_TO_DEPTH SPLIT SPLIT_V SQUEEZE STRIDED_SLICE TRANSPOSE UNPACK
"""

USAGE: Mapping[str, Usage] = {
    # SQUEEZE is not in place: it calls memcpy without comparing the addresses, which C leaves undefined.
    **dict.fromkeys(_MOVES_BYTES.split(), Usage(reads_scales=False)),
    "RESHAPE": Usage(reads_scales=False, unread=_new_shape, in_place=True),
    "EXPAND_DIMS": Usage(reads_scales=False, in_place=True),
    "CONV_2D": Usage(unscaled=_at(2)),
    "DEPTHWISE_CONV_2D": Usage(unscaled=_at(2)),
    "TRANSPOSE_CONV": Usage(unscaled=_at(3)),
    "FULLY_CONNECTED": Usage(unscaled=_dense_bias),
    "UNIDIRECTIONAL_SEQUENCE_LSTM": Usage(unscaled=_at(12, 13, 14, 15)),
    **dict.fromkeys(
        ("IF", "WHILE", "CALL_ONCE", "READ_VARIABLE"), Usage(reads_scales=False, is_stateful=True)
    ),
    # A variable starts out filled with the zero point of the first value that is assigned to it.
    "ASSIGN_VARIABLE": Usage(is_stateful=True),
    # Variables are numbered in the order in which their handles are prepared.
    "VAR_HANDLE": Usage(is_stateful=True),
    "CIRCULAR_BUFFER": Usage(is_stateful=True, keeps_output=True),
}

_ORDINARY = Usage()
_OPAQUE = Usage(is_stateful=True, is_opaque=True)


class Kernels(NamedTuple):
    """The kernels that will run the model."""

    target: Target
    declared: Mapping[str, DeclaredOp]

    def usage(self, node: Node) -> Usage:
        kernel = (CUSTOM if node.is_custom else BUILTIN).get(node.op)
        usage = USAGE.get(node.op, _ORDINARY)
        is_known = self.target.is_modelled and node.op not in self.declared
        if kernel and (usage.keeps_output or (is_known and kernel.memory)):
            return usage
        return _OPAQUE

    def writable_shapes(self, graph: Graph) -> frozenset[tuple[int, int]]:
        """Tensors whose shape a kernel sets, which older TFLMs do in the model itself if it is in RAM."""
        return frozenset(
            (node.subgraph, tensor.index)
            for node in graph.nodes
            if self.usage(node).is_opaque or (not node.is_custom and BUILTIN[node.op].reshape)
            for tensor in node.outputs
        )
