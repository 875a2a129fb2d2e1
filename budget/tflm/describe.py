"""A model's size, ops, inputs and outputs, as a report shows them."""

import math

from msgspec.structs import replace

from budget.model.graph import Graph, Tensor
from budget.records.models import ModelRow, TensorRow
from budget.tflm.abi import ELEMENT_SIZES


def describe_model(name: str, graph: Graph) -> ModelRow:
    """Return a model's row of the report, with what the graph alone says."""
    main = graph.subgraphs[0]
    inputs, outputs = tuple(map(_tensor_row, main.inputs)), tuple(map(_tensor_row, main.outputs))
    return ModelRow(name, len(graph.data), graph.ops, inputs=inputs, outputs=outputs)


def _tensor_row(tensor: Tensor) -> TensorRow:
    row = TensorRow(tensor.name, tensor.type, tensor.shape, tensor.count * ELEMENT_SIZES.get(tensor.type, 0))
    if not (tensor.is_quantized and math.isfinite(tensor.scale)):
        return row
    # Nine digits tell any two floats apart.
    return replace(row, scale=float(f"{tensor.scale:.9g}"), zero_point=tensor.zero_point)
