"""Builds small .tflite files for tests."""

import math
import struct

import flatbuffers
import numpy as np
import tflite

from budget.model.reader import parse_model

_SCALES = {"int8": 0.05, "uint8": 0.05, "int4": 0.05, "int16": 2**-12}
_OPTION_TABLES = {
    "CONV_2D": "Conv2D",
    "DEPTHWISE_CONV_2D": "DepthwiseConv2D",
    "L2_NORMALIZATION": "L2Norm",
    "UNIDIRECTIONAL_SEQUENCE_LSTM": "UnidirectionalSequenceLSTM",
    "BATCH_MATMUL": "BatchMatMul",
    "SVDF": "SVDF",
    **dict.fromkeys(["AVERAGE_POOL_2D", "MAX_POOL_2D", "L2_POOL_2D"], "Pool2D"),
    **dict.fromkeys(["MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN", "REDUCE_ALL"], "Reducer"),
}


def _camel(name):
    return name.title().replace("_", "")


class Subgraph:
    """Tensors are referred to by the index that `tensor`, `input`, `output` and `const` return."""

    def __init__(self, rng):
        self.rng = rng
        self.tensors, self.nodes, self.inputs, self.outputs = [], [], [], []

    def tensor(self, shape, type="float32", scale=None, zero_point=0, **more):
        """The quantised types get a scale unless `scale=()`.

        `more`: name, data, axis, variable, signature, file_offset, file_size, sparse.
        """
        scales = np.atleast_1d(_SCALES.get(type, ()) if scale is None else scale)
        self.tensors.append(
            {"shape": list(shape), "type": type, "scales": scales, "zero": zero_point, **more}
        )
        return len(self.tensors) - 1

    def input(self, *args, **kwargs):
        self.inputs.append(self.tensor(*args, **kwargs))
        return self.inputs[-1]

    def output(self, *args, **kwargs):
        self.outputs.append(self.tensor(*args, **kwargs))
        return self.outputs[-1]

    def const(self, values, type="int32", **more):
        array = np.array(values, dtype=type)
        return self.tensor(array.shape, type, data=array.tobytes(), **more)

    def weights(self, shape, type="float32", **more):
        count = math.prod(shape)
        if type == "float32":
            values = self.rng.uniform(-1, 1, count).astype(type)
        elif type == "int4":
            values = self.rng.integers(0, 256, (count + 1) // 2).astype("uint8")
        else:
            values = self.rng.integers(-100, 100, count).astype(type)
        return self.tensor(shape, type, data=values.tobytes(), **more)

    def op(self, name, inputs, outputs, custom=None, intermediates=(), **options):
        """A name that is not a builtin op's makes a custom op. Options go by the schema's field names."""
        self.nodes.append((name, list(inputs), list(outputs), custom, list(intermediates), options))


class Model(Subgraph):
    """A model, which is also its own first subgraph."""

    def __init__(self, seed=0):
        super().__init__(np.random.default_rng(seed))
        self.subgraphs, self.metadata = [self], {}
        self.unused_ops = []
        self.code_fields = {"old", "wide"}

    def subgraph(self):
        self.subgraphs.append(Subgraph(self.rng))
        return self.subgraphs[-1]

    def plan_offline(self, offsets):
        self.metadata["OfflineMemoryAllocation"] = struct.pack(
            f"<{3 + len(offsets)}i", 0, 0, len(offsets), *offsets
        )

    def graph(self):
        return parse_model(self.bytes(), "test.tflite")

    def save(self, path):
        path.write_bytes(self.bytes())
        return path

    def bytes(self):
        return _Writer(self).finish()


class _Writer:
    def __init__(self, model):
        self.model, self.builder = model, flatbuffers.Builder()
        self.buffers = [self.table("Buffer")]
        self.ops = list(dict.fromkeys(model.unused_ops + [n[0] for s in model.subgraphs for n in s.nodes]))

    def finish(self):
        subgraphs = [self.subgraph(subgraph) for subgraph in self.model.subgraphs]
        metadata = [
            self.table("Metadata", name=name, buffer=self.buffer(data))
            for name, data in self.model.metadata.items()
        ]
        root = self.table(
            "Model",
            version=3,
            operator_codes=self.tables([self.code(op) for op in self.ops]),
            subgraphs=self.tables(subgraphs),
            buffers=self.tables(self.buffers),
            metadata=self.tables(metadata),
        )
        self.builder.Finish(root, b"TFL3")
        return bytes(self.builder.Output())

    def table(self, kind, /, **fields):
        for name, value in fields.items():
            if isinstance(value, str):
                fields[name] = self.builder.CreateString(value)
            elif isinstance(value, list | np.ndarray):
                fields[name] = self.builder.CreateNumpyVector(
                    np.asarray(value, getattr(value, "dtype", "int32"))
                )
        getattr(tflite, f"{kind}Start")(self.builder)
        for name, value in fields.items():
            if value is not None:
                getattr(tflite, f"{kind}Add{_camel(name)}")(self.builder, value)
        return self.builder.EndObject()

    def tables(self, offsets):
        self.builder.StartVector(4, len(offsets), 4)
        for offset in reversed(offsets):
            self.builder.PrependUOffsetTRelative(offset)
        return self.builder.EndVector()

    def buffer(self, data, **fields):
        if data is not None:
            self.builder.Prep(16, len(data))
            fields["data"] = self.builder.CreateByteVector(data)
        self.buffers.append(self.table("Buffer", **fields))
        return len(self.buffers) - 1

    def code(self, op):
        code = (
            op if isinstance(op, int) else getattr(tflite.BuiltinOperator, op, tflite.BuiltinOperator.CUSTOM)
        )
        return self.table(
            "OperatorCode",
            deprecated_builtin_code=min(code, 127) if "old" in self.model.code_fields else None,
            builtin_code=code if "wide" in self.model.code_fields else None,
            custom_code=op if code == tflite.BuiltinOperator.CUSTOM else None,
        )

    def subgraph(self, subgraph):
        return self.table(
            "SubGraph",
            tensors=self.tables([self.tensor(i, tensor) for i, tensor in enumerate(subgraph.tensors)]),
            operators=self.tables([self.node(*node) for node in subgraph.nodes]),
            inputs=subgraph.inputs,
            outputs=subgraph.outputs,
        )

    def tensor(self, index, tensor):
        quantization = None
        if len(tensor["scales"]):
            quantization = self.table(
                "QuantizationParameters",
                scale=tensor["scales"].astype("float32"),
                zero_point=np.full(len(tensor["scales"]), tensor["zero"], "int64"),
                quantized_dimension=tensor.get("axis", 0),
            )
        return self.table(
            "Tensor",
            shape=tensor["shape"],
            type=getattr(tflite.TensorType, tensor["type"].upper()),
            buffer=self.buffer(
                tensor.get("data"), offset=tensor.get("file_offset"), size=tensor.get("file_size")
            ),
            name=tensor.get("name", f"t{index}"),
            quantization=quantization,
            is_variable=tensor.get("variable", False),
            shape_signature=tensor.get("signature"),
            sparsity=self.table("SparsityParameters") if tensor.get("sparse") else None,
        )

    def node(self, op, inputs, outputs, custom, intermediates, options):
        kind = f"{_OPTION_TABLES.get(op) or _camel(op)}Options" if options else None
        return self.table(
            "Operator",
            opcode_index=self.ops.index(op),
            inputs=inputs,
            outputs=outputs,
            intermediates=intermediates or None,
            builtin_options_type=kind and getattr(tflite.BuiltinOptions, kind),
            builtin_options=kind and self.table(kind, **options),
            custom_options=None if custom is None else self.builder.CreateByteVector(bytes(custom)),
        )
