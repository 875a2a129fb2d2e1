"""How far below its input a kernel's output must start, to grow into it without spoiling a byte still needed.

That distance is the *lead*. It follows from the order of a kernel's loads and stores, which a test traces.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from budget.model.graph import Node
from budget.target import Target
from budget.tflm.abi import ELEMENT_SIZES, tensor_bytes
from budget.tflm.window import Axis, window

SLIDING = ("CONV_2D", "DEPTHWISE_CONV_2D", "AVERAGE_POOL_2D", "MAX_POOL_2D")
ELEMENTWISE = ("ADD", "SUB", "MUL", "RELU", "RELU6", "LEAKY_RELU", "HARD_SWISH", "LOGISTIC", "TANH")
TYPES = ("int8", "float32")


class Traced(NamedTuple):
    """What is known of the order in which one back end's kernels read and write."""

    covers: Callable[[Target], bool]  # the builds that it holds for
    condition: str  # the same, for the preprocessor
    build: str  # the same, in words
    sources: Mapping[str, str]  # the files that decide it, each with its digest
    # Of a sliding op. No output is safe at less than its own size, if the kernel makes several passes.
    lead: Callable[[Node], int]
    rerouted: Callable[[Node], Node | None] = lambda node: None  # the same result, with a shorter lead
    routines: Callable[[Node], tuple[str, ...]] = lambda node: ()  # which a link must hold for this node


def is_traced(node: Node) -> bool:
    """Whether the node is of an op and a type that were traced."""
    if node.is_custom or node.op not in SLIDING + ELEMENTWISE:
        return False
    return node.output.type in TYPES and all(t.type == node.output.type for t in node.operands[:2])


def raster_lead(node: Node, *, reads_first: bool) -> int:
    """Return the lead, in bytes, of a kernel that finishes one output pixel after another, row by row.

    With `reads_first`, it never goes back to a channel of a pixel's window once it has written that channel.
    """
    (height, width), size = window(node), ELEMENT_SIZES[node.output.type]
    read, written = node.input(0).shape[3] * size, node.output.shape[3] * size
    rows = [y * width.output * written - _start(height, y) * width.size * read for y in range(height.output)]
    columns = [x * written - _start(width, x) * read for x in range(width.output)]
    # A pixel's distance from its own window, and the last of a row's from the window that starts the next.
    lead = max([max(rows) + max(columns), *(row - written for row in rows[1:])])
    batches = node.output.shape[0]
    lead += max(0, (tensor_bytes(node.output) - tensor_bytes(node.input(0))) // batches * (batches - 1))
    return lead if reads_first else lead + written


def _start(axis: Axis, position: int) -> int:
    return max(0, position * axis.stride - axis.padding)
