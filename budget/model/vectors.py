"""Where a model's file holds the vectors that TFLM keeps pointers into."""

import struct
from collections.abc import Iterator
from typing import Any

import tflite

from budget.model.graph import Graph

# The fields that are vectors, by their slot in the table, each with the size of its elements.
_OF_SUBGRAPH = {6: 4, 8: 4}  # inputs, outputs
_OF_TENSOR = {4: 4, 10: 1}  # shape, name
_OF_QUANTIZATION = {8: 4, 10: 8}  # scales, zero points
_OF_NODE = {6: 4, 8: 4, 14: 1, 20: 4}  # inputs, outputs, custom options, intermediates
_OF_VARIABLE = {4: 1, 6: 1}  # container, shared name
_DATA = 4


def vectors(graph: Graph) -> list[tuple[int, int]]:
    """Return the start and the end of each such vector in the graph's `data`, sorted.

    A constant's is its bytes alone. Any other starts with its length, as TFLM's own arrays do.
    """
    model = tflite.Model.GetRootAs(graph.data, 0)
    buffers = (model.Buffers(index)._tab for index in range(model.BuffersLength()))
    found = {(start + 4, end) for table in buffers for start, end in _fields(table, {_DATA: 1}, 0)}
    for subgraph in map(model.Subgraphs, range(model.SubgraphsLength())):
        found.update(_fields(subgraph._tab, _OF_SUBGRAPH))
        for tensor in map(subgraph.Tensors, range(subgraph.TensorsLength())):
            found.update(_fields(tensor._tab, _OF_TENSOR))
            if quantization := tensor.Quantization():
                found.update(_fields(quantization._tab, _OF_QUANTIZATION))
        for node in map(subgraph.Operators, range(subgraph.OperatorsLength())):
            found.update(_fields(node._tab, _OF_NODE))
            if node.BuiltinOptionsType() == tflite.BuiltinOptions.VarHandleOptions and node.BuiltinOptions():
                found.update(_fields(node.BuiltinOptions(), _OF_VARIABLE))
    return sorted((start, min(end, len(graph.data))) for start, end in found if start < end)


def _fields(table: Any, sizes: dict[int, int], terminator: int = 1) -> Iterator[tuple[int, int]]:
    """Yield the extent of each of these fields that a table has, with a string's terminator."""
    for slot, size in sizes.items():
        if offset := table.Offset(slot):
            start = table.Indirect(table.Pos + offset)
            (count,) = struct.unpack_from("<I", table.Bytes, start)
            yield start, start + 4 + count * size + (terminator if size == 1 else 0)
