"""Refuse a file that holds more than a Graph does, where writing the Graph back might change the model."""

import functools
import struct
from collections.abc import Iterator
from typing import Any

import flatbuffers
import tflite

from budget.errors import BudgetError
from budget.model.graph import Graph, Node
from budget.model.reader import MAX_MODEL_BYTES

# The number of fields in each table of TFLM's own schema, which is newer than the tflite package.
_FIELD_COUNTS = {
    "Model": 10,
    "OperatorCode": 4,
    "Buffer": 3,
    "SubGraph": 6,
    "Tensor": 11,
    "QuantizationParameters": 7,
    "Operator": 14,
}
_UNDECODABLE = "\N{REPLACEMENT CHARACTER}"


def require_covered(graph: Graph) -> None:
    """Raise BudgetError unless every field of the file is either in `graph` or known to be unread by TFLM."""
    for place, what in _uncovered(graph):
        raise BudgetError(
            f"shrinking cannot carry over {what}",
            file=graph.source,
            place=place,
            fix="Use the model as it is, or upgrade tflm-budget.",
        )


def metadata_names(graph: Graph) -> list[str]:
    """Return the name of each metadata entry in the graph's file."""
    model = tflite.Model.GetRootAs(graph.data, 0)
    return [(model.Metadata(i).Name() or b"").decode(errors="replace") for i in range(model.MetadataLength())]


def _uncovered(graph: Graph) -> Iterator[tuple[str, str]]:
    model = tflite.Model.GetRootAs(graph.data, 0)
    yield from _newer("header", "Model", model._tab)
    for index in range(model.OperatorCodesLength()):
        yield from _newer(f"op code {index}", "OperatorCode", model.OperatorCodes(index)._tab)
    for index in range(model.BuffersLength()):
        yield from _newer(f"buffer {index}", "Buffer", model.Buffers(index)._tab)
    for index, subgraph in enumerate(graph.subgraphs):
        stored = model.Subgraphs(index)
        yield from _newer(f"subgraph {index}", "SubGraph", stored._tab)
        for tensor in subgraph.tensors:
            yield from _in_tensor(f"{tensor} of subgraph {index}", stored.Tensors(tensor.index))
        for node in subgraph.nodes:
            yield from _in_node(node, stored.Operators(node.index))
    blocks = [t.data for s in graph.subgraphs for t in s.tensors] + [n.custom_options for n in graph.nodes]
    if sum({id(block): len(block) for block in blocks if block is not None}.values()) > MAX_MODEL_BYTES:
        yield "buffers", f"overlapping blocks of data that add up to more than {MAX_MODEL_BYTES:,} B"


def _in_tensor(place: str, stored: Any) -> Iterator[tuple[str, str]]:
    yield from _newer(place, "Tensor", stored._tab)
    if quantization := stored.Quantization():
        yield from _newer(place, "QuantizationParameters", quantization._tab)
        if quantization.DetailsType():
            yield place, "custom, blockwise or multi-axis quantisation"


def _in_node(node: Node, stored: Any) -> Iterator[tuple[str, str]]:
    yield from _newer(node.place, "Operator", stored._tab)
    if node.options_table:
        yield from _newer(node.place, node.options_table, stored.BuiltinOptions())
    has_options = stored.BuiltinOptionsType() and stored.BuiltinOptions()
    if stored.BuiltinOptions2Type() or (has_options and not node.options_table):
        yield node.place, "options of a kind that this release does not know"
    if stored.CustomOptionsFormat() or stored.LargeCustomOptionsOffset() > 1:
        yield node.place, "custom options that are not an inline FlexBuffer"
    if any(isinstance(text, str) and _UNDECODABLE in text for text in (node.op, *node.options.values())):
        yield node.place, "a name that is not UTF-8"


def _newer(place: str, kind: str, table: Any) -> Iterator[tuple[str, str]]:
    vtable = table.Pos - struct.unpack_from("<i", table.Bytes, table.Pos)[0]
    (size,) = struct.unpack_from("<H", table.Bytes, vtable)
    if any(table.Bytes[vtable + 4 + 2 * _field_count(kind) : vtable + size]):
        yield place, f"a field of {kind} that is newer than this release"


@functools.cache
def _field_count(kind: str) -> int:
    if kind in _FIELD_COUNTS:
        return _FIELD_COUNTS[kind]
    builder = flatbuffers.Builder(0)
    getattr(tflite, f"{kind}Start")(builder)
    return len(builder.current_vtable)
