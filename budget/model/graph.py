"""A model as plain, frozen data."""

import math
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from budget.errors import printable

_INTEGER_FORMATS = {"int8": "b", "uint8": "B", "int16": "h", "int32": "i", "uint32": "I", "int64": "q"}


class Tensor(Struct, frozen=True):
    """A tensor of a subgraph: its type, its shape, its quantisation and, for a constant, its bytes."""

    index: int  # within its subgraph
    name: str
    type: str  # the schema's name in lower case: "int8", "float32"
    shape: tuple[int, ...]
    data: memoryview | None = None  # the bytes of a constant
    is_variable: bool = False
    scales: tuple[float, ...] = ()
    zero_points: tuple[int, ...] = ()
    quantized_dimension: int = 0
    is_dynamic: bool = False  # the signature leaves a dimension other than the batch open

    def __str__(self) -> str:
        name = f" '{printable(self.name)}'" if self.name else ""
        return f"tensor {self.index}{name}"

    @property
    def scale(self) -> float:
        """The first scale of the quantisation, or 0.0 if the tensor is not quantised."""
        return self.scales[0] if self.is_quantized else 0.0

    @property
    def zero_point(self) -> int:
        """The first zero point of the quantisation, or 0 if the tensor is not quantised."""
        return self.zero_points[0] if self.is_quantized else 0

    @property
    def rank(self) -> int:
        """The number of dimensions, which is 0 for a scalar."""
        return len(self.shape)

    @property
    def count(self) -> int:
        """The number of elements, which is 1 for a scalar."""
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        """Whether the model holds the tensor's bytes."""
        return self.data is not None

    @property
    def is_quantized(self) -> bool:
        """Whether the tensor has both a scale and a zero point."""
        return bool(self.scales and self.zero_points)

    def integers(self) -> tuple[int, ...] | None:
        """Return the values of an integer constant, or None for any other tensor."""
        if self.data is None or self.type not in _INTEGER_FORMATS:
            return None
        return struct.unpack_from(f"<{self.count}{_INTEGER_FORMATS[self.type]}", self.data)


class Node(Struct, frozen=True):
    """One use of an op in a subgraph, with its tensors and its options."""

    subgraph: int
    index: int
    op: str  # "CONV_2D", or a custom op's own name
    is_custom: bool
    inputs: tuple[Tensor | None, ...]  # None stands for an optional operand that is left out
    outputs: tuple[Tensor, ...]
    intermediates: tuple[Tensor, ...] = ()
    options: Mapping[str, Any] = {}  # by the schema's field names: "stride_w"
    custom_options: memoryview | None = None
    has_wide_code: bool = True  # the op is named in the 32-bit code field, not only in the old 8-bit one
    options_table: str = ""  # the schema's name for the table that holds `options`: "Conv2DOptions"

    @property
    def place(self) -> str:
        """The node's name in a message, such as "node 3 (CONV_2D)"."""
        where = f" of subgraph {self.subgraph}" if self.subgraph else ""
        return f"node {self.index}{where} ({printable(self.op)})"

    @property
    def output(self) -> Tensor:
        """The first output, which for most ops is the only one."""
        return self.outputs[0]

    @property
    def operands(self) -> tuple[Tensor, ...]:
        """The inputs that are present."""
        return tuple(tensor for tensor in self.inputs if tensor is not None)

    @property
    def type_suffix(self) -> str:
        """The name that TFLM gives this node's data types in a typed registration, such as "INT8"."""
        if any(tensor.type == "int4" for tensor in self.operands):
            return "INT4"
        if self.op == "CONV_2D" and self.output.type == "int16" and not self.optional(2):
            # There is none for this: the INT16 one would sum in 64 bits, and the general one does in 32.
            return "INT16_UNBIASED"
        if len(self.operands) == 1 and self.input(0).type != self.output.type:
            return f"{self.input(0).type}_{self.output.type}".upper()
        return self.output.type.upper().replace("FLOAT32", "FLOAT")

    def optional(self, position: int) -> Tensor | None:
        """Return the input at this position, or None if it is left out or the node has fewer."""
        return self.inputs[position] if position < len(self.inputs) else None

    def input(self, position: int) -> Tensor:
        """Return the input at a position where the op's signature guarantees one."""
        tensor = self.inputs[position]
        assert tensor is not None
        return tensor

    def option(self, name: str) -> int:
        """Return a numeric option, or zero if it is absent, as in TFLM when there is no options table."""
        return int(self.options.get(name, 0))


class Subgraph(Struct, frozen=True):
    """A list of nodes in the order in which they run, with their tensors. Invoke runs a model's first."""

    tensors: tuple[Tensor, ...]
    nodes: tuple[Node, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]


class Graph(Struct, frozen=True):
    """A whole model: its subgraphs, its offline plan, and the bytes that it was read from."""

    source: str  # the file, for messages
    data: bytes  # the whole FlatBuffer
    subgraphs: tuple[Subgraph, ...]
    offline_offsets: tuple[int, ...] | None = None  # one per tensor, over all subgraphs; -1: not planned
    has_outside_weights: bool = False  # TFLM cannot run `data` until the graph has been written again

    def __repr__(self) -> str:
        return f"<Graph of {self.source}>"

    @property
    def nodes(self) -> Iterator[Node]:
        """The nodes of every subgraph, in order, as a new iterator."""
        return (node for subgraph in self.subgraphs for node in subgraph.nodes)

    @property
    def ops(self) -> tuple[str, ...]:
        """The ops that some node uses, sorted."""
        return tuple(sorted({node.op for node in self.nodes}))
