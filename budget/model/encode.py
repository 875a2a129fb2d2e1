"""Write a Graph as a .tflite file that holds only what TFLM reads. Names are left out."""

import functools
import struct
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import flatbuffers
import numpy as np
import tflite

from budget.model.flatbuffer import OFFLINE_PLAN
from budget.model.graph import Graph, Node, Subgraph, Tensor
from budget.target import round_up

DATA_ALIGNMENT = 16  # the schema's, which vector kernels rely on

_OLD_CODE_LIMIT = 127  # the 8-bit field's stand-in for every later op


class _Offset(NamedTuple):
    """The place of something that is already written, as a type that no plain number is taken for."""

    value: int


def encode(graph: Graph, writable_shapes: frozenset[tuple[int, int]] = frozenset()) -> bytes:
    """Return the graph as the bytes of a .tflite file.

    Equal vectors and tables are stored once, and so is the data of tensors that hold the same object.
    `writable_shapes` lists, by subgraph and index, the tensors whose shape a kernel may write to.
    """
    return _Encoder(graph, writable_shapes).model()


@functools.cache
def _adder(table: str, field: str) -> Callable[[Any, Any], None]:
    adder: Callable[[Any, Any], None] = getattr(tflite, f"{table}Add{field.title().replace('_', '')}")
    return adder


class _Encoder:
    def __init__(self, graph: Graph, writable_shapes: frozenset[tuple[int, int]]) -> None:
        self.graph, self.writable_shapes = graph, writable_shapes
        self.builder = flatbuffers.Builder(len(graph.data) + 1024)
        self.vtables: dict[int, Any] = defaultdict(type(self.builder.vtables))
        self.written: dict[Hashable, _Offset] = {}
        self.codes: dict[_Offset, int] = {}
        self.buffers = [self.table("Buffer")]  # the schema reserves the first for tensors with no data
        self.buffer_numbers: dict[int, int] = {}

    def model(self) -> bytes:
        """Write the whole graph, with its offline plan if it has one, and return the file."""
        # The file is built from its end. With all the data first, no table comes between two aligned blocks.
        self.store([t.data for s in self.graph.subgraphs for t in s.tensors if t.data is not None])
        metadata = None
        if (offsets := self.graph.offline_offsets) is not None:
            header = (0, len(self.graph.subgraphs), len(offsets))
            self.store([memoryview(struct.pack(f"<{3 + len(offsets)}i", *header, *offsets))])
            entry = self.table("Metadata", name=self.string(OFFLINE_PLAN), buffer=len(self.buffers) - 1)
            metadata = self.tables([entry])
        subgraphs = [self.subgraph(index, subgraph) for index, subgraph in enumerate(self.graph.subgraphs)]
        root = self.table(
            "Model",
            version=3,
            operator_codes=self.tables(list(self.codes)),
            subgraphs=self.tables(subgraphs),
            buffers=self.tables(self.buffers),
            metadata=metadata,
        )
        self.builder.Finish(root.value, b"TFL3")
        return bytes(self.builder.Output())

    def store(self, blocks: Sequence[memoryview]) -> None:
        """Write a buffer for each distinct object among the blocks, and note its number."""
        for data in {id(data): data for data in blocks}.values():
            self.buffer_numbers[id(data)] = len(self.buffers)
            # A vector's length stands before its aligned data, and its table fits in the padding before that.
            self.buffers.append(self.table("Buffer", data=self.block(data)))

    def subgraph(self, index: int, subgraph: Subgraph) -> _Offset:
        """Write a SubGraph table, with its tensors and its nodes."""
        return self.table(
            "SubGraph",
            tensors=self.tables([self.tensor(index, tensor) for tensor in subgraph.tensors]),
            operators=self.tables([self.node(node) for node in subgraph.nodes]),
            inputs=self.indices(subgraph.inputs),
            outputs=self.indices(subgraph.outputs),
        )

    def tensor(self, subgraph: int, tensor: Tensor) -> _Offset:
        """Write a Tensor table. One whose shape a kernel may write to shares that vector with no other."""
        quantization = None
        if tensor.is_quantized:
            quantization = self.table(
                "QuantizationParameters",
                scale=self.vector(tensor.scales, "<f4"),
                zero_point=self.vector(tensor.zero_points, "<i8"),
                quantized_dimension=tensor.quantized_dimension,
            )
        key = (subgraph, tensor.index)
        return self.table(
            "Tensor",
            shape=self.vector(tensor.shape, "<i4", owner=key if key in self.writable_shapes else None),
            buffer=0 if tensor.data is None else self.buffer_numbers[id(tensor.data)],
            quantization=quantization,
            type=getattr(tflite.TensorType, tensor.type.upper()),
            is_variable=tensor.is_variable,
        )

    def node(self, node: Node) -> _Offset:
        """Write an Operator table with its options, and add its op to the model's codes."""
        options = None
        if node.options_table:
            fields = {name: self.option(value) for name, value in node.options.items()}
            options = self.table(node.options_table, **fields)
        return self.table(
            "Operator",
            opcode_index=self.codes.setdefault(self.code(node), len(self.codes)),
            inputs=self.indices(node.inputs),
            outputs=self.indices(node.outputs),
            intermediates=self.indices(node.intermediates) if node.intermediates else None,
            custom_options=None if node.custom_options is None else self.block(node.custom_options),
            builtin_options=options,
            builtin_options_type=getattr(tflite.BuiltinOptions, node.options_table or "NONE"),
        )

    def option(self, value: object) -> object:
        """Return an option as a table takes it: a number as it is, and a string or a vector once written."""
        if isinstance(value, str):
            return self.string(value)
        if isinstance(value, tuple):
            return self.vector(value, "<f4" if value and isinstance(value[0], float) else "<i4")
        return value

    def code(self, node: Node) -> _Offset:
        """Write the OperatorCode table of a node. The 32-bit field is set only if the original's was."""
        code = getattr(tflite.BuiltinOperator, "CUSTOM" if node.is_custom else node.op)
        return self.table(
            "OperatorCode",
            custom_code=self.string(node.op) if node.is_custom else None,
            builtin_code=code if node.has_wide_code else None,
            deprecated_builtin_code=min(code, _OLD_CODE_LIMIT),
        )

    def table(self, kind: str, /, **fields: object) -> _Offset:
        """Write a table of the schema with the fields that are not None, unless an equal one is written."""

        def write() -> int:
            getattr(tflite, f"{kind}Start")(self.builder)
            start = self.builder.Offset()
            for name, value in fields.items():
                if value is not None:
                    _adder(kind, name)(self.builder, value.value if isinstance(value, _Offset) else value)
            # Before 25.12, flatbuffers let tables of different sizes share a vtable. So that every version
            # writes the same bytes, it is shown only the vtables of this size.
            size = round_up(self.builder.Offset(), 4) - start
            self.builder.vtables = self.vtables[size]
            return int(self.builder.EndObject())

        # By their text, because 0.0 equals -0.0.
        return self.once((kind, repr(fields)), write)

    def tables(self, offsets: Sequence[_Offset]) -> _Offset:
        """Write a vector that refers to these tables."""
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset.value)
        return _Offset(self.builder.EndVector())

    def indices(self, tensors: Sequence[Tensor | None]) -> _Offset:
        """Write a vector of the tensors' indices, with -1 for an operand that is left out."""
        return self.vector([-1 if tensor is None else tensor.index for tensor in tensors], "<i4")

    def vector(self, values: Sequence[float], dtype: str, owner: Hashable = None) -> _Offset:
        """Write a vector of numbers, unless an equal one with the same owner is written."""
        array = np.array(values, dtype)
        return self.once((dtype, array.tobytes(), owner), lambda: self.builder.CreateNumpyVector(array))

    def string(self, text: str) -> _Offset:
        """Write a string, unless an equal one is written."""
        return self.once(text, lambda: self.builder.CreateString(text))

    def block(self, data: memoryview) -> _Offset:
        """Write a vector of bytes whose data is aligned to `DATA_ALIGNMENT`."""
        self.builder.Prep(DATA_ALIGNMENT, len(data))
        return _Offset(self.builder.CreateByteVector(bytes(data)))

    def once(self, key: Hashable, write: Callable[[], int]) -> _Offset:
        """Return the offset of what has this key, calling `write` only the first time."""
        if key not in self.written:
            self.written[key] = _Offset(write())
        return self.written[key]
