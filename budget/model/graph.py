"""A model as plain, frozen data."""

import math
import struct
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from budget.errors import printable

_INTEGER_FORMATS = {"int8": "b", "uint8": "B", "int16": "h", "int32": "i", "uint32": "I", "int64": "q"}


class Tensor(Struct, frozen=True):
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
        return self.scales[0] if self.is_quantized else 0.0

    @property
    def zero_point(self) -> int:
        return self.zero_points[0] if self.is_quantized else 0

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def is_constant(self) -> bool:
        return self.data is not None

    @property
    def is_quantized(self) -> bool:
        return bool(self.scales and self.zero_points)

    def integers(self) -> tuple[int, ...] | None:
        """The values of an integer constant."""
        if self.data is None or self.type not in _INTEGER_FORMATS:
            return None
        return struct.unpack_from(f"<{self.count}{_INTEGER_FORMATS[self.type]}", self.data)


class Node(Struct, frozen=True):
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
        where = f" of subgraph {self.subgraph}" if self.subgraph else ""
        return f"node {self.index}{where} ({printable(self.op)})"

    @property
    def output(self) -> Tensor:
        return self.outputs[0]

    @property
    def operands(self) -> tuple[Tensor, ...]:
        """The inputs that are present."""
        return tuple(tensor for tensor in self.inputs if tensor is not None)

    @property
    def type_suffix(self) -> str:
        """How TFLM names the data types of this node in a typed registration."""
        if any(tensor.type == "int4" for tensor in self.operands):
            return "INT4"
        if self.op == "CONV_2D" and self.output.type == "int16" and not self.optional(2):
            # There is none for this: the INT16 one would sum in 64 bits, and the general one does in 32.
            return "INT16_UNBIASED"
        if len(self.operands) == 1 and self.input(0).type != self.output.type:
            return f"{self.input(0).type}_{self.output.type}".upper()
        return self.output.type.upper().replace("FLOAT32", "FLOAT")

    def optional(self, position: int) -> Tensor | None:
        return self.inputs[position] if position < len(self.inputs) else None

    def input(self, position: int) -> Tensor:
        """An input that the op's signature guarantees."""
        tensor = self.inputs[position]
        assert tensor is not None
        return tensor

    def option(self, name: str) -> int:
        """A numeric option. TFLM leaves it at zero when the node has no options table."""
        return int(self.options.get(name, 0))


class Subgraph(Struct, frozen=True):
    tensors: tuple[Tensor, ...]
    nodes: tuple[Node, ...]
    inputs: tuple[Tensor, ...]
    outputs: tuple[Tensor, ...]


class Graph(Struct, frozen=True):
    source: str  # the file, for messages
    data: bytes  # the whole FlatBuffer
    subgraphs: tuple[Subgraph, ...]
    offline_offsets: tuple[int, ...] | None = None  # one per tensor, over all subgraphs; -1: not planned
    has_outside_weights: bool = False  # TFLM cannot run `data` until the graph has been written again

    def __repr__(self) -> str:
        return f"<Graph of {self.source}>"

    @property
    def nodes(self) -> Iterator[Node]:
        return (node for subgraph in self.subgraphs for node in subgraph.nodes)

    @property
    def ops(self) -> tuple[str, ...]:
        """The ops that some node uses, sorted."""
        return tuple(sorted({node.op for node in self.nodes}))
