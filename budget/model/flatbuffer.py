"""Decode a .tflite FlatBuffer. The tflite package verifies nothing, so every offset is checked here."""

import functools
import re
import struct
from collections.abc import Iterator
from typing import Any

import tflite

from budget.errors import BudgetError, ModelRefused, printable
from budget.model.graph import Graph, Node, Subgraph, Tensor

MAX_ITEMS = 16_384  # of each kind: tensors, nodes, op codes, subgraphs, metadata entries
MAX_RANK = 16
# Tables may share one vector, so a small file can describe any amount of work.
MAX_VALUES = 8_000_000

OFFLINE_PLAN = "OfflineMemoryAllocation"
_COMPRESSION = "COMPRESSION_METADATA"
_RECONVERT = "Copy or convert the model again."
_FIX_OUTSIDE = "'budget shrink', or 'shrink: true' under the model, brings them inside."
_EXTERNAL_BUFFER_SLOT = 24  # Tensor.external_buffer, which is newer than the tflite package


def _names(enum: type) -> dict[int, str]:
    return {value: name for name, value in vars(enum).items() if not name.startswith("_")}


_OPS = _names(tflite.BuiltinOperator) | {209: "STABLEHLO_CASE"}
_TYPES = _names(tflite.TensorType) | {19: "INT2", 20: "UINT4", 21: "FLOAT8_E4M3FN", 22: "FLOAT8_E5M2"}
_OPTION_TABLES = _names(tflite.BuiltinOptions)


def decode(data: bytes, source: str, *, takes_outside: bool = False, is_in_use: bool = False) -> Graph:
    """Return the graph of a FlatBuffer. With `takes_outside`, weights may follow it in the file.

    A model that `is_in_use` by an interpreter need not state its version, since TFLM does not look at that.
    """
    decoder = _Decoder(data, source, takes_outside, is_in_use)
    try:
        return decoder.graph()
    except (struct.error, ValueError, TypeError, IndexError, OverflowError):
        # What the flatbuffers package raises when an offset leaves the file.
        raise decoder.error(f"the model is truncated or damaged ({len(data):,} B long)") from None


def builtin_code(op: str) -> int:
    """Return the schema's number for an op's name, or that of CUSTOM for any other name."""
    if re.fullmatch(r"builtin op \d+", op):
        return int(op.split()[-1])
    codes = (code for code, name in _OPS.items() if name == op)
    return next(codes, tflite.BuiltinOperator.CUSTOM)


def _options_table(node: Any) -> str:
    """Return the schema's name for a node's table of options.

    It is empty for a node that has no options, or options that are newer than the tflite package.
    """
    code = node.BuiltinOptionsType()
    return _OPTION_TABLES.get(code, "") if code and node.BuiltinOptions() is not None else ""


@functools.cache
def _option_fields(table: type) -> dict[str, str]:
    """Return the accessor of each scalar, string and vector field of an options table, by its schema name."""
    accessors = [name for name, member in vars(table).items() if callable(member) and name[0].isupper()]
    vectors = {name.removesuffix("IsNone") for name in accessors if name.endswith("IsNone")}
    fields = {}
    for name in accessors:
        if name != "Init" and not any(name in (v, f"{v}IsNone", f"{v}Length") for v in vectors):
            fields[re.sub(r"(?<!^)(?=[A-Z])", "_", name.removesuffix("AsNumpy")).lower()] = name
    return fields


class _Decoder:
    def __init__(self, data: bytes, source: str, takes_outside: bool, is_in_use: bool) -> None:
        self.versions = (0, 3) if is_in_use else (3,)
        self.data, self.source, self.takes_outside = data, source, takes_outside
        self.has_outside_weights = False
        self.place = "header"
        self.values_left = MAX_VALUES
        self.items: dict[str, int] = {}

    def error(self, fault: str, fix: str = _RECONVERT) -> BudgetError:
        """Return the error for a fault at the place that is being read."""
        return BudgetError(fault, file=self.source, place=self.place, fix=fix)

    def refusal(self, fault: str, fix: str) -> ModelRefused:
        """Return the error for a sound model that TFLM would run wrongly, at the place that is being read."""
        return ModelRefused(fault, file=self.source, place=self.place, fix=fix)

    def graph(self) -> Graph:
        """Decode the whole file."""
        model = self.whole(tflite.Model.GetRootAs(self.data, 0))
        if model.Version() not in self.versions:
            raise self.error(f"the schema version is {model.Version()}, and TFLM reads version 3")
        self.buffers = [self.buffer(table) for table in self.tables(model, "Buffers", "buffer", times=4)]
        self.codes = [self.code(table) for table in self.tables(model, "OperatorCodes", "op code")]
        metadata = {
            self.text(entry.Name()): self.pick(self.buffers, entry.Buffer(), "buffer")[0]
            for entry in self.tables(model, "Metadata", "metadata entry")
        }
        if _COMPRESSION in metadata:
            raise self.error(
                "the weights are compressed for a USE_TFLM_COMPRESSION build, whose needs are not known",
                "Use the model from before compression.",
            )
        subgraphs = tuple(
            self.subgraph(index, table)
            for index, table in enumerate(self.tables(model, "Subgraphs", "subgraph"))
        )
        self.place = "header"
        self.text(model.Description())
        if not subgraphs or not subgraphs[0].tensors:
            raise self.error("the model has no graph")
        offsets = None
        if OFFLINE_PLAN in metadata:
            offsets = self.offline_plan(metadata[OFFLINE_PLAN], sum(len(s.tensors) for s in subgraphs))
        return Graph(
            source=self.source,
            data=self.data,
            subgraphs=subgraphs,
            offline_offsets=offsets,
            has_outside_weights=self.has_outside_weights,
        )

    def buffer(self, table: Any) -> tuple[memoryview | None, bool]:
        """Return a buffer's bytes, if it has any, and whether they lie outside the FlatBuffer."""
        if table.DataLength():
            return memoryview(table.DataAsNumpy()), False
        start, size = table.Offset(), table.Size()
        if start <= 1 or not self.takes_outside:
            return None, start > 1
        if start + size > len(self.data):
            raise ValueError
        return memoryview(self.data)[start : start + size] or None, True

    def code(self, table: Any) -> tuple[str, bool, bool]:
        """Return an op's name, whether it is custom, and whether the 32-bit field names it."""
        # The package's BuiltinCode() prefers the old 8-bit field; TFLM takes the larger of the two.
        slot = table._tab.Offset(10)
        wide = struct.unpack_from("<i", self.data, table._tab.Pos + slot)[0] if slot else 0
        code = max(wide, table.DeprecatedBuiltinCode())
        if code == tflite.BuiltinOperator.CUSTOM:
            return self.text(table.CustomCode()), True, True
        return _OPS.get(code, f"builtin op {code}"), False, wide == code

    def subgraph(self, index: int, table: Any) -> Subgraph:
        """Decode a SubGraph table, with its tensors and its nodes."""
        where, suffix = self.place, f" of subgraph {index}" if index else ""
        tensors = tuple(
            self.tensor(i, t) for i, t in enumerate(self.tables(table, "Tensors", "tensor", suffix=suffix))
        )
        nodes = tuple(
            self.node(index, i, t, tensors)
            for i, t in enumerate(self.tables(table, "Operators", "node", suffix=suffix))
        )
        self.place = where
        return Subgraph(
            tensors=tensors,
            nodes=nodes,
            inputs=self.tensors(tensors, table.InputsAsNumpy()),
            outputs=self.tensors(tensors, table.OutputsAsNumpy()),
        )

    def tensor(self, index: int, table: Any) -> Tensor:
        """Decode a Tensor table.

        Raises ModelRefused for weights that are sparse or that TFLM cannot reach.
        """
        name = self.text(table.Name())
        data, is_outside = self.pick(self.buffers, table.Buffer(), "buffer")
        slot = table._tab.Offset(_EXTERNAL_BUFFER_SLOT)
        is_in_other_file = slot and struct.unpack_from("<I", self.data, table._tab.Pos + slot)[0]
        if is_in_other_file or (is_outside and not self.takes_outside):
            raise self.refusal(
                f"the weights of '{printable(name)}' are stored outside the buffer, "
                "so TFLM would run on uninitialised memory",
                "Convert the model without external buffers." if is_in_other_file else _FIX_OUTSIDE,
            )
        self.has_outside_weights |= is_outside
        if table.Sparsity() is not None:
            raise self.refusal(
                f"'{printable(name)}' is stored sparse, and TFLM reads it as dense",
                "Convert the model without EXPERIMENTAL_SPARSITY.",
            )
        shape = self.vector(table.ShapeAsNumpy())
        if len(shape) > MAX_RANK:
            raise self.error(f"'{printable(name)}' has {len(shape)} dimensions, and the limit is {MAX_RANK}")
        quantization = table.Quantization() and self.whole(table.Quantization())
        return Tensor(
            index=index,
            name=name,
            type=_TYPES.get(table.Type(), f"type {table.Type()}").lower(),
            shape=shape,
            data=data,
            is_variable=bool(table.IsVariable()),
            scales=self.vector(quantization.ScaleAsNumpy()) if quantization else (),
            zero_points=self.vector(quantization.ZeroPointAsNumpy()) if quantization else (),
            quantized_dimension=quantization.QuantizedDimension() if quantization else 0,
            is_dynamic=-1 in self.vector(table.ShapeSignatureAsNumpy())[1:],
        )

    def node(self, subgraph: int, index: int, table: Any, tensors: tuple[Tensor, ...]) -> Node:
        """Decode an Operator table, whose operands are indices into `tensors`."""
        op, is_custom, has_wide_code = self.pick(self.codes, table.OpcodeIndex(), "op code")
        return Node(
            subgraph=subgraph,
            index=index,
            op=op,
            is_custom=is_custom,
            inputs=tuple(
                None if i == -1 else self.pick(tensors, i, "tensor")
                for i in self.vector(table.InputsAsNumpy())
            ),
            outputs=self.tensors(tensors, table.OutputsAsNumpy()),
            intermediates=self.tensors(tensors, table.IntermediatesAsNumpy()),
            options=self.options(table),
            custom_options=None if table.CustomOptionsIsNone() else memoryview(table.CustomOptionsAsNumpy()),
            has_wide_code=has_wide_code,
            options_table=_options_table(table),
        )

    def options(self, node: Any) -> dict[str, Any]:
        """Return a node's built-in options by the schema's field names, or none if their table is unknown."""
        if not (table_name := _options_table(node)):
            return {}
        kind, stored = getattr(tflite, table_name), node.BuiltinOptions()
        table = kind()
        table.Init(stored.Bytes, stored.Pos)
        self.whole(table)
        options = {}
        for name, accessor in _option_fields(kind).items():
            value = getattr(table, accessor)()
            if accessor.endswith("AsNumpy"):
                value = self.vector(value)
            options[name] = self.text(value) if isinstance(value, bytes) else value
        return options

    def offline_plan(self, data: memoryview | None, tensors: int) -> tuple[int, ...]:
        """Return the offset that the plan gives each of the model's tensors, or -1 for an unplanned one."""
        self.place = f"metadata '{OFFLINE_PLAN}'"
        fix = "Plan the model again, or remove this metadata."
        if data is None or len(data) < 12:
            raise self.error("the offline plan has no header", fix)
        (count,) = struct.unpack_from("<I", data, 8)
        if count != tensors or len(data) < 12 + 4 * tensors:
            held = min(count, len(data) // 4 - 3)
            raise self.error(f"the offline plan has {held} offsets for {tensors} tensors", fix)
        offsets = struct.unpack_from(f"<{count}i", data, 12)
        if min(offsets) < -1:
            raise self.error(f"the offline plan has the offset {min(offsets)}, below the arena", fix)
        return offsets

    def tables(self, parent: Any, field: str, what: str, times: int = 1, suffix: str = "") -> Iterator[Any]:
        """Yield each table of a vector, checked, with `place` set to it.

        A model may have `times` as many as `MAX_ITEMS` of what is called `what`.
        """
        count = getattr(parent, f"{field}Length")()
        if count * 4 > len(self.data):
            raise ValueError
        self.items[what] = self.items.get(what, 0) + count
        if self.items[what] > MAX_ITEMS * times:
            raise self.error(
                f"the {what} count is over the limit of {MAX_ITEMS * times:,}",
                "Check that this model is meant for a microcontroller.",
            )
        for index in range(count):
            self.place = f"{what} {index}{suffix}"
            yield self.whole(getattr(parent, field)(index))

    def whole(self, table: Any) -> Any:
        """Return the table, or raise ValueError unless it and its vtable lie inside the file."""
        start = table._tab.Pos
        vtable = start - struct.unpack_from("<i", self.data, start)[0]
        vtable_size, size = struct.unpack_from("<HH", self.data, vtable)
        if vtable < 0 or max(start + size, vtable + vtable_size) > len(self.data):
            raise ValueError
        return table

    def tensors(self, tensors: tuple[Tensor, ...], indices: Any) -> tuple[Tensor, ...]:
        """Return the tensors that a vector of indices refers to."""
        return tuple(self.pick(tensors, i, "tensor") for i in self.vector(indices))

    def pick(self, items: Any, index: int, what: str) -> Any:
        """Return the item at an index that the file gives, or raise BudgetError if there is none."""
        if not 0 <= index < len(items):
            raise self.error(f"it refers to {what} {index}, and there are only {len(items)}")
        return items[index]

    def vector(self, array: Any) -> tuple[Any, ...]:
        """Return a vector's values as plain numbers. An absent vector is empty."""
        if isinstance(array, int):  # the package's answer for an absent vector
            return ()
        self.spend(len(array))
        return tuple(array.tolist())

    def text(self, raw: bytes | None) -> str:
        """Return a string of the file, decoded. Raises ValueError if the end of the file has cut it short."""
        if not raw:
            return ""
        if self.data.endswith(raw):  # a whole string is followed by a NUL
            raise ValueError
        self.spend(len(raw) // 8)
        return raw.decode(errors="replace")

    def spend(self, values: int) -> None:
        """Count values that were read, and raise BudgetError once they are more than `MAX_VALUES`."""
        self.values_left -= values
        if self.values_left < 0:
            raise self.error(f"shapes, scales and names hold more than the limit of {MAX_VALUES:,} values")
